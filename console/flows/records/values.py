"""The values that records and expressions hold: text, numbers, booleans, times, dates, lists, objects and None."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from operator import attrgetter
from types import NoneType
from typing import Any

from console.common import exactjson
from console.common.half_characters import spelt_out
from console.common.wording import quoted
from console.flows.errors import RecordError
from console.flows.records.files import File
from console.flows.records.numbers import number_text, shortest

Record = dict[str, Any]

NUMBERS = frozenset({int, Decimal})
TIMES = frozenset({date, datetime})
KINDS: dict[type, str] = {
    NoneType: "an empty value",
    str: "text",
    int: "a number",
    Decimal: "a number",
    bool: "true or false",
    date: "a time",
    datetime: "a time",
    list: "a list",
    dict: "an object",
}
OF_ONE_FORM = frozenset({str, int, bool, date, NoneType})  # their values are `canonical` as they are
_MAY_NEED_TEXT = frozenset({datetime, File, list, dict})  # to be written as JSON
_BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "off", "0"], False),
}


def kind_of(value: Any) -> str:
    return KINDS.get(type(value), "a file" if type(value) is File else "a length of time")


class _TypedColumn(list[Any]):
    __slots__ = ("types",)

    types: set[type]


def typed(values: Iterable[Any], types: set[type]) -> Sequence[Any]:
    """A column of values that have just those types, which then spares each later check a look at every value."""
    column = _TypedColumn(values)
    column.types = types
    return column


def types_in(column: Sequence[Any]) -> set[type]:
    return set(column.types if type(column) is _TypedColumn and column else map(type, column))


def zones_in(times: Sequence[datetime | None]) -> set[tzinfo | None]:
    return set(map(attrgetter("tzinfo"), filter(None, times)))


def is_empty(value: Any) -> bool:
    """Nothing, blank text, or a list or object with nothing in it. Zero and false are not empty."""
    return not value.strip() if type(value) is str else value is None or (type(value) in (list, dict) and not value)


def plain(value: Any) -> Any:
    """What a driver or a library returned, as one of the values that flows know."""
    match value:
        case float():
            number = Decimal(repr(value))
            return number if number.is_finite() else None
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {str(name): plain(item) for name, item in value.items()}
        case bytes() | bytearray() | memoryview():
            return b64encode(value).decode()
    return value if type(value) in KINDS else str(value)


def as_text(value: Any) -> str:
    """How a value is written wherever text is needed."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case Decimal():
            return number_text(value)
        case datetime() if value.tzinfo:
            return in_utc(value).isoformat().replace("+00:00", "Z")
        case date():
            return value.isoformat()
        case list() | dict():
            return as_json(value)
        case File():
            return value.text()
    return str(value)


def as_json(value: Any) -> str:
    return exactjson.encode(_with_times_as_text(value)).decode()


def as_json_lines(values: list[Any]) -> str:
    """Each on a line of its own, which ends in LF."""
    return exactjson.encode_lines(_with_times_as_text(values)).decode()


def _with_times_as_text(value: Any) -> Any:
    if type(value) is dict:
        if _MAY_NEED_TEXT.isdisjoint(map(type, value.values())):
            return value
        return {
            name: _with_times_as_text(item) if type(item) in _MAY_NEED_TEXT else item for name, item in value.items()
        }
    if type(value) is list:
        return list(map(_with_times_as_text, value))
    return as_text(value) if type(value) in (datetime, File) else value


def shown(value: Any) -> str:
    """A value as an error's detail quotes it."""
    return kind_of(value) if value is None or type(value) is File else quoted(as_text(spelt_out(value)))


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def as_moment(value: date, zone: tzinfo = UTC) -> datetime:
    """A date stands for its midnight, and a time without a zone is taken to be in `zone`."""
    if not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day, tzinfo=zone)
    return value if value.tzinfo else value.replace(tzinfo=zone)


def as_clock(value: date) -> datetime:
    """A date stands for its midnight, in no zone."""
    return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)


def is_bare_time(value: Any) -> bool:
    """A time of day that came with no zone."""
    return type(value) is datetime and value.tzinfo is None


def in_utc(value: date) -> datetime:
    """Within one zone Python compares what the clock shows, which misleads when the clocks go back."""
    try:
        return as_moment(value).astimezone(UTC)
    except OverflowError:  # 9999-12-31 23:59 often stands for “never”, and west of Greenwich it has no UTC form
        return as_moment(value)


def on_one_clock(left: date, right: date) -> tuple[datetime, datetime]:
    """Two times to compare. A date, or a time without a zone, is read on the clock of the other's zone."""
    zone = getattr(left, "tzinfo", None) or getattr(right, "tzinfo", None) or UTC
    return in_utc(as_moment(left, zone)), in_utc(as_moment(right, zone))


def read_boolean(value: Any) -> bool:
    answer = _BOOLEANS.get(as_text(canonical(value)).strip().lower())
    if answer is None:
        raise RecordError("The value is not true or false.", detail=f"{shown(value)} is not true or false.")
    return answer


def canonical(value: Any) -> Any:
    """One form for all values that mean the same, whatever their trailing zeros, zone or order of fields.

    Stored digests are made from it, so it must not change: a time without a zone counts as one in UTC.
    """
    if type(value) in OF_ONE_FORM:  # as most are, and each case below takes time to rule out
        return value
    match value:
        case Decimal():
            return shortest(value)
        case datetime():
            return in_utc(value)
        case list():
            return [canonical(item) for item in value]
        case dict():
            return {name: canonical(value[name]) for name in sorted(value) if value[name] is not None}
    return value


def key_texts(column: Sequence[Any]) -> Sequence[str]:
    """Values as keys, which match when they are written alike: 1, 1.0 and "1" do, but "01" does not."""
    types = types_in(column)
    if types <= {str}:
        return column
    return list(map(str, column)) if types <= {int, str} else [as_text(canonical(value)) for value in column]
