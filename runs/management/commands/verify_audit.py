import sys
from argparse import ArgumentParser
from typing import Any

from console.management.base import InstallationCommand
from runs.seals.chain_walk import verify
from runs.seals.result import Verification


class Command(InstallationCommand):
    help = "Checks the audit trail, and that history, users and schedules are as it says. Exits with 1 if they are not."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--head", default="", help="a check code (head hash) from an earlier time, which must still be there"
        )

    def handle(self, *args: Any, head: str, **options: Any) -> None:
        verification = verify(Verification.expecting(head))
        self.stdout.write(verification.summary)
        for line in [*(fault.detail for fault in verification.faults[1:]), *verification.notes]:
            self.stdout.write(line)
        if verification.faults:
            sys.exit(1)
        self.stdout.write(f"Runs too new to check: {verification.unsealed_runs:,}.\nHead hash: {verification.hash}")
