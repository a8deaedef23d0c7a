from typing import Any

from django.urls import get_resolver

from console import webserver
from console.management.base import InstallationCommand
from runs.processes.shutdown import end_with_supervisor


class Command(InstallationCommand):
    help = "Serves the pages and the API."
    has_children = True
    add_arguments = staticmethod(webserver.add_arguments)

    def preload(self) -> None:
        super().preload()
        get_resolver().check()  # loads every view now, and not during the first request

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        end_with_supervisor()
        webserver.run(host, port)
