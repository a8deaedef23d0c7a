"""Functions for text. Positions count from 1."""

import re
from typing import Any

from console.flows.errors import RecordError
from console.flows.expressions.filters import text as filters
from console.flows.expressions.formulas import operators, values
from console.flows.expressions.formulas.library import function, items
from console.flows.expressions.formulas.text_formats import NumberFormat, text_format
from console.flows.expressions.formulas.values import WORKING, ErrorValue
from console.flows.expressions.limits import check_size
from console.flows.records.batches import Column
from console.flows.records.columns import read_numbers
from console.flows.records.numbers import Number, read_number

MAX_SOUGHT = 255

_NOT_THERE = "The text that is looked for is not there. Say what should happen then, with IFERROR."
_CONTROL = dict.fromkeys(range(32))


def _at_least(least: int, count: int) -> int:
    if count < least:
        raise ErrorValue("A position counts from 1." if least else "A number of characters can't be below 0.")
    return count


@function("LEFT([Name], 3)")
def left(text: str, count: int = 1) -> str:
    """The first characters."""
    return text[: _at_least(0, count)]


@function("RIGHT([Name], 3)")
def right(text: str, count: int = 1) -> str:
    """The last characters."""
    return text[-count:] if _at_least(0, count) else ""


@function("MID([Name], 2, 3)")
def mid(text: str, start: int, count: int) -> str:
    """The characters from that position on."""
    return text[_at_least(1, start) - 1 : start - 1 + _at_least(0, count)]


@function("LEN([Name])")
def len_(text: str) -> int:
    """How many characters it has."""
    return len(text)


@function('TRIM("  Ann   Lee ")')
def trim(text: str) -> str:
    """With no spaces at the ends, and single ones between words."""
    return re.sub(" {2,}", " ", text.strip(" ")) if "  " in text else text.strip(" ")


@function("CLEAN([Name] & CHAR(10))")
def clean(text: str) -> str:
    """Without line breaks, tabs and other characters that don't print."""
    return text.translate(_CONTROL)


@function("UPPER([Name])", bulk=filters.on_texts(str.upper))
def upper(text: str) -> str:
    """In capitals."""
    return text.upper()


@function("LOWER([Name])", bulk=filters.on_texts(str.lower))
def lower(text: str) -> str:
    """In small letters."""
    return text.lower()


@function('PROPER("ANN o\'neil")', bulk=filters.on_texts(str.title))
def proper(text: str) -> str:
    """With a capital at the start of each word."""
    return text.title()


@function('SUBSTITUTE("A-1-2", "-", "")', grows=True)
def substitute(text: str, old: str, new: str, which: int = -1) -> str:
    """With `old` changed to `new`: everywhere, or only the one with that number."""
    if which == -1 or not old:
        return filters.replace(text, old, new)
    *before, after = text.split(old, min(_at_least(1, which), len(text)))
    return old.join(before) + new + after if len(before) == which else text


@function('REPLACE("DE8937", 3, 2, "**")', grows=True)
def replace(text: str, start: int, count: int, new: str) -> str:
    """With the characters from that position on changed to `new`."""
    return text[: _at_least(1, start) - 1] + new + text[start - 1 + _at_least(0, count) :]


@function('FIND("L", [Name])')
def find(part: str, text: str, start: int = 1) -> int:
    """The position of `part`, in the same letter case. It is an error if there is none."""
    if (found := text.find(part, _at_least(1, start) - 1)) < 0:
        raise ErrorValue(_NOT_THERE)
    return found + 1


@function('SEARCH("l?e", [Name])')
def search(part: str, text: str, start: int = 1) -> int:
    """As FIND, in any letter case. ? stands for a character and * for any, unless ~ comes before it."""
    if len(part) > MAX_SOUGHT:
        raise RecordError(f"SEARCH looks for at most {MAX_SOUGHT} characters. FIND has no such limit.")
    stretches = [""]
    for piece in re.findall(r"~[*?~]|.", part, re.DOTALL):
        if piece == "*":
            stretches.append("")
        else:
            stretches[-1] += "." if piece == "?" else re.escape(piece[-1])
    first, position = None, _at_least(1, start) - 1
    for stretch in stretches:  # one by one, since a pattern with many stars could take for ever
        found = re.compile(stretch, re.IGNORECASE | re.DOTALL).search(text, min(position, len(text)))
        if not found or position > len(text):
            raise ErrorValue(_NOT_THERE)
        first, position = first or found.start() + 1, found.end()
    return first or 1


@function('EXACT([Country], "de")')
def exact(text: str, other: str) -> bool:
    """Whether two texts are the same, in the same letter case."""
    return text == other


@function('CONCATENATE([Country], "-", [Qty])', bulk=operators.join)
def concatenate(*texts: str) -> str:
    """The same as &."""
    return "".join(texts)


@function('CONCAT([Country], "-", [Qty])', grows=True)
def concat(*texts: Any) -> str:
    """The same as &, but it also takes a field of all a step's records."""
    return textjoin("", False, *texts)


@function('TEXTJOIN(", ", TRUE, orders[name])', grows=True)
def textjoin(separator: str, skip_blanks: bool, *texts: Any) -> str:
    """The texts with the separator between them."""
    kept = [text for text in values.texts(list(items(texts))) if text or not skip_blanks]
    check_size(len(separator) * len(kept))
    return separator.join(kept)


@function('REPT("0", 4)', grows=True)
def rept(text: str, times: int) -> str:
    """The text, that many times."""
    check_size(len(text) * _at_least(0, times))
    return text and text * times


@function("CHAR(65)")
def char(number: int) -> str:
    """The character with that number in Windows. CHAR(10) is a line break."""
    if not 0 < number < 256:
        raise ErrorValue("CHAR takes a number from 1 to 255.")
    return bytes([number]).decode("cp1252", "ignore") or chr(number)


def _write_numerals(texts: Column, formats: Column) -> Column | None:
    if type(formats[0]) is not str or formats.count(formats[0]) < len(formats):
        return None
    format = text_format(formats[0])
    numbers = read_numbers(texts) if isinstance(format, NumberFormat) else None
    return numbers and values.each(format.write, numbers)


@function('TEXT(1234.5, "#,##0.00")', grows=True, bulk=_write_numerals, check=text_format)
def text_(value: Any, format: str) -> str:
    """A number or a date as text, in one of Excel's formats."""
    return text_format(format).write(value)


@function('VALUE("1,234.50")')
def value_(text: Number) -> Number:
    """Text as a number."""
    return text


@function('NUMBERVALUE("1.234,50 €", ",")')
def numbervalue(text: Any, decimal: str = "", thousands: str = "") -> Number:
    """Text as a number, with that decimal mark. It may have a currency sign."""
    if type(text) is not str or not decimal or not text.strip():
        return values.number(text)
    if decimal not in (".", ",") or decimal == thousands:
        raise RecordError('The decimal mark of NUMBERVALUE is "." or ",", and differs from the thousands separator.')
    bare = re.sub("[$£¥\u20a0-\u20c0]", "", text, count=1).strip()
    try:
        number = read_number(bare.removesuffix("%"), decimal)
    except RecordError as error:
        raise (RecordError if values.is_number(text) else ErrorValue).of(error) from None
    return WORKING.scaleb(number, -2) if bare.endswith("%") else number
