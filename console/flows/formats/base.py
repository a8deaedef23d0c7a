"""What all formats share: their options, their faults, and turning bytes into text and back."""

import codecs
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Literal, NoReturn

from console.flows.errors import StepError
from console.flows.formats.tables.marks import column_letters
from console.flows.formats.xml_lists import Lists
from console.flows.records.values import Record

BLOCK = 1 << 18
LONGEST_CELL = 1_000_000
LONGEST_RECORD = 50_000_000
DEEPEST = 100  # lists, objects or elements within each other


def _fail(record: Record, fault: "Unreadable") -> NoReturn:
    raise fault


@dataclass(frozen=True, slots=True)
class ReadOptions:
    delimiter: str = ""  # empty: found from the file
    encoding: str = "utf-8"
    sheet: str = ""
    header_row: int | None = None
    columns: Sequence[str] = ()
    total_row: Literal["skip", "keep"] | None = None
    notes: Literal["skip", "keep"] | None = None
    quotes: Literal["enclose", "text"] | None = None
    merged_cells: Literal["repeat", "first"] | None = None
    error_cells: Literal["bad", "empty"] = "bad"
    records: str = ""  # JSON: the dotted path to the list. XML: the name of the records' element.
    lists: Lists = field(default_factory=Lists)
    tell: Callable[[str], None] = lambda note: None  # hears of what was passed over
    reject: Callable[[Record, "Unreadable"], None] = _fail  # is given each bad record


@dataclass(frozen=True, slots=True)
class WriteOptions:
    delimiter: str = ","
    encoding: str = "utf-8"
    line_ending: str = ""  # empty: the format's own
    header: bool = True
    raw: bool = False
    sheet: str = "Records"


class Unreadable(Exception):
    """A fault in a file. `cause` quotes nothing from the file; `quote` does."""

    def __init__(self, cause: str, line: int | None = None, *, quote: object = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.quote = str(quote)

    def naming(self, file: str) -> StepError:
        return self.error().within(f"“{file}”{f', line {self.line}' if self.line else ''}")

    def error(self) -> StepError:
        shown = self.quote if len(self.quote) <= 200 else f"{self.quote[:200]}…"
        return StepError(self.cause, detail=f"{self.cause} It reads: {shown}" if shown else "")


def without_result(column: int, line: int) -> Unreadable:
    cause = f"The formula in column {column_letters(column)} has no result yet. Open the workbook and save it."
    return Unreadable(cause, line)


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
        message = f"A record holds a character that {encoding.upper()} does not have. Choose UTF-8 as the encoding."
        near = error.object[max(0, error.start - 30) : error.end + 30]
        raise StepError(message, detail=f"{message} It is {error.object[error.start]!a}, in {near!r}.") from None
    yield encoder.encode("", final=True)
