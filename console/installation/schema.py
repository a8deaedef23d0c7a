"""Keeps the database's tables in step with this release."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import locks
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from console.accounts.models import User
from console.audit.models import Entry
from console.common.errors import Conflict
from console.installation import home


def prepare(*, upgrade: bool = False) -> Path | None:
    """Creates a new embedded database, upgrades an old one if asked to, and refuses any other that doesn't match.

    Returns the copy that was taken before an upgrade.
    """
    with (settings.HOME / "schema.lock").open("w") as file:
        locks.lock(file, locks.LOCK_EX)
        if settings.EMBEDDED and not home.database_file().exists():
            home.database_file().touch(mode=0o600)  # the home folder may be one that others can read
        executor = MigrationExecutor(connection)
        loader = executor.loader
        if is_later(loader.applied_migrations):
            raise Conflict("A later release of Tickwell has used this database. Install that release.")
        if not executor.migration_plan(loader.graph.leaf_nodes()):
            return None
        if not settings.EMBEDDED:
            raise Conflict("The database's tables don't match this release. Run: tickwell migrate")
        if loader.applied_migrations and not upgrade:
            raise Conflict("The database is from an earlier release. Start `tickwell serve` once to upgrade it.")
        copy = settings.HOME / f"before-upgrade-{timezone.now():%Y%m%dT%H%M%SZ}.sqlite3"
        if loader.applied_migrations:
            copy_database(copy)
        call_command("migrate", verbosity=0, skip_checks=True)
        return copy if loader.applied_migrations else None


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
    target.touch(mode=0o600)
    with closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)
