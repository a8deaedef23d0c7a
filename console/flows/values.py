"""The values that records and expressions hold: text, numbers, booleans, times, dates, lists, objects and None."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any

from console import exactjson
from console.flows.errors import RecordError
from console.flows.numbers import number_text, shortest
from console.wording import quoted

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
_BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "off", "0"], False),
}


def kind_of(value: Any) -> str:
    return KINDS.get(type(value), "a length of time")


def types_in(column: Sequence[Any]) -> set[type]:
    return set(map(type, column))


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
    return str(value)


def as_json(value: Any) -> str:
    return exactjson.encode(_with_times_as_text(value)).decode()


def _with_times_as_text(value: Any) -> Any:
    if type(value) is dict:
        return {name: _with_times_as_text(item) for name, item in value.items()}
    if type(value) is list:
        return [_with_times_as_text(item) for item in value]
    return as_text(value) if type(value) is datetime else value


def shown(value: Any) -> str:
    """A value as an error's detail quotes it."""
    return "an empty value" if value is None else quoted(as_text(value))


def as_moment(value: date) -> datetime:
    """A date stands for its midnight, and a time without a zone is in UTC."""
    if not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def in_utc(value: date) -> datetime:
    """Within one zone Python compares what the clock shows, which misleads when the clocks go back."""
    try:
        return as_moment(value).astimezone(UTC)
    except OverflowError:  # 9999-12-31 23:59 often stands for “never”, and west of Greenwich it has no UTC form
        return as_moment(value)


def read_boolean(value: Any) -> bool:
    answer = _BOOLEANS.get(as_text(canonical(value)).strip().lower())
    if answer is None:
        raise RecordError("The value is not true or false.", detail=f"{shown(value)} is not true or false.")
    return answer


def canonical(value: Any) -> Any:
    """One form for all values that mean the same, whatever their trailing zeros, zone or order of fields."""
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


def ordered(column: Sequence[Any]) -> Sequence[Any]:
    """The values in a form that Python puts in the right order. Empty ones become None."""
    types = types_in(column)
    if types <= NUMBERS:
        return column
    if types == {str} and all(map(str.strip, column)):
        return list(map(str.casefold, column))
    return [_ordered(value) for value in column]


def in_order(keys: Sequence[Any], positions: Sequence[int], *, descending: bool = False) -> list[int]:
    """The positions, sorted by what `ordered` gave. Empty values come last, and ties stay as they were."""
    empty = []
    if NoneType in types_in(keys):
        empty = [position for position in positions if keys[position] is None]
        positions = [position for position in positions if keys[position] is not None]
    return sorted(positions, key=keys.__getitem__, reverse=descending) + empty


def _ordered(value: Any) -> Any:
    if type(value) is str:
        return value.casefold() if value.strip() else None
    if type(value) in (list, dict):
        raise RecordError("Lists and objects can't be put in order.")
    return in_utc(value) if type(value) in TIMES else value
