"""Reads many rows as columns. The ORM converts one cell at a time, which takes longer than the query."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

import msgspec
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import BooleanField, DateField, DateTimeField, Field, QuerySet

from console.fields import JSONTextField

Column = Sequence[Any]

_SEPARATOR = "\x1e"  # JSON can hold it only as an escape
_TYPES = {DateTimeField: datetime, DateField: date, BooleanField: bool}


def read(rows: QuerySet[Any], fields: Sequence[Any], limit: int | None = None) -> list[Column]:
    """One for each name or expression, of text, whole numbers, flags, dates or times in UTC. JSON stays text."""
    compiler = rows.values_list(*fields)[:limit].query.get_compiler(rows.db)
    try:
        sql, parameters = compiler.as_sql()
    except EmptyResultSet:
        return [()] * len(fields)
    # A driver spends longer on each cell than the database, so each column comes as one value, in the query's order.
    kinds = {f"c{n}": selected.output_field for n, (selected, *_) in enumerate(compiler.select)}
    sql = (
        f"WITH asked ({', '.join(kinds)}) AS ({sql}) SELECT {', '.join(map(_packed, kinds, kinds.values()))} FROM asked"
    )
    if connection.vendor == "postgresql":
        with connection.binary_cursor() as cursor:  # type: ignore[attr-defined]
            cursor.execute(sql, parameters)
            return [column or [] for column in cursor.fetchone()]
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(map(_unpacked, cursor.fetchone(), kinds.values()))


def in_table_order(rows: QuerySet[Any]) -> QuerySet[Any]:
    """The same rows, which SQLite then reads by rising id: each page of the table once, and with no copy to sort."""
    return rows.model._default_manager.filter(pk__in=rows.values("pk")) if connection.vendor == "sqlite" else rows


def _packed(name: str, field: "Field[Any, Any]") -> str:
    if connection.vendor == "postgresql":
        return f"array_agg({name})"
    if isinstance(field, JSONTextField):
        return f"group_concat(coalesce({name}, ''), '{_SEPARATOR}') || '{_SEPARATOR}'"
    return f"json_group_array({name})"


def _unpacked(text: str | None, field: "Field[Any, Any]") -> Column:
    if isinstance(field, JSONTextField):
        return [cell or None for cell in (text or "").split(_SEPARATOR)[:-1]]
    if text and isinstance(field, DateTimeField):  # stored in UTC, without saying so
        text = text.replace('",', 'Z",').replace('"]', 'Z"]')
    kind: Any = _TYPES.get(type(field), Any)
    return msgspec.json.decode(text or "[]", type=list[kind | None], strict=False)
