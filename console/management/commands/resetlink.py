from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from console.accounts import users
from console.common.times import iso
from console.management.base import InstallationCommand
from console.sso import configuring, passwords


class Command(InstallationCommand):
    help = "Prints a one-time link with which a user chooses a new password."
    uses_keys = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--unlock", action="store_true", help="unlock the user first")
        parser.add_argument("--port", default=8000, type=int, help="the console's port, if TICKWELL_URL is not set")

    def handle(self, *args: Any, name: str, unlock: bool, port: int, **options: Any) -> None:
        user = users.named(name)
        with transaction.atomic():
            if unlock:
                users.apply(users.lock_row(user), {"locked": False}, by=None)
            is_newly_exempt = configuring.exempt(users.lock_row(user))
            link = passwords.issue_link(user, f"http://127.0.0.1:{port}", by=None)
        self.stdout.write(link.url)
        if is_newly_exempt:
            self.stderr.write(
                f"Single sign-on is required, so {user} is now an emergency administrator.", style_func=str
            )
        self.stderr.write(f"It works once, until {iso(link.expires_at)}.", style_func=str)
