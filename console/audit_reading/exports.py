"""Streams any table as CSV or JSON, in flat memory, and records who took it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, fields
from datetime import date
from itertools import chain as joined
from typing import Any, Literal, NamedTuple

import msgspec
from django.db.models import Q, QuerySet
from django.utils import timezone

from console.accounts.models import User
from console.audit import chain, trail
from console.audit_reading import role_history
from console.audit_reading.filters import EntryFilters
from console.audit_reading.names import Directory
from console.common import exactjson
from console.db import columns as by_column
from console.db.paging import resumed
from console.flows.formats import csv
from console.flows.records.portions import portions

Format = Literal["csv", "json"]
Columns = Sequence[Sequence[Any]]  # some rows, column by column
CHUNK = 5000


class Export(NamedTuple):
    name: str
    content_type: str
    chunks: Iterable[bytes]
    audit_head: str  # the hash of the trail's newest entry


def of_trail(filters: EntryFilters, format: Format, *, by: User) -> Export:
    """With the seals, so that an export of the whole trail can be checked without Tickwell."""
    columns, directory = ["id", *chain.FIELDS, "hash"], Directory()
    rows = ((*row, directory.target_of(row[0], *row[4:7])) for row in in_order(filters.entries(), columns))
    return export("audit-trail", [*columns, "target_name"], rows, format=format, about=filters.asked(), by=by)


def of_roles(day: date, format: Format, *, by: User) -> Export:
    columns = [field.name for field in fields(role_history.RoleAssignment)]
    rows = map(astuple, role_history.on(day, by.zone))
    return export("roles", columns, rows, format=format, about={"on": day, "time_zone": by.time_zone}, by=by)


def export(
    name: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    format: Format,
    about: Mapping[str, Any],
    by: User,
) -> Export:
    """`about` says what was asked for. Give the rows lazily: they are read while the reply is sent."""
    chunks = (list(zip(*some, strict=True)) for some in portions(rows))
    return export_columns(name, columns, chunks, format=format, about=about, by=by)


def export_columns(
    name: str, columns: Sequence[str], chunks: Iterable[Columns], *, format: Format, about: Mapping[str, Any], by: User
) -> Export:
    about = {field: value for field, value in about.items() if value}
    trail.record(by, "export.download", name, after={"format": format, **about})
    head, now = chain.head(), timezone.now()
    file = f"{name}-{now:%Y%m%dT%H%M%SZ}.{format}"
    if format == "csv":
        return Export(
            file,
            "text/csv; charset=utf-8",
            csv.write_columns(joined([[[each] for each in columns]], chunks)),
            head.hash,
        )
    top = {"exported_at": now, "exported_by": by.username, "head": head.hash, **about}
    return Export(file, "application/json", _json(top, columns, chunks), head.hash)


def in_order(rows: QuerySet[Any], columns: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    """Oldest first, a chunk to a query, so that a slow download keeps no transaction open. `id` is the first column."""
    every = rest = _so_far(rows).values_list(*columns)
    while chunk := list(rest[:CHUNK]):
        yield from chunk
        rest = resumed(every, Q(id__gt=chunk[-1][0]))


def columns_in_order(rows: QuerySet[Any], columns: Sequence[str]) -> Iterator[list[Sequence[Any]]]:
    """The same chunks by column, with JSON left as text."""
    every = rest = _so_far(rows)
    while (chunk := by_column.read(by_column.in_table_order(rest[:CHUNK]), columns))[0]:
        rest = resumed(every, Q(id__gt=chunk[0][-1]))
        yield chunk


def _so_far(rows: QuerySet[Any]) -> QuerySet[Any]:
    newest = rows.model._default_manager.values_list("id", flat=True).last() or 0
    return rows.filter(id__lte=newest).order_by("id")


def _json(top: Mapping[str, Any], columns: Sequence[str], chunks: Iterable[Columns]) -> Iterator[bytes]:
    item, separator = msgspec.defstruct("Item", columns, gc=False), b"\n"
    yield exactjson.encode({**top, "items": []}).removesuffix(b"]}")
    for chunk in chunks:
        yield separator
        yield b",\n".join(map(exactjson.encode, map(item, *chunk)))
        separator = b",\n"
    yield b"\n]}\n"
