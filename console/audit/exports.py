"""Streams any table as CSV or JSON, in flat memory, and records who took it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain as joined
from itertools import islice
from typing import Any, Literal

from django.db.models import Q, QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone

from console.accounts.models import User
from console.audit import chain, trail
from console.common import exactjson
from console.common.errors import Invalid
from console.db.paging import resumed
from console.flows.formats import csv
from console.pages.shared.responses import streamed_download

Format = Literal["csv", "json"]
CHUNK = 2000


def requested_format(request: HttpRequest) -> Format:
    match request.GET.get("format", "csv").lower():
        case "csv":
            return "csv"
        case "json":
            return "json"
    raise Invalid.at("format", "The format must be csv or json.")


def export(
    name: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    format: Format,
    about: Mapping[str, Any],
    by: User,
) -> StreamingHttpResponse:
    """`about` says what was asked for. Give the rows lazily: they are read while the reply is sent."""
    about = {field: value for field, value in about.items() if value}
    trail.record(by, "export.download", name, after={"format": format, **about})
    head, now = chain.head(), timezone.now()
    file = f"{name}-{now:%Y%m%dT%H%M%SZ}.{format}"
    if format == "csv":
        response = streamed_download(csv.write_rows(joined([columns], rows)), file, "text/csv; charset=utf-8")
    else:
        top = {"exported_at": now, "exported_by": by.username, "head": head.hash, **about}
        response = streamed_download(_json(top, columns, iter(rows)), file, "application/json")
    response["Tickwell-Audit-Head"] = head.hash
    return response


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
