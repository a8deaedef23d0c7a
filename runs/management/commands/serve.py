from contextlib import AbstractContextManager
from typing import Any

from django.conf import settings
from django.db import connection

from console import webserver
from console.installation import home
from console.management.base import InstallationCommand
from runs.processes import supervisor


class Command(InstallationCommand):
    help = "Runs everything on this machine: the pages and API, the scheduler and a worker."
    upgrades = True
    add_arguments = staticmethod(webserver.add_arguments)

    def alone(self) -> AbstractContextManager[None]:
        return home.serving()

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        webserver.listen(host, port).close()  # so that a port in use is an error, and not a part that keeps dying
        connection.close()
        supervisor.take_over(host, port, settings.STALL_SECONDS)
