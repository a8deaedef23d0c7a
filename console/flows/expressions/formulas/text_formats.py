"""The formats of TEXT, in Excel's codes. One that is not understood whole is refused."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from console.common.wording import quoted
from console.flows.expressions.filters.numbers import rounded
from console.flows.expressions.formulas import values
from console.flows.expressions.formulas.values import DAY_SECONDS, SETTLED, WORKING, ErrorValue
from console.flows.expressions.time_formats.formats import MAX_LENGTH, time_format
from console.flows.expressions.time_formats.tokens import BadFormat
from console.flows.records.numbers import ROUNDING, Number
from console.flows.records.values import NUMBERS, TIMES, is_empty

_PIECE = re.compile(
    r"""(?P<quoted>"[^"]*")|\\(?P<escaped>.)|(?P<gap>_.)|(?P<colour>\[(?:red|black|blue|green)\])"""
    r"|(?P<half>am/pm)|(?P<elapsed>\[(?:h+|m+|s+)\])|(?P<time>y+|m+|d+|h+|s+)|(?P<digit>[0#?])"
    r"""|(?P<unknown>[a-z"\[\]*@\\_])|(?P<sign>.)""",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_TIME_CODES = {
    "y": "y",
    "yy": "y",
    "yyy": "Y",
    "yyyy": "Y",
    "m": "-m",
    "mm": "m",
    "mmm": "b",
    "mmmm": "B",
    "d": "-d",
    "dd": "d",
    "ddd": "a",
    "dddd": "A",
    "h": "-H",
    "hh": "H",
    "s": "-S",
    "ss": "S",
}
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}
_EXAMPLES = 'Write one such as "0.00", "#,##0" or "dd/mm/yyyy", with other letters after a backslash.'


class _Piece(NamedTuple):
    kind: str
    text: str


def _refusal(text: str) -> BadFormat:
    end = f"in the format of TEXT is not understood. {_EXAMPLES}"
    return BadFormat(f"Something {end}", detail=f"{quoted(text)} {end}")


def _pieces(format: str) -> list[_Piece]:
    pieces = []
    for found in _PIECE.finditer(format):
        kind = found.lastgroup or ""
        if kind == "unknown" and found[0] not in "TZ":
            raise _refusal(found[0])
        literals = {"quoted": found[0][1:-1], "escaped": found[0][1:], "gap": " ", "colour": "", "unknown": found[0]}
        pieces.append(_Piece("literal", literals[kind]) if kind in literals else _Piece(kind, found[0]))
    return pieces


class _Digits:
    """One section of a format for numbers. It may be spelt with a decimal comma, as in #.##0,00."""

    def __init__(self, pieces: list[_Piece]) -> None:
        shape = "".join(text if kind in ("digit", "sign") else "x" for kind, text in pieces)
        self._scale = 2 * shape.count("%")
        self._mark, self._gap = ".", ""
        if re.search(r"[0#?]/[0#?\d]", shape):
            raise _refusal("/")
        if re.search(r"(?<![0#?,.])0,0{3}(?![0#?,.])", shape):
            raise BadFormat('The format "0,000" could mean two things. Write "#,##0" or "#.##0,000".')
        if re.search(r"[0#?],[0#?]{1,2}(?![0#?,.])|#[. ]##0,|#\.##0(?![0#?])|0,0{4}", shape):
            self._mark = ","
        point = shape.find(self._mark) if re.search(rf"[{self._mark}][0#?]|[0#?][{self._mark}]", shape) else -1
        self._whole, self._fraction = (pieces[:point], pieces[point + 1 :]) if point >= 0 else (pieces, [])
        self._has_point = point >= 0
        gaps = "[.]" if self._mark == "," else ","
        grouping = rf"(?<=[0#?])(?:{gaps}(?=[0#?])|(?<=#)[ '](?=##[0#]))"
        if found := list(re.finditer(grouping, shape[: len(self._whole)])):
            self._gap, places = found[0][0], {each.start() for each in found}
            self._whole = [piece for at, piece in enumerate(self._whole) if at not in places]
        if re.search(r"[0#?],(?![0#?])", shape):  # Excel would divide by a thousand
            raise _refusal(",")
        self._places = sum(kind == "digit" for kind, _ in self._fraction)
        self._unit = Decimal(1).scaleb(-self._places)
        # Python itself can write the usual formats, several times as quickly.
        self._is_usual = bool(re.fullmatch(r"(#[,. ']#)?#*0([.,]0+)?", shape)) and self._has_point == bool(self._places)
        self._marks = str.maketrans({",": self._gap, ".": self._mark})

    def write(self, number: Number, *, signed: bool) -> str:
        size = ROUNDING.quantize(WORKING.scaleb(WORKING.abs(number), self._scale), self._unit)
        sign = "-" if signed and number < 0 and size else ""
        if self._is_usual:
            return sign + f"{size:,f}".translate(self._marks)
        whole, _, fraction = f"{size:f}".partition(".")
        point = self._mark if self._has_point else ""
        return sign + self._write_whole(whole.lstrip("0")) + point + self._write_fraction(fraction.rstrip("0"))

    def _write_whole(self, digits: str) -> str:
        slots = [text for kind, text in self._whole if kind == "digit"]
        if "0" in slots:
            digits = digits.zfill(len(slots) - slots.index("0"))
        units = [
            digit + (self._gap if (left := len(digits) - at - 1) and not left % 3 else "")
            for at, digit in enumerate(digits)
        ]
        parts, open_slots = [], len(slots)
        for kind, text in reversed(self._whole):
            if kind == "digit":
                open_slots -= 1
                taken = units[-1:] if open_slots else units[:]  # the first takes all that are left
                del units[len(units) - len(taken) :]
                text = "".join(taken) or " " * (text == "?")
            parts.append(text)
        return "".join(reversed(parts)) + ("".join(units) if self._has_point else "")

    def _write_fraction(self, digits: str) -> str:
        following = iter(digits)
        fillers = {"0": "0", "#": "", "?": " "}
        return "".join(next(following, fillers[text]) if kind == "digit" else text for kind, text in self._fraction)


class NumberFormat:
    """Up to three sections: for numbers above zero, for those below it, and for zero."""

    def __init__(self, pieces: list[_Piece]) -> None:
        sections: list[list[_Piece]] = [[]]
        for piece in pieces:
            if piece == ("sign", ";"):
                sections.append([])
            else:
                sections[-1].append(piece)
        if sections[3:]:
            raise _refusal(";")
        self._sections = list(map(_Digits, sections))

    def write(self, value: Any) -> str:
        if type(value) not in NUMBERS and type(value := values.reading(value)) in (str, bool):
            return values.text(value)
        number = SETTLED.plus(values.number(value))
        wanted = 1 if number < 0 else 0 if number else 2
        section = wanted if wanted < len(self._sections) else 0
        return self._sections[section].write(number, signed=not section)


@dataclass(frozen=True, slots=True)
class DateFormat:
    strftime: str
    has_date: bool

    def write(self, value: Any) -> str:
        if is_empty(value):
            return ""
        if not self.has_date and type(value := values.reading(value)) in NUMBERS:
            value = datetime(2000, 1, 1) + timedelta(seconds=_seconds(value) % DAY_SECONDS)
        time: date = value if type(value) in TIMES else values.moment(value)
        return time_format(self.strftime).write(time)


@dataclass(frozen=True, slots=True)
class ElapsedFormat:
    """As in [h]:mm, where the hours go on past 24."""

    pieces: list[_Piece]

    def write(self, value: Any) -> str:
        seconds, parts = _seconds(values.number(value)), []
        for kind, text in self.pieces:
            if kind in ("time", "elapsed"):
                letters = text.strip("[]").lower()
                count = seconds // _UNIT_SECONDS[letters[0]]
                text = str(count if kind == "elapsed" else count % 60).zfill(len(letters))
            parts.append(text)
        return "".join(parts)


class PlainFormat:
    def write(self, value: Any) -> str:
        return values.text(value)


def _seconds(days: Number) -> int:
    if SETTLED.plus(days) < 0:
        raise ErrorValue("A time of day can't be negative.")
    return int(rounded(SETTLED.multiply(days, DAY_SECONDS)))


def _date_format(pieces: list[_Piece]) -> DateFormat:
    """An m is minutes after hours or before seconds, and elsewhere the month."""
    letters = [text.lower() for kind, text in pieces if kind == "time"]
    has_half = any(kind == "half" for kind, _ in pieces)
    codes = []
    for before, text, after in zip([" ", *letters], letters, [*letters[1:], " "], strict=False):
        if not (code := _TIME_CODES.get(text)):
            raise _refusal(text)
        if code[-1] == "m" and (before[0] == "h" or after[0] == "s"):
            code = code.upper()
        codes.append(code.replace("H", "I") if has_half else code)
    following = iter(codes)
    strftime = "".join(
        f"%{next(following)}" if kind == "time" else "%p" if kind == "half" else text.replace("%", "%%")
        for kind, text in pieces
    )
    time_format(strftime)
    return DateFormat(strftime, any(code[-1] not in "HIMS" for code in codes))


@lru_cache(maxsize=256)
def text_format(format: str) -> NumberFormat | DateFormat | ElapsedFormat | PlainFormat:
    if len(format) > MAX_LENGTH:
        raise BadFormat(f"The format of TEXT can be at most {MAX_LENGTH} characters long.")
    if format.lower() in ("@", "general"):
        return PlainFormat()
    pieces = _pieces(format)
    kinds = {kind for kind, _ in pieces}
    if kinds.isdisjoint({"time", "elapsed", "half"}):
        return NumberFormat(pieces)
    for kind, text in pieces:
        is_date_part = kind == "half" or (kind == "time" and (text[0] in "yYdD" or text[2:]))
        if kind == "digit" or (kind, text) == ("sign", ";") or ("elapsed" in kinds and is_date_part):
            raise _refusal(text)
    return ElapsedFormat(pieces) if "elapsed" in kinds else _date_format(pieces)
