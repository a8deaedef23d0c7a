import sys
from argparse import ArgumentParser
from typing import Any

from console.management.base import InstallationCommand
from runs.seals.verification import Verification
from runs.seals.verifying import verify


class Command(InstallationCommand):
    help = "Checks the audit trail and the runs sealed into it. Prints the first broken entry and exits with 1."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--head", default="", help="a head hash from an earlier time, which must still be there")

    def handle(self, *args: Any, head: str, **options: Any) -> None:
        verification = verify(Verification.expecting(head))
        self.stdout.write(verification.summary)
        for fault in verification.faults[1:]:
            self.stdout.write(fault.detail)
        if verification.faults:
            sys.exit(1)
        self.stdout.write(f"Runs not sealed yet: {verification.unsealed_runs:,}.\nHead hash: {verification.hash}")
