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
    with connection.cursor() as cursor:
        if connection.vendor != "sqlite":
            cursor.execute(sql, parameters)
            return list(zip(*cursor.fetchall(), strict=True)) or [()] * len(fields)
        # Python's driver lets go of the GIL for every cell, so each column comes as one text, in the query's order.
        kinds = {f"c{n}": selected.output_field for n, (selected, *_) in enumerate(compiler.select)}
        packed = ", ".join(map(_packed, kinds, kinds.values()))
        cursor.execute(f"WITH asked ({', '.join(kinds)}) AS ({sql}) SELECT {packed} FROM asked", parameters)
        return list(map(_unpacked, cursor.fetchone(), kinds.values()))


def _packed(name: str, field: "Field[Any, Any]") -> str:
    if isinstance(field, JSONTextField):
        return f"group_concat(coalesce({name}, ''), '{_SEPARATOR}') || '{_SEPARATOR}'"
    return f"json_group_array({name} || 'Z')" if isinstance(field, DateTimeField) else f"json_group_array({name})"


def _unpacked(text: str | None, field: "Field[Any, Any]") -> Column:
    if isinstance(field, JSONTextField):
        return [cell or None for cell in (text or "").split(_SEPARATOR)[:-1]]
    kind: Any = _TYPES.get(type(field), Any)
    return msgspec.json.decode(text or "[]", type=list[kind | None], strict=False)
