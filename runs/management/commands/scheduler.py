from typing import Any

from console.celery import require_broker
from console.management.base import InstallationCommand
from runs.processes.background_jobs import all_jobs
from runs.processes.shutdown import run_until_stopped
from runs.scheduler.loop import Scheduler


class Command(InstallationCommand):
    help = "Turns due times into runs, and wakes workers. Any number may run."

    def handle(self, *args: Any, **options: Any) -> None:
        require_broker()
        run_until_stopped(Scheduler().run, *(job.run for job in all_jobs()))
