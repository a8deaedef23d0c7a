"""Writes many rows in one statement.

Django's bulk_create sends SQLite a few dozen rows at a time, and bulk_update builds a CASE for every cell. Each extra
statement gives up the GIL while the database is locked, which beside a busy flow can take milliseconds to get back.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

MAX_VALUES = 30_000  # SQLite takes 32,766 in a statement


def insert(rows: Sequence[Model]) -> None:
    """Inserts the rows in order, and gives each its id."""
    if not rows:
        return
    database, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    ids: list[int] = []
    with database.cursor() as cursor:
        for marks, values in _statements(rows, fields):
            cursor.execute(f'INSERT INTO "{meta.db_table}" ({columns}) VALUES {marks} RETURNING id', values)
            ids += sorted(pk for (pk,) in cursor.fetchall())
    for row, pk in zip(rows, ids, strict=True):
        row.pk, row._state.adding = pk, False


def update(rows: Sequence[Model], names: Sequence[str]) -> None:
    if not rows:
        return
    database, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in meta.concrete_fields if field.name in names]
    # PostgreSQL takes a VALUES list for text unless told otherwise; SQLite's casts would turn times into numbers.
    cast = "CAST(v.column{} AS {})" if database.vendor == "postgresql" else "v.column{}"
    changes = ", ".join(
        f'"{field.column}" = {cast.format(position, field.db_type(database))}'
        for position, field in enumerate(fields, start=2)
    )
    with database.cursor() as cursor:
        for marks, values in _statements(rows, [meta.pk, *fields]):
            cursor.execute(
                f'UPDATE "{meta.db_table}" SET {changes} FROM (VALUES {marks}) v WHERE "{meta.pk.column}" = v.column1',
                values,
            )


def _statements(rows: Sequence[Model], fields: "list[Field[Any, Any]]") -> Iterator[tuple[str, list[Any]]]:
    database = connections[DEFAULT_DB_ALIAS]
    size, marks = MAX_VALUES // len(fields), f"({', '.join(['%s'] * len(fields))})"
    for start in range(0, len(rows), size):
        chunk = rows[start : start + size]
        values = [
            None if (value := getattr(row, field.attname)) is None else field.get_db_prep_value(value, database)
            for row in chunk
            for field in fields
        ]
        yield ", ".join([marks] * len(chunk)), values
