from typing import Any

from console.celery import require_broker
from console.management.base import InstallationCommand
from runs.alerts.loop import keep_alerting
from runs.auditing.sealing import keep_sealing
from runs.processes import run_until_stopped
from runs.retention import keep_pruning
from runs.scheduler.loop import Scheduler


class Command(InstallationCommand):
    help = "Turns due times into runs, and wakes workers. Any number may run."

    def handle(self, *args: Any, **options: Any) -> None:
        require_broker()
        run_until_stopped(Scheduler().run, keep_pruning, keep_alerting, keep_sealing)
