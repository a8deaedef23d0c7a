"""Filters and tests for text."""

import re
from collections.abc import Callable
from typing import Any

from console.common import exactjson
from console.flows.errors import RecordError
from console.flows.expressions.library import FILTERS, TESTS
from console.flows.expressions.limits import check_size
from console.flows.records.batches import Column
from console.flows.records.values import as_json, as_text, is_empty, read_boolean, shown, typed, types_in

_WORD = re.compile(r"[^\s\-(/]+")
_FEW = 100  # `str.strip` takes time in proportion to the length of the text times that of the characters


def on_texts(method: Callable[..., str]) -> Callable[..., Column | None]:
    """A method of `str` is several times quicker than a function that calls it, and refuses all that is not text."""

    def bulk(*columns: Column) -> Column | None:
        try:
            return typed(map(method, *columns), {str})
        except TypeError:
            return None

    return bulk


@FILTERS.add("text string", "12.50 | text", sees_empty=True, grows=True)
def text(value: Any) -> str:
    """Any value as text."""
    return as_text(value)


@FILTERS.add("upper", '"Acme" | upper', bulk=on_texts(str.upper))
def upper(text: str) -> str:
    """In capitals."""
    return text.upper()


@FILTERS.add("lower", '"Acme" | lower', bulk=on_texts(str.lower))
def lower(text: str) -> str:
    """In small letters."""
    return text.lower()


@FILTERS.add("title", '"ann\'s SHOP" | title')
def title(text: str) -> str:
    """With a capital at the start of each word."""
    return _WORD.sub(lambda word: word[0].capitalize(), text)


@FILTERS.add("capitalize", '"paid in FULL" | capitalize', bulk=on_texts(str.capitalize))
def capitalize(text: str) -> str:
    """With a capital at the start only."""
    return text.capitalize()


def _trim_spaces(texts: Column, characters: Column) -> Column | None:
    return on_texts(str.strip)(texts) if characters.count(None) == len(characters) else None


@FILTERS.add("trim", '" Acme " | trim', bulk=_trim_spaces)
def trim(text: str, characters: str | None = None) -> str:
    """Without spaces, or the given characters, at either end."""
    if characters is None or len(characters) <= _FEW:
        return text.strip(characters)
    others = text.translate(dict.fromkeys(map(ord, set(characters))))
    return others and text[text.index(others[0]) : text.rindex(others[-1]) + 1]


@FILTERS.add("replace", '"A-1-2" | replace("-", "")', grows=True)
def replace(text: str, old: str, new: str) -> str:
    """With every `old` changed to `new`."""
    check_size(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new) if old else text


@FILTERS.add("left", '"DE8937" | left(2)')
def left(text: str, length: int) -> str:
    """The first characters."""
    return text[: max(length, 0)]


@FILTERS.add("right", '"DE8937" | right(4)')
def right(text: str, length: int) -> str:
    """The last characters."""
    return text[-length:] if length > 0 else ""


@FILTERS.add("truncate", '"Northwind Traders" | truncate(10)')
def truncate(text: str, length: int, end: str = "…") -> str:
    """Cut to at most `length` characters, counting the `end` that shows it was cut."""
    return text if len(text) <= length else left(left(text, length - len(end)) + end, length)


@FILTERS.add("pad_left", '42 | pad_left(5, "0")', grows=True)
def pad_left(text: str, length: int, fill: str = " ") -> str:
    """Filled on the left up to `length`."""
    return _padding(text, length, fill) + text


@FILTERS.add("pad_right", '"AB" | pad_right(4, ".")', grows=True)
def pad_right(text: str, length: int, fill: str = " ") -> str:
    """Filled on the right up to `length`."""
    return text + _padding(text, length, fill)


@FILTERS.add("fit", '"AB" | fit(4)', grows=True, sees_empty=True)
def fit(value: Any, width: int) -> str:
    """Exactly that wide, with spaces after it, even if it is empty. A longer value is an error."""
    if len(text := as_text(value)) > width:
        fault = f"does not fit in {width} characters."
        raise RecordError(f"The value {fault}", detail=f"{shown(value)} {fault}")
    return pad_right(text, width)


def _padding(text: str, length: int, fill: str) -> str:
    check_size(length)
    if len(fill) != 1:
        raise RecordError("Pad with exactly one character.")
    return fill * max(length - len(text), 0)


@FILTERS.add("split", '"a;b" | split(";")', grows=True)
def split(text: str, separator: str | None = None) -> list[str]:
    """A list of the pieces between separators, or between spaces."""
    return text.split(separator or None) if text else []


@FILTERS.add("boolean", '"Yes" | boolean')
def boolean(value: Any) -> bool | None:
    """Reads true, yes, y, t, on and 1, or their opposites, in any letter case."""
    return None if is_empty(value) else read_boolean(value)


def _defaults(values: Column, others: Column, booleans: Column) -> Column | None:
    if booleans.count(False) < len(booleans) or types_in(booleans) != {bool}:
        return None
    types = types_in(values)
    if types == {str}:
        return [value if value.strip() else other for value, other in zip(values, others, strict=True)]
    if types.isdisjoint({str, list, dict}):
        return [other if value is None else value for value, other in zip(values, others, strict=True)]
    return None


@FILTERS.add("default d", '"" | default("unknown")', sees_empty=True, bulk=_defaults)
def default(value: Any, instead: Any = "", boolean: bool = False) -> Any:
    """`instead`, if the value is empty or the field is missing. With `boolean`, also if it is 0 or false."""
    return instead if is_empty(value) or (boolean and not value) else value


@FILTERS.add("required", '"A1" | required', sees_empty=True)
def required(value: Any) -> Any:
    """The value itself, but an error if it is empty."""
    if is_empty(value):
        raise RecordError("A required value is empty.")
    return value


@FILTERS.add("tojson", '{"id": 1} | tojson', sees_empty=True, grows=True)
def tojson(value: Any) -> str:
    """Written as JSON."""
    return as_json(value)


@FILTERS.add("fromjson", '"[1.10]" | fromjson')
def fromjson(text: str) -> Any:
    """Reads JSON."""
    try:
        return exactjson.decode(text) if text.strip() else None
    except (ValueError, RecursionError):
        raise RecordError("The text is not JSON.", detail=f"{shown(text)} is not JSON.") from None


@TESTS.add("empty", '" " is empty', sees_empty=True)
def empty(value: Any) -> bool:
    """Nothing, blank text, or an empty list or object."""
    return is_empty(value)


@TESTS.add("none null", '"" is none', sees_empty=True)
def none(value: Any) -> bool:
    """Nothing at all: a database's NULL or JSON's null."""
    return value is None


@TESTS.add("defined", '{"id": 1}.name is defined', sees_empty=True)
def defined(value: Any) -> bool:
    """The field is there, and holds something other than `none`."""
    return value is not None


@TESTS.add("text string", "12 is text", sees_empty=True)
def is_text(value: Any) -> bool:
    """Text."""
    return type(value) is str


@TESTS.add("starting_with", '"DE89" is starting_with("DE")', sees_empty=True)
def starting_with(text: str | None, start: str) -> bool:
    """Text that starts so."""
    return (text or "").startswith(start)


@TESTS.add("ending_with", '"a.csv" is ending_with(".csv")', sees_empty=True)
def ending_with(text: str | None, end: str) -> bool:
    """Text that ends so."""
    return (text or "").endswith(end)


@TESTS.add("containing", '"Acme Ltd" is containing("ltd")', sees_empty=True)
def containing(text: str | None, part: str) -> bool:
    """Text that holds `part`, in any letter case."""
    return part.casefold() in (text or "").casefold()
