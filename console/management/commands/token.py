from argparse import ArgumentParser
from typing import Any

from console.accounts import tokens, users
from console.accounts.models import Scope
from console.common.validation import parse
from console.integrations import token_scopes
from console.management.base import InstallationCommand


class Command(InstallationCommand):
    help = "Prints a new API token for a user."
    uses_keys = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--days", type=int, help="expire after this many days (default: never)")
        parser.add_argument("--scope", choices=Scope.values, default=Scope.FULL, help="what it may do (default: full)")
        parser.add_argument(
            "--integration",
            dest="integrations",
            action="append",
            metavar="CODE",
            help="with --scope submit, one that it may start; repeat it for more",
        )

    def handle(self, *args: Any, name: str, days: int | None, scope: str, **options: Any) -> None:
        asked = {"days": days, "scope": scope, "integrations": options["integrations"] or []}
        new = parse(tokens.NewToken, {"name": "Made on the command line"} | asked)
        self.stdout.write(token_scopes.issue(users.named(name), new, by=None).token)
