from typing import Any

from console.management.base import InstallationCommand
from console.runtimes import DEFAULT_RUNTIME
from runs.processes.background_jobs import all_jobs, file_watch
from runs.processes.shutdown import run_until_stopped
from runs.processes.worker import DEFAULT_SLOTS, WorkerProcess
from runs.scheduler.loop import Scheduler


class Command(InstallationCommand):
    help = "Runs a scheduler and a worker in one process, where they need no broker. `serve` starts this."
    has_children = True

    def handle(self, *args: Any, **options: Any) -> None:
        worker = WorkerProcess(DEFAULT_RUNTIME, DEFAULT_SLOTS)
        jobs = [*all_jobs(), file_watch(worker.runtime)]
        run_until_stopped(worker.run, Scheduler().run, *(job.run for job in jobs))
