"""How values are ordered. CSV gives only text, so text that is a number or an ISO time is ordered as one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import compress
from types import NoneType
from typing import Any

from console.common.times import ISO_TIME, MONTH_NAMES, WEEKDAY_NAMES
from console.flows.errors import RecordError
from console.flows.records.columns import read_numbers
from console.flows.records.numbers import MAX_DIGITS
from console.flows.records.values import KINDS, NUMBERS, TIMES, in_utc, shown, types_in

NO_ORDER = "Lists and objects can't be put in order."

_NUMERAL = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]\d{1,3})?|[-+]?\d\.\d+e\d{1,3}"
_DIGITS = "|".join(
    rf"(?:\d{{1,3}}(?:[{gap}]\d{{2,3}})*[{gap}]\d{{3}}|\d+)(?:[{mark}]\d+)?|,\d+"
    for gap, mark in [(",", "."), (".", ","), (" '’\xa0\u202f", ".,")]
)
_CODES = (
    "usd|eur|gbp|chf|jpy|cad|aud|nzd|inr|cny|rmb|sek|nok|dkk|isk|pln|czk|huf|ron|bgn|uah|rub|ils|aed|sar|qar|kwd|egp|"
    "zar|ngn|kes|brl|mxn|ars|clp|sgd|hkd|twd|krw|thb|myr|idr|vnd|pkr"
)
_CURRENCY = rf"(?:[a-z]{{0,2}}\$|[£¥￥円元원฿\u20a0-\u20c0]|{_CODES}|(?:kr|rs)\.?|zł|kč)"
_GAP = r"[ \xa0\u202f]?"
_AMOUNT = (
    rf"(?!0\d+ )[-+−(]?(?:{_CURRENCY}{_GAP}[-+−(]?)?(?:{_DIGITS})(?:e[-+]?\d{{1,2}})?"
    rf"(?:{_GAP}(?:{_CURRENCY}|%))?(?:[-)]|{_GAP}[cd]r)?"
)
_UNIT = r"[km]g|lbs?|oz|tons?|[kcm]m|ft|ml|[km]wh|[kmgt]b|pcs|ea|(?:unit|hr|hour|min|minute|day|week|month|year)s?"
_QUANTITY = rf"[-+−]?(?:{_DIGITS})(?:{_GAP}(?:{_UNIT})| [ghlmt])"  # 12G is a seat, and 3M a firm
_MONTH = f"(?:{'|'.join(f'{name}|{name[:3]}' for name in MONTH_NAMES)}|sept)\\.?"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_DATE = "|".join(
    [
        rf"{_DAY}([-/.]) ?{_DAY}\1 ?\d{{4}}|{_DAY}([-/]){_DAY}\2\d\d|[0-3]\d\.[01]\d\.\d\d",
        r"\d{4}[年년] ?\d\d?[月월](?: ?\d\d?[日일])?",
        r"\d{4}([-/.])(?:\d\3\d\d?|\d\d\3\d)|(?:0?[1-9]|1[0-2])/(?:19|20)\d\d",
        rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}(?:st|nd|rd|th|\.)?[- /]?{_MONTH}|{_MONTH}(?: {_DAY}(?:st|nd|rd|th)?)?)"
        r",?[- /]?\d\d(?:\d\d)?",
    ]
)
_KINDS = re.compile(
    rf"\s*(?:(?P<numeral>{_NUMERAL})|(?P<iso>\d{{4}}-\d\d-\d\d(?:[T ]\d\d:[-+:.,\dZ]+)?)|(?P<clock>\d:\d\d(?::\d\d)?)"
    rf"|(?P<amount>{_AMOUNT})|(?P<quantity>{_QUANTITY}))\s*",
    re.IGNORECASE | re.ASCII,
)
_DOUBTFUL_DATE = re.compile(
    rf"\s*(?:(?:{_DATE})(?:,?[ T]\d\d?[:.]\d.*)?|\d{{4}}-\d\d-\d\d \d:\d.*|(?:[-\d]{{10}} )?[\d:]+ ?[ap]m)\s*",
    re.IGNORECASE | re.ASCII,
)
# Quickly rules out most text: that with a word which no amount or date has. It takes text in lower case, since
# ignoring case is several times slower.
_NAME = "|".join(name[:3].lower() for name in MONTH_NAMES + WEEKDAY_NAMES)
_WORD = f"(?:{_NAME})[a-z]*|{_CURRENCY}|{_UNIT}|[a-z]{{1,2}}"
_MAY_HAVE_SIZE = re.compile(rf"(?:[^a-z:]++|(?:{_WORD})(?![a-z]))*+(?:$|:\d)", re.ASCII)
_AS_ZEROS = str.maketrans("123456789", "000000000")
_DOUBTS = {
    "amount": ("An amount", 'the conversion “Number: 1.234,50” or “Number: 1,234.50”, or number(decimal=",")'),
    "date": ("A date", 'the conversion “Date written as”, or date("DD/MM/YYYY")'),
    "quantity": ("A number with a unit", 'a formula such as replace("kg", "") | number'),
}


def spelling_of(text: str) -> str:
    """numeral, iso or clock; amount, date or quantity for those in a doubtful spelling; or nothing for other text."""
    if len(text) > MAX_DIGITS or not _MAY_HAVE_SIZE.match(text.lower()):
        return ""
    if match := _KINDS.fullmatch(text):
        return match.lastgroup or ""
    return "date" if _DOUBTFUL_DATE.fullmatch(text) else ""


def are_plain_text(texts: Sequence[str]) -> bool:
    """Whether none is empty or has a size."""
    return all(map(str.strip, texts)) and not _kinds_in(texts)


def is_amount(text: str) -> bool:
    return spelling_of(text) in ("numeral", "amount")


def _doubt(text: str, kind: str) -> RecordError:
    noun, conversion = _DOUBTS[kind]
    end = f"is text whose spelling doesn't give its size. Convert it first, with {conversion}."
    return RecordError(f"{noun} {end}", detail=f"{noun}, {shown(text)}, {end}")


def size_of(text: str) -> Decimal | date | str:
    """What text is compared as. An amount or a date in a doubtful spelling is refused."""
    if (kind := spelling_of(text)) in _DOUBTS:
        raise _doubt(text, kind)
    return _read(text, kind)


def _read(text: str, kind: str) -> Decimal | date | str:
    if kind == "numeral":
        return Decimal(text)
    if kind == "iso" and ISO_TIME.fullmatch(bare := text.strip()):
        with suppress(ValueError):
            return datetime.fromisoformat(bare) if len(bare) > 10 else date.fromisoformat(bare)
    return f"0{text.strip()}" if kind == "clock" else text


def are_in_text_order(texts: Sequence[str]) -> bool:
    """Whether they are ISO dates or times that are all written alike, whose order as text is their order in time."""
    first = texts[0]
    if not re.fullmatch(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+Z?)?", first):
        return False
    return "\n".join([*texts, ""]).translate(_AS_ZEROS) == f"{first.translate(_AS_ZEROS)}\n" * len(texts)


def ordered(column: Sequence[Any], *, check: bool = True) -> Sequence[Any]:
    """Keys that put this column in order: of text, numerals first and then the rest. Empty values become None.

    With `check`, a column of amounts or dates is refused if some are in a doubtful spelling. Among other text they
    are just text.
    """
    types = types_in(column)
    if types - {NoneType} <= NUMBERS or types - {NoneType} == {date}:
        return column
    if str not in types:
        return list(map(_key, column))
    if (numbers := read_numbers(column)) is not None:
        return numbers
    if types == {str} and are_in_text_order(column):
        return column
    texts = column if types == {str} else [value for value in column if type(value) is str]
    kinds = _kinds_in(texts)
    if check:
        _check_spelling(texts, kinds)
    if not kinds.keys() - _DOUBTS.keys() and types <= {str, NoneType}:
        return [text.casefold() if text and text.strip() else None for text in column]
    read = {text: _read(text, kind) for kind, some in kinds.items() for text in some}
    return [_ranked(read.get(value, value)) if type(value) is str else _key(value) for value in column]


def _kinds_in(texts: Sequence[str]) -> dict[str, list[str]]:
    """The different texts that have a size, by kind."""
    kinds: dict[str, list[str]] = {}
    if not any(map(_MAY_HAVE_SIZE.match, _shapes_of(texts))):
        return kinds
    different = dict.fromkeys(texts)
    for text in compress(different, map(_MAY_HAVE_SIZE.match, map(str.lower, different))):
        if kind := spelling_of(text):
            kinds.setdefault(kind, []).append(text)
    return kinds


def _shapes_of(texts: Sequence[str]) -> Iterator[str]:
    """Their different lines, whatever their digits. Codes such as INV-0042 have few."""
    in_ascii = "\n".join(texts).encode("ascii", "replace").decode()  # which is much quicker to translate
    return filter(str.strip, set(in_ascii.lower().translate(_AS_ZEROS).split("\n")))


def _check_spelling(texts: Sequence[str], kinds: dict[str, list[str]]) -> None:
    """Quantities are sorted as other text is, since they are often labels, as the terms “30 days” are."""
    for kind in filter(kinds.__contains__, ("amount", "date")):
        sized = {text for some in kinds.values() for text in some}
        filled = list(filter(str.strip, texts))
        if len(set(filled)) > 1 and 2 * sum(map(sized.__contains__, filled)) >= len(filled):
            raise _doubt(kinds[kind][0], kind)


def _ranked(size: Decimal | date | str) -> tuple[int, Any] | None:
    if isinstance(size, str):
        return (2, size.casefold()) if size.strip() else None
    return (0, size) if isinstance(size, Decimal) else (1, in_utc(size))


def _key(value: Any) -> Any:
    if type(value) in (list, dict):
        raise RecordError(NO_ORDER)
    return in_utc(value) if type(value) in TIMES else value


def sizes(column: Sequence[Any]) -> Sequence[Any]:
    """Keys for finding the least and the greatest. Python refuses to compare those of different kinds."""
    if types_in(column) <= NUMBERS:
        return column
    if types_in(column) == {str} and are_in_text_order(column):
        return column
    if (numbers := read_numbers(column)) is not None:
        return numbers
    if types_in(column) == {str} and are_plain_text(column):
        return list(map(str.casefold, column))
    found = (size_of(value) if type(value) is str else value for value in column)
    return [(size.casefold() if size.strip() else None) if type(size) is str else _key(size) for size in found]


def kinds_of(column: Sequence[Any]) -> set[str]:
    """The kinds of its values that are not empty."""
    types = types_in(column) - {NoneType}
    if str in types and not any(value.strip() for value in column if type(value) is str):
        types.remove(str)
    return {KINDS[each] for each in types}


def mixed_kinds(start: str) -> RecordError:
    return RecordError(
        f"{start} compares values of different kinds, such as numerals and other text. "
        "Convert them with number or date first, or leave the others out."
    )


def in_order(keys: Sequence[Any], positions: Sequence[int], *, descending: bool = False) -> list[int]:
    """The positions, sorted by what `ordered` gave. Empty values come last, and ties stay as they were."""
    empty = []
    if NoneType in types_in(keys):
        empty = [position for position in positions if keys[position] is None]
        positions = [position for position in positions if keys[position] is not None]
    return sorted(positions, key=keys.__getitem__, reverse=descending) + empty
