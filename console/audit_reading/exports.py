"""Streams any table as CSV or JSON, in flat memory, and records who took it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, fields
from datetime import date
from itertools import chain as joined
from itertools import islice
from typing import Any, Literal, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from console.accounts.models import User
from console.audit import chain, trail
from console.audit_reading import role_history
from console.audit_reading.filters import EntryFilters
from console.audit_reading.names import Directory
from console.common import exactjson
from console.db.paging import resumed
from console.flows.formats import csv

Format = Literal["csv", "json"]
CHUNK = 2000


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
    about = {field: value for field, value in about.items() if value}
    trail.record(by, "export.download", name, after={"format": format, **about})
    head, now = chain.head(), timezone.now()
    file = f"{name}-{now:%Y%m%dT%H%M%SZ}.{format}"
    if format == "csv":
        return Export(file, "text/csv; charset=utf-8", csv.write_rows(joined([columns], rows)), head.hash)
    top = {"exported_at": now, "exported_by": by.username, "head": head.hash, **about}
    return Export(file, "application/json", _json(top, columns, iter(rows)), head.hash)


def in_order(rows: QuerySet[Any], columns: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    """Oldest first, a chunk to a query, so that a slow download keeps no transaction open. `id` is the first column."""
    newest = rows.model._default_manager.values_list("id", flat=True).last() or 0
    every = rest = rows.filter(id__lte=newest).order_by("id").values_list(*columns)
    while chunk := list(rest[:CHUNK]):
        yield from chunk
        rest = resumed(every, Q(id__gt=chunk[-1][0]))


def _json(top: Mapping[str, Any], columns: Sequence[str], rows: Iterator[Sequence[Any]]) -> Iterator[bytes]:
    yield exactjson.encode({**top, "items": []}).removesuffix(b"]}")
    separator = b"\n"
    while chunk := list(islice(rows, CHUNK)):
        yield separator + b",\n".join(exactjson.encode(dict(zip(columns, row, strict=True))) for row in chunk)
        separator = b",\n"
    yield b"\n]}\n"
