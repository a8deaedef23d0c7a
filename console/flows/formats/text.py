"""What text formats share: encodings, line endings, and reading a file's text in blocks or lines."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from console.common import half_characters
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.formats.base import BLOCK, MAX_RECORD_SIZE, ReadOptions, Unreadable, WriteOptions

LINE_ENDINGS = {"crlf": "\r\n", "lf": "\n"}
LINE_BREAK = re.compile(r"\r\n?|\n")


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("There is no such encoding. Use one such as UTF-8, Windows-1252 or UTF-16.") from None
    return name


def _line_ending(given: Any) -> Any:
    names = {spelling: name for name, ending in LINE_ENDINGS.items() for spelling in (ending, repr(ending)[1:-1])}
    return names.get(given, given.lower()) if isinstance(given, str) else given


LineEnding = Annotated[Literal["crlf", "lf"] | None, BeforeValidator(_line_ending)]
Encoding = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=40),
    AfterValidator(_encoding),
    setting(
        Kind.TEXT,
        "Encoding",
        "Such as UTF-8, Windows-1252 or UTF-16.",
        advanced=True,
        labels={name: name for name in ("UTF-8", "Windows-1252", "ISO-8859-1", "UTF-16")},
    ),
]


class TextReadOptions(ReadOptions):
    encoding: Encoding = "UTF-8"


class NestedReadOptions(TextReadOptions):
    records: str = setting(
        Kind.TEXT,
        "Records",
        "For JSON, the field that holds the list, such as data.items. For XML, a record's element, whose attributes "
        "are then plain fields.",
        default="",
        advanced=True,
    )

    @property
    def path(self) -> str:
        return self.records.strip()


class TextWriteOptions(WriteOptions):
    usual_ending: ClassVar[str] = "lf"

    encoding: Encoding = "UTF-8"
    line_ending: LineEnding = setting(
        Kind.CHOICE,
        "Line ending",
        "If not chosen, CRLF for CSV and fixed width, and LF for the others.",
        default=None,
        advanced=True,
        labels={"": "As usual for the format", "crlf": "CRLF (Windows)", "lf": "LF"},
    )

    @property
    def newline(self) -> str:
        return LINE_ENDINGS[self.line_ending or self.usual_ending]


def marked_encoding(file: IO[bytes]) -> str | None:
    """The encoding that the file's byte order mark names, if it has one."""
    file.seek(0)
    found = json.detect_encoding(file.read(4))
    file.seek(0)
    return found if found in ("utf-8-sig", "utf-16", "utf-32") else None  # any other answer is a guess


def blocks(file: IO[bytes], encoding: str) -> Iterator[str]:
    """The file's text from its start, a piece at a time. A byte order mark overrules the encoding, and is dropped."""
    encoding = marked_encoding(file) or encoding
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=False)
    line = 1
    try:
        while True:
            data = file.read(BLOCK)
            text = decoder.decode(data, final=not data)
            if "\x00" in text:
                cause = (
                    "This line holds a null character. If the file is UTF-16 text, set the step's encoding to UTF-16LE."
                )
                raise Unreadable(cause, line + text.count("\n", 0, text.index("\x00")))
            yield text
            if not data:
                return
            line += text.count("\n")
    except UnicodeError as error:
        line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise Unreadable(
            f"This is not {encoding.upper().removesuffix('-SIG')} text. Save the file as UTF-8, or set the step's "
            "encoding to the file's, such as Windows-1252, under More options.",
            line,
        ) from None


def encoded(texts: Iterable[str], encoding: str) -> Iterator[bytes]:
    encoder = codecs.getincrementalencoder(encoding)()
    try:
        yield from map(encoder.encode, texts)
    except UnicodeEncodeError as error:
        if half_characters.is_cause_of(error):  # which no other encoding would mend
            raise
        message = f"A record holds a character that {encoding.upper()} does not have. Choose UTF-8 as the encoding."
        near = error.object[max(0, error.start - 30) : error.end + 30]
        raise StepError(message, detail=f"{message} It is {error.object[error.start]!a}, in {near!r}.") from None
    yield encoder.encode("", final=True)


class Lines:
    """A text's lines, many at a time."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = pieces
        self.unended_line = 0  # the number of the last line, if no line break follows it

    def __iter__(self) -> Iterator[list[str]]:
        unfinished: list[str] = []
        count = 1
        for piece in self._pieces:
            end = max(piece.rfind("\n"), piece.rfind("\r")) + 1
            if end:
                lines = _split("".join([*unfinished, piece[:end]]))
                unfinished, count = [], count + len(lines)
                yield lines
            unfinished.append(piece[end:])
            if sum(map(len, unfinished)) > MAX_RECORD_SIZE:
                raise Unreadable(f"This line is over {MAX_RECORD_SIZE // 10**6} MB long.", count)
        if last := "".join(unfinished).removesuffix("\x1a"):  # with which DOS ended a file
            self.unended_line = count
            yield [last]


def _split(text: str) -> list[str]:
    """`splitlines` is the quicker, but also breaks at characters that end no line."""
    lines = text.splitlines(keepends=True)
    return lines if len(lines) == text.count("\n") else io.StringIO(text, newline="").readlines()
