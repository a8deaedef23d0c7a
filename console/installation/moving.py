"""Moving an embedded installation to PostgreSQL, in one transaction there, so that a failure leaves nothing behind.

The tables and their columns are read from the database itself, and values go over as they are stored.
"""

from typing import Any

import psycopg
from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.recorder import MigrationRecorder

from console import environment
from console.audit import trail
from console.common.errors import Conflict, Invalid
from console.installation import home, schema, scratch

BATCH = 100  # a row of payloads can be half a megabyte
TARGET = "postgresql"
MIGRATIONS = MigrationRecorder.Migration._meta.db_table


def move(url: str) -> dict[str, int]:
    """Returns how many rows each table has."""
    if not settings.EMBEDDED:
        raise Conflict("TICKWELL_DATABASE_URL already names PostgreSQL. Leave it out until the move is done.")
    target = _connect(url)
    place = f"{target.settings_dict['NAME']} on {target.settings_dict['HOST'] or 'this machine'}"
    tables = [table for table in connection.introspection.table_names() if table != MIGRATIONS]
    with transaction.atomic(), transaction.atomic(TARGET), target.cursor() as cursor:
        there = set(target.introspection.table_names())
        if there and (there != {MIGRATIONS, *tables} or schema.is_used(cursor)):
            raise Conflict(f"The database {place} is not empty. Create a new one to move to.")
        call_command("migrate", database=TARGET, verbosity=0, skip_checks=True)
        trail.record(None, "installation.move", "installation", after={"database": place})
        counts = {table: _copy(table, cursor) for table in tables}
        _set_sequences(cursor)
        for table, count in counts.items():
            if (arrived := _count(table, cursor)) != count:
                raise Conflict(f"The table {table} has {count:,} rows, but {arrived:,} arrived. Nothing was moved.")
        cursor.execute("ANALYZE")
    with scratch.writing(home.moved_marker()) as marker:
        marker.write(place.encode())
    return counts


def _connect(url: str) -> Any:
    found = environment.database_at(url)
    if not found or found["ENGINE"] != environment.POSTGRESQL:
        raise Invalid(f"Give the address of a PostgreSQL database, such as {environment.POSTGRESQL_EXAMPLE}.")
    found["OPTIONS"] = {"connect_timeout": 10} | found.get("OPTIONS", {})
    connections.settings[TARGET] = connections.configure_settings({DEFAULT_DB_ALIAS: found})[DEFAULT_DB_ALIAS]
    return connections[TARGET]


def _copy(table: str, target: Any) -> int:
    """Returns how many rows the source has. Foreign keys are checked at the commit, so tables go in any order."""
    with connection.cursor() as source:
        source.execute(f'SELECT * FROM "{table}"')
        columns = ", ".join(f'"{column[0]}"' for column in source.description)
        try:
            target.cursor.execute(f'DELETE FROM "{table}"')  # what `migrate` put there
            with target.cursor.copy(f'COPY "{table}" ({columns}) FROM STDIN') as copy:
                while rows := source.fetchmany(BATCH):
                    for row in rows:
                        copy.write_row(row)
        except psycopg.Error as error:
            cause = error.diag.message_primary or error  # the rest would quote the row
            raise Conflict(f"PostgreSQL did not take the table {table}: {cause}. Nothing was moved.") from None
        return _count(table, source)


def _set_sequences(target: Any) -> None:
    """From the last id that was given out, which is higher than any that is left if rows have been deleted."""
    with connection.cursor() as source:
        source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0 AND name != %s", [MIGRATIONS])
        for table, last in source.fetchall():
            column = connection.introspection.get_primary_key_column(source, table)
            target.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [f'"{table}"', column, last])


def _count(table: str, cursor: Any) -> int:
    cursor.execute(f'SELECT COUNT(*) FROM "{table}"')
    return int(cursor.fetchone()[0])
