from argparse import ArgumentParser
from typing import Any

from console.accounts import tokens, users
from console.management.base import InstallationCommand


class Command(InstallationCommand):
    help = "Prints a new API token for a user."
    uses_keys = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        self.stdout.write(tokens.issue(users.named(name), "Made on the command line", by=None))
