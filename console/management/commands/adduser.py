import getpass
import sys
from argparse import ArgumentParser
from typing import Any

from console.accounts import users
from console.accounts.roles import Role
from console.common.validation import parse
from console.management.base import InstallationCommand


class Command(InstallationCommand):
    help = "Adds a user."
    uses_keys = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", dest="roles", nargs="+", action="extend", choices=Role.values, required=True)
        parser.add_argument("--password-stdin", action="store_true", help="read the password from standard input")
        parser.add_argument("--service", action="store_true", help="add a service account, which can't sign in")

    def handle(
        self, *args: Any, name: str, roles: list[str], password_stdin: bool, service: bool, **options: Any
    ) -> None:
        password = None
        if password_stdin:
            password = sys.stdin.readline().rstrip("\r\n")
        elif sys.stdin.isatty() and not service:
            password = getpass.getpass("Password (leave empty to choose it by link, or to use only tokens): ") or None
        new = parse(users.NewUser, {"username": name, "roles": roles, "password": password, "service": service})
        user = users.add(new, by=None)
        self.stdout.write(f"Added {user}." if password else f"Added {user}, with no password to sign in with.")
