"""Turns what database libraries give into the values that records hold."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from types import NoneType
from typing import Any

Convert = Callable[[Any], Any]

_AS_THEY_ARE = {str, int, bool, NoneType}


def records(
    fields: Sequence[str], rows: Sequence[Sequence[Any]], first: Sequence[Convert | None], zone: tzinfo
) -> list[dict[str, Any]]:
    """`first` holds, for each column, what its values need before the conversions that all databases share."""
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    for position, convert in enumerate(first):
        if convert:
            columns[position] = [None if value is None else convert(value) for value in columns[position]]
        if not _AS_THEY_ARE.issuperset(map(type, columns[position])):
            columns[position] = [plain(value, zone) for value in columns[position]]
    return [dict(zip(fields, row)) for row in zip(*columns)]  # noqa: B905 (a keyword would slow each row)


def plain(value: Any, zone: tzinfo) -> Any:
    kind = type(value)
    if kind in _AS_THEY_ARE or kind is dict:
        return value
    if kind is float:
        value, kind = Decimal(repr(value)), Decimal
    if kind is Decimal:
        return value if value.is_finite() else str(value)
    if isinstance(value, datetime):
        return _moment(value, zone)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        return b64encode(value).decode()
    if isinstance(value, list | tuple):
        return [plain(item, zone) for item in value]
    return str(value)


def _moment(value: datetime, zone: tzinfo) -> datetime:
    try:
        return (value if value.tzinfo else value.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError:
        # The first and last days of the calendar stand for "always" and "never", in whichever zone.
        return value.replace(tzinfo=UTC)
