"""Turns what database libraries give into the values that records hold."""

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from math import copysign, inf
from operator import attrgetter
from types import NoneType
from typing import Any

from console.flows.records import values
from console.flows.records.batches import ColumnBatch

Convert = Callable[[Any], Any]

_AS_THEY_ARE = {str, int, bool, date, dict, NoneType}
_END_YEARS = {1, 9999}
_SINGLE = struct.Struct("f")


def table(
    fields: Sequence[str], rows: Sequence[Sequence[Any]], converters: Sequence[Convert | None], zone: tzinfo
) -> ColumnBatch:
    """A column's own converter runs before the conversions that all databases share."""
    columns: dict[str, Sequence[Any]] = dict(zip(fields, zip(*rows, strict=True), strict=True))
    for field, convert in zip(fields, converters, strict=True):
        if convert:
            columns[field] = [None if value is None else convert(value) for value in columns[field]]
        column = values.typed(columns[field], values.types_in(columns[field]))
        columns[field] = column if _are_plain(column) else [_plain(value, zone) for value in column]
    return ColumnBatch(columns)


def shortest_single(number: float) -> float:
    """The shortest decimal that stands for the same 32 bits. As a double, such a 0.1 is 0.10000000149011612."""
    with suppress(OverflowError):
        bits = _SINGLE.pack(number)
        (held,) = _SINGLE.unpack(bits)
        for digits in range(6, 10):
            with suppress(OverflowError):
                if _SINGLE.pack(short := float(f"{held:.{digits}g}")) == bits:
                    return short
        return float(held)
    return copysign(inf, number)


def _are_plain(column: Sequence[Any]) -> bool:
    """Whether `_plain` would change none of them."""
    types = values.types_in(column) - {NoneType}
    if types == {Decimal}:
        return all(map(Decimal.is_finite, filter(None, column)))
    if types == {datetime}:
        return None not in values.zones_in(column) and _END_YEARS.isdisjoint(
            map(attrgetter("year"), filter(None, column))
        )
    return types <= _AS_THEY_ARE


def _plain(value: Any, zone: tzinfo) -> Any:
    if type(value) is float:
        value = Decimal(repr(value))
    if type(value) is Decimal:
        return value if value.is_finite() else str(value)
    if isinstance(value, datetime):
        return _moment(value, zone)
    return [_plain(item, zone) for item in value] if isinstance(value, list | tuple) else values.plain(value)


def _moment(value: datetime, zone: tzinfo) -> datetime:
    moment = value if value.tzinfo else datetime.combine(value, value.time(), zone)  # quicker than `replace`
    if moment.year in _END_YEARS:
        try:
            moment.astimezone(UTC)
        except OverflowError:
            # The first and last days of the calendar stand for "always" and "never", in whichever zone.
            return value.replace(tzinfo=UTC)
    return moment
