from argparse import ArgumentParser
from typing import Any

from console.accounts import users
from console.factors import enrolment
from console.management.base import InstallationCommand


class Command(InstallationCommand):
    help = "Removes a user's second factor, as when they have lost their phone and their recovery codes."
    needs_installation = True
    uses_keys = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        enrolment.reset(user := users.named(name), by=None)
        self.stdout.write(
            f"Removed the second factor of {user}. They can sign in with their password, and set up another."
        )
