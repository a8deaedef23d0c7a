from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from console import children
from console.common.errors import Refusal
from console.common.processes import release_freed_memory
from console.connections.encryption import load_keys
from console.installation import home, keys, schema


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
    needs_installation = False  # where it would otherwise make an empty one
    upgrades = False
    uses_keys = True
    shares_home = True  # with whatever else is running
    has_children = False

    def alone(self) -> AbstractContextManager[None]:
        """A lock to hold from before the database is touched until the command ends."""
        return nullcontext()

    def preload(self) -> None:
        """Loads what is better shared with the children than loaded again in each."""
        load_keys()

    def prepare(self) -> None:
        """Refuses an installation that this command must not work on."""
        home.refuse_if_half_restored()
        if self.needs_installation:
            home.refuse_if_empty()
        home.refuse_if_moved()
        self.prepare_tables()
        if self.uses_keys:
            keys.require_match()

    def prepare_tables(self) -> None:
        schema.prepare(upgrade=self.upgrades)

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.has_children:  # first, so that they inherit no lock and no connection
                self.preload()
                children.start()
            with self.alone(), home.using(shared=self.shares_home):
                self.prepare()
                release_freed_memory()
                return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(str(refusal)) from None
        except OSError as error:
            raise CommandError(f"A file can't be used: {error}") from None
        except DatabaseError as error:
            raise CommandError(f"The database can't be used: {error}") from None
