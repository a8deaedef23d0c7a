from argparse import ArgumentParser
from typing import Any

from console.celery import require_broker
from console.common.errors import Invalid
from console.management.base import InstallationCommand
from console.runtimes import DEFAULT_RUNTIME
from runs.processes.background_jobs import file_watch
from runs.processes.shutdown import run_until_stopped
from runs.processes.worker import DEFAULT_SLOTS, MAX_SLOTS, WorkerProcess


class Command(InstallationCommand):
    help = "Executes the runs of one runtime. Any number may run."
    has_children = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--runtime", default=DEFAULT_RUNTIME, metavar="CODE")
        parser.add_argument("--slots", default=DEFAULT_SLOTS, type=int, metavar="N", help="how many runs at a time")

    def handle(self, *args: Any, runtime: str, slots: int, **options: Any) -> None:
        if not 1 <= slots <= MAX_SLOTS:
            raise Invalid(f"--slots must be from 1 to {MAX_SLOTS:,}.")
        require_broker()
        worker = WorkerProcess(runtime, slots)
        run_until_stopped(worker.run, file_watch(worker.runtime).run)
