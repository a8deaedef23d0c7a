from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from console import schema
from console.errors import Refusal


class InstallationCommand(BaseCommand):
    """A command that works on the installation's database, and prints a refusal as its sentence."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
    }
    upgrades = False

    def alone(self) -> AbstractContextManager[None]:
        """A lock to hold from before the database is touched until the command ends."""
        return nullcontext()

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with self.alone():
                if copy := schema.prepare(upgrade=self.upgrades):
                    self.stderr.write(f"Upgraded the database. The copy from before is {copy}")
                return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        except OperationalError as error:
            raise CommandError(f"The database can't be used: {error}") from None
