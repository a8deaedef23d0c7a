"""Reads many rows as columns. The ORM converts one cell at a time, which takes longer than the query."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import msgspec
from django.db import connection
from django.db.models import DateTimeField, F, Func, QuerySet, TextField

Column = Sequence[Any]


def read(rows: QuerySet[Any], fields: Sequence[Any], limit: int | None = None) -> list[Column]:
    """One for each name or expression. JSON stays text, and times are in UTC."""
    probe = rows.query.chain()
    is_text_time = [connection.vendor == "sqlite" and _is_time(field, probe) for field in fields]
    selected = [
        Func(field, template="%(expressions)s || 'Z'", output_field=TextField()) if is_time else field
        for field, is_time in zip(fields, is_text_time, strict=True)
    ]
    chunks = rows.values_list(*selected)[:limit].query.get_compiler(rows.db).execute_sql()
    columns = list(zip(*chain.from_iterable(chunks or ()), strict=True)) or [()] * len(fields)
    return [
        msgspec.convert(column, list[datetime | None]) if is_time else column
        for column, is_time in zip(columns, is_text_time, strict=True)
    ]


def _is_time(field: Any, query: Any) -> bool:
    expression = F(field) if isinstance(field, str) else field
    return isinstance(expression.resolve_expression(query).output_field, DateTimeField)
