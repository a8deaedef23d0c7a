from typing import Any

from console.celery import require_broker
from console.management.base import InstallationCommand
from runs.planner import keep_to_indexes
from runs.processes import run_until_stopped
from runs.scheduler.duties import duties


class Command(InstallationCommand):
    help = "Turns due times into runs, and wakes workers. Any number may run."

    def handle(self, *args: Any, **options: Any) -> None:
        require_broker()
        keep_to_indexes()
        run_until_stopped(*duties())
