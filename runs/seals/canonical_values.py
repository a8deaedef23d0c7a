"""Reads columns as they are stored, spelt alike on both databases.

So a digest survives a move to PostgreSQL, and a value that was edited into nonsense is found instead of raising.
"""

from datetime import UTC, datetime
from typing import Any

from django.db import connection
from django.db.models import F, Func, Model, TextField
from django.db.models.expressions import Combinable


class _Text(Func):
    template = "CAST(%(expressions)s AS TEXT)"
    output_field = TextField()


class _Flag(_Text):
    template = "CAST(CAST(%(expressions)s AS INTEGER) AS TEXT)"


class _Time(_Text):
    """2027-01-31 18:00:00 in UTC, with six more digits if they are not all 0."""

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "replace(to_char(%(expressions)s AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US'), '.000000', '')"
        return self.as_sql(compiler, connection, template=template)


class _Date(_Text):
    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="to_char(%(expressions)s, 'YYYY-MM-DD')")


_READERS: dict[str, Any] = {
    "DateTimeField": _Time,
    "DateField": _Date,
    "BooleanField": _Flag,
    "TextField": _Text,
    "CharField": _Text,
}


def columns(model: type[Model], names: list[str]) -> list[Combinable]:
    return [_READERS.get(model._meta.get_field(name).get_internal_type(), F)(name) for name in names]


def second(time: datetime | None) -> str:
    """The time as seals spell it, to the second. None gives empty text, which sorts before every time."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if time else ""


def highest_id_given(model: type[Model]) -> int:
    """A row with a higher id was not inserted by Tickwell."""
    if connection.vendor != "postgresql":
        return 2**63 - 1  # SQLite counts on from whatever is inserted
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))", [model._meta.db_table])
        return cursor.fetchone()[0] or 0
