from typing import Any

from console.celery import require_broker
from console.management.base import InstallationCommand
from runs.processes.background_jobs import duties
from runs.processes.shutdown import run_until_stopped


class Command(InstallationCommand):
    help = "Turns due times into runs, and wakes workers. Any number may run."

    def handle(self, *args: Any, **options: Any) -> None:
        require_broker()
        run_until_stopped(*duties())
