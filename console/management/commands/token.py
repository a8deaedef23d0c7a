from argparse import ArgumentParser
from typing import Any

from console.accounts import tokens, users
from console.common.validation import parse
from console.management.base import InstallationCommand


class Command(InstallationCommand):
    help = "Prints a new API token for a user."
    uses_keys = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--days", type=int, help="expire after this many days (default: never)")

    def handle(self, *args: Any, name: str, days: int | None, **options: Any) -> None:
        new = parse(tokens.NewToken, {"name": "Made on the command line", "days": days})
        self.stdout.write(tokens.issue(users.named(name), new.name, expires_at=new.expiry(), by=None))
