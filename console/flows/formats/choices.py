"""The fields with which a step says how its files are spelt."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from console.flows.fields import FieldName, Kind, setting
from console.flows.formats import FormatName
from console.flows.formats.labels import FORMATS
from console.flows.formats.tables.header import MAX_COLUMNS

LINE_ENDINGS = {"crlf": "\r\n", "lf": "\n"}

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "pipe": "|", "space": " "}


def _delimiter(text: str) -> str:
    text = _DELIMITERS.get(text.strip().lower(), text)
    if len(text) > 1 or text in ('"', "\r", "\n", "\x00"):
        raise ValueError("Give one character, such as ; or |, or the word tab.")
    return text


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("There is no such encoding. Use one such as UTF-8, Windows-1252 or UTF-16.") from None
    return name


def _line_ending(given: Any) -> Any:
    names = {spelling: name for name, ending in LINE_ENDINGS.items() for spelling in (ending, repr(ending)[1:-1])}
    return names.get(given, given.lower()) if isinstance(given, str) else given


def _names(given: Any) -> Any:
    """They may be typed as one text, with commas between them."""
    items = given.split(",") if isinstance(given, str) else given
    if not isinstance(items, list):
        return given
    return [str(item).strip() if type(item) in (str, int) else item for item in items]


Names = Annotated[list[FieldName], BeforeValidator(_names), Field(max_length=MAX_COLUMNS)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
LineEnding = Annotated[Literal["crlf", "lf"] | None, BeforeValidator(_line_ending)]
Encoding = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=40),
    AfterValidator(_encoding),
    setting(Kind.TEXT, "Encoding", "Such as UTF-8, Windows-1252 or UTF-16.", advanced=True),
]
ChosenFormat = Annotated[
    FormatName | None,
    setting(
        Kind.CHOICE,
        "Format",
        "Needed only if the end of the name doesn't tell.",
        advanced=True,
        labels={"": "As the name says", **FORMATS},
    ),
]
