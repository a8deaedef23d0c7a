from argparse import ArgumentParser
from contextlib import AbstractContextManager
from typing import Any

from django.db import connection

from console import webserver
from console.installation import home
from console.management.base import InstallationCommand
from runs.processes import supervisor


class Command(InstallationCommand):
    help = "Runs everything on this machine: the pages and API, the scheduler and a worker."
    upgrades = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        webserver.add_arguments(parser)

    def alone(self) -> AbstractContextManager[None]:
        return home.serving()

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        webserver.listen(host, port).close()  # so that a port in use is an error, and not a part that keeps dying
        connection.close()
        supervisor.take_over(host, port)
