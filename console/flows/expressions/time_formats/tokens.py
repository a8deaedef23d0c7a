"""Takes a time's format apart. It may be in strftime's codes, or in the letters of Excel, Java or Oracle."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from console.common.wording import quoted
from console.flows.errors import StepError
from console.flows.expressions.time_formats.codes import CODES

EXAMPLES = 'Write one such as "DD/MM/YYYY HH:mm" or "%d/%m/%Y %H:%M".'
QUOTE_IT = "Put other text between quotation marks: DD MMM 'at' HH:mm."


class BadFormat(StepError):
    """No record is to blame, so none is set aside for it."""


class FormatToken(NamedTuple):
    text: str  # as it was typed, without any quotation marks
    code: str = ""  # a key of CODES; none for text that stays as it is
    unquoted: bool = False  # a word that can only be text, but is not marked as text


# A code with ? depends on its neighbours.
_LETTERS = {
    letters: code
    for code, spellings in {
        "Y": "YYYY yyyy uuuu RRRR rrrr",
        "y": "YY yy uu RR rr",
        "G": "IYYY",
        "V": "IW",
        "B": "MMMM mmmm Month",
        "^B": "MONTH",
        "#B": "month",
        "b": "MMM mmm Mon",
        "^b": "MON",
        "#b": "mon",
        "m?": "MM mm",
        "-m?": "M m",
        "d": "DD dd",
        "-d": "D d",
        "a?": "DDD",
        "A?": "DDDD",
        "a": "ddd EEE EE E Dy",
        "^a": "DY",
        "#a": "dy",
        "A": "dddd EEEE Day",
        "^A": "DAY",
        "#A": "day",
        "H": "HH24 hh24",
        "I": "HH12 hh12",
        "H?": "HH hh",
        "-H?": "H h",
        "M": "MI mi nn",
        "S?": "SS",
        "S": "ss",
        "-S": "s",
        "f": "FF ff",
        "p": "AM/PM AM PM A a aa tt",
        "P": "am/pm am pm",
        "1p": "A/P",
        "1P": "a/p",
        ".p": "A.M. P.M.",
        ".P": "a.m. p.m.",
        ":z": "TZH:TZM tzh:tzm xxx",
        "z": "TZHTZM tzhtzm xx ZZ ZZZ",
        "Z": "z TZD",
        "1z": "X",
        "2z": "XX",
        "3z": "XXX ZZZZZ",
        "": "T Z UTC GMT",
    }.items()
    for letters in spellings.split()
} | {
    letters: f"{digits}f"
    for digits in range(1, 10)
    for letters in (f"FF{digits}", f"ff{digits}", "S" * digits, "f" * digits)
    if letters not in ("SS", "ff")
}
_LETTER = "[A-Za-zÀ-ÖØ-öø-ž\u0370-\u052f]"  # of the alphabets that Excel's local letters come from
_TOKEN = re.compile("|".join(map(re.escape, sorted(_LETTERS, key=len, reverse=True))))
_WITH_SIGNS = "|".join(re.escape(letters) for letters in _LETTERS if not letters.isalpha())
_PIECE = re.compile(
    rf"""'(?P<quoted>(?:[^']|'')*)'|"(?P<doubly>[^"]*)"|\\(?P<escaped>.)"""
    rf"|(?P<zeros>(?<=[sS][.,])0{{1,9}}(?!\d))|(?P<excel>\[[^\]]{{0,2}}\]|\[\$|;@)"
    rf"|(?P<word>(?:{_WITH_SIGNS}|{_LETTER})+)|.",
    re.DOTALL,
)
_PLAIN_WORD = re.compile(r"(?!.*(?:YY|yy|MM|mm|DD|dd|HH|hh|ss)|TZ|(?i:fm)|(.)\1*$)(?:\D{3,}|at|of|on|to|de)")


def parts_of(format: str) -> list[FormatToken]:
    parts = list(_strftime(format)) if "%" in format else _settled(list(_letters(format)))
    if not any(part.code for part in parts):
        raise BadFormat(f"That is not a format for times. {EXAMPLES}")
    return parts


def unknown(text: str) -> BadFormat:
    end = f"in a time's format is not understood. {EXAMPLES} {QUOTE_IT}"
    return BadFormat(f"Something {end}", detail=f"{quoted(text)} {end}")


def _strftime(format: str) -> Iterator[FormatToken]:
    for piece in re.findall(r"%[-:^\d]?.?|[^%]+", format, re.DOTALL):
        if piece == "%%":
            yield FormatToken("%")
        elif piece[0] != "%":
            if letters := re.search(r"(?<![a-zA-Z])(?:YY|yy|MM|mm|DD|dd|HH|hh|SS|ss)+(?![a-zA-Z])", piece):
                raise unknown(letters[0])
            yield FormatToken(piece)
        elif piece[1:] in CODES:
            yield FormatToken(piece, piece[1:])
        else:
            raise unknown(piece)


def _letters(format: str) -> Iterator[FormatToken]:
    for piece in _PIECE.finditer(format):
        match piece.lastgroup:
            case "quoted":
                yield FormatToken(piece["quoted"].replace("''", "'") or "'")
            case "zeros":
                yield FormatToken(piece[0], f"{len(piece[0])}f")
            case "excel":
                raise unknown(piece[0])
            case "word":
                yield from _word(piece[0])
            case group:
                yield FormatToken(piece[group or 0])


def _word(word: str) -> list[FormatToken]:
    """Codes may touch, as in YYYYMMDD, but neither a word such as “days” nor a slip such as YYYYY passes for codes."""
    tokens: list[str] = _TOKEN.findall(word)
    coded = [token for token in tokens if _LETTERS[token]]
    single = [token for token in coded if len(token) == 1]
    if (
        "".join(tokens) == word
        and len(single) < 2
        and all(one[0].lower() != other[0].lower() for one, other in pairwise(coded))
        and not (single and len(coded) > 1 and _PLAIN_WORD.fullmatch(word))
    ):
        return [FormatToken(token, _LETTERS[token]) for token in tokens]
    if _PLAIN_WORD.fullmatch(word):
        return [FormatToken(word, unquoted=True)]
    raise unknown(word)


def _settled(parts: list[FormatToken]) -> list[FormatToken]:
    """Decides what the letters mean that differ from one program to another."""
    places = [at for at, part in enumerate(parts) if part.code]
    codes = [parts[at].code for at in places]
    has_half = any(code[-1] in "pP" for code in codes)
    before = ""
    for at, code, after in zip(places, codes, [*codes[1:], ""], strict=False):
        text = parts[at].text
        if code in ("m?", "-m?"):
            # As in Excel, it is minutes after hours or before seconds.
            follows_hour = before[-1:] in ("H", "I") and not (text.isupper() and parts[at - 1].text == " " and after)
            code = code[:-2] + ("M" if follows_hour or after in ("S", "-S", "S?") else "m")
        elif code in ("H?", "-H?"):
            code = code[:-2] + ("I" if has_half else "H")
        elif code == "S?":
            code = "2f" if before in ("S", "-S") else "S"
        elif code in ("a?", "A?"):
            code = _three_days(text, codes)
        elif (code[-1] == "f" and before not in ("S", "-S")) or (
            code[-1] in "pP" and not {"H?", "-H?", "I"}.intersection(codes)
        ):
            raise unknown(text)
        parts[at], before = FormatToken(text, code), code
    return parts


def _three_days(text: str, codes: list[str]) -> str:
    """DDD is the day's name in Excel, and the day of the year in Java and Oracle."""
    if {"d", "-d"}.intersection(codes):
        return "a" if text == "DDD" else "A"
    if text == "DDD" and {"Y", "y"}.intersection(codes) and not any(code.strip("-^#?") in "mbB" for code in codes):
        return "j"
    if text == "DDDD" and len(codes) == 1:
        return "A"
    raise unknown(text)
