"""Keeps the database's tables in step with this release."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import locks
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from console.accounts.models import User
from console.audit.models import Entry
from console.common.errors import Conflict
from console.installation import home, scratch


class Migrate(migrate.Command):
    """Django's command, which here copies the embedded database before the first change, unless it is a new one."""

    _has_begun = False

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        if action in ("apply_start", "unapply_start") and not self._has_begun:
            self._has_begun = True
            if settings.EMBEDDED and MigrationRecorder(connection).applied_migrations():
                self.stderr.write(f"Upgrading the database. The copy from before is {_keep_copy()}")
        super().migration_progress_callback(action, migration, fake)


def prepare(*, upgrade: bool = False) -> None:
    """Creates a new embedded database, upgrades an old one if asked to, and refuses any other that doesn't match."""
    with (settings.HOME / "schema.lock").open("w") as file:
        locks.lock(file, locks.LOCK_EX)
        executor = open_database()
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if not settings.EMBEDDED:
            raise Conflict("The database's tables don't match this release. Run: tickwell migrate")
        if executor.loader.applied_migrations and not upgrade:
            raise Conflict("The database is from an earlier release. Start `tickwell serve` once to upgrade it.")
        call_command(Migrate(), verbosity=0, skip_checks=True)


def open_database() -> MigrationExecutor:
    """Makes the embedded one's file if there is none, and refuses one that a later release has used."""
    if settings.EMBEDDED and not home.database_file().exists():
        home.database_file().touch(mode=0o600)  # the home folder may be one that others can read
    executor = MigrationExecutor(connection)
    if is_later(executor.loader.applied_migrations):
        raise Conflict("A later release of Tickwell has used this database. Install that release.")
    return executor


def _keep_copy() -> Path:
    """It gets its name only once it is whole."""
    with scratch.file_in(settings.HOME) as draft:
        copy_database(draft)
        copy = draft.rename(settings.HOME / f"before-upgrade-{timezone.now():%Y%m%dT%H%M%S.%fZ}.sqlite3")
    scratch.sync(settings.HOME)
    return copy


def is_later(applied: Iterable[tuple[str, str]]) -> bool:
    """Whether a database with these migrations has been used by a later release."""
    return not set(applied) <= MigrationLoader(None).disk_migrations.keys()


def is_used(cursor: Any) -> bool:
    """Whether a database that has Tickwell's tables holds anything that a person made."""
    cursor.execute(f"SELECT 1 FROM {User._meta.db_table} UNION ALL SELECT 1 FROM {Entry._meta.db_table} LIMIT 1")
    return bool(cursor.fetchall())


def copy_database(target: Path) -> None:
    """A consistent copy of the embedded database, which may be in use."""
    connection.ensure_connection()
    with closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)
