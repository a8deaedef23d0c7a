import sys
from argparse import ArgumentParser
from typing import Any

from console.management.base import InstallationCommand
from runs.auditing.findings import Findings
from runs.auditing.verifying import verify


class Command(InstallationCommand):
    help = "Checks the audit trail and the runs sealed into it. Prints the first broken entry and exits with 1."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--head", default="", help="a head hash from an earlier time, which must still be there")

    def handle(self, *args: Any, head: str, **options: Any) -> None:
        findings = verify(Findings.expecting(head))
        self.stdout.write(findings.summary)
        for fault in findings.faults[1:]:
            self.stdout.write(fault.detail)
        if findings.faults:
            sys.exit(1)
        self.stdout.write(f"Runs not sealed yet: {findings.unsealed_runs:,}.\nHead hash: {findings.hash}")
