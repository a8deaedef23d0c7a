"""Turns what database libraries give into the values that records hold."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from types import NoneType
from typing import Any

from console.flows import values
from console.flows.batches import Table

Convert = Callable[[Any], Any]

_AS_THEY_ARE = {str, int, bool, date, dict, NoneType}


def table(fields: Sequence[str], rows: Sequence[Sequence[Any]], first: Sequence[Convert | None], zone: tzinfo) -> Table:
    """`first` holds, for each column, what its values need before the conversions that all databases share."""
    columns: dict[str, Sequence[Any]] = dict(zip(fields, zip(*rows, strict=True), strict=True))
    for field, convert in zip(fields, first, strict=True):
        if convert:
            columns[field] = [None if value is None else convert(value) for value in columns[field]]
        if not values.types_in(columns[field]) <= _AS_THEY_ARE:
            columns[field] = [_plain(value, zone) for value in columns[field]]
    return Table(columns)


def _plain(value: Any, zone: tzinfo) -> Any:
    if type(value) is float:
        value = Decimal(repr(value))
    if type(value) is Decimal:
        return value if value.is_finite() else str(value)
    if isinstance(value, datetime):
        return _moment(value, zone)
    return [_plain(item, zone) for item in value] if isinstance(value, list | tuple) else values.plain(value)


def _moment(value: datetime, zone: tzinfo) -> datetime:
    try:
        return (value if value.tzinfo else value.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError:
        # The first and last days of the calendar stand for "always" and "never", in whichever zone.
        return value.replace(tzinfo=UTC)
