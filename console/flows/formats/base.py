"""What all formats share: their options, their faults, and turning bytes into text and back."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Literal

from console.flows.errors import StepError

BLOCK = 1 << 18
LONGEST_CELL = 1_000_000
LONGEST_RECORD = 50_000_000
DEEPEST = 100  # lists, objects or elements within each other


@dataclass(frozen=True, slots=True)
class Reading:
    delimiter: str = ""  # empty: found from the file
    encoding: str = "utf-8"
    sheet: str = ""
    header_row: int | None = None
    total_row: Literal["skip", "keep"] | None = None
    records: str = ""  # JSON: the dotted path to the list. XML: the name of the records' element.
    tell: Callable[[str], None] = lambda note: None  # hears of what was passed over


@dataclass(frozen=True, slots=True)
class Writing:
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
        message = f"“{file}”{f', line {self.line}' if self.line else ''}: {self.cause}"
        shown = self.quote if len(self.quote) <= 200 else f"{self.quote[:200]}…"
        return StepError(message, detail=f"{message} It reads: {shown}" if shown else "")


def blocks(file: IO[bytes], encoding: str) -> Iterator[str]:
    """The file's text from its start, a piece at a time, without a byte order mark."""
    file.seek(0)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=False)
    line, mark = 1, "\ufeff"
    try:
        while True:
            data = file.read(BLOCK)
            text = decoder.decode(data, final=not data).removeprefix(mark)
            if "\x00" in text:
                cause = "This line holds a null character. If the file is UTF-16 text, set the step's encoding to that."
                raise Unreadable(cause, line + text.count("\n", 0, text.index("\x00")))
            yield text
            if not data:
                return
            line, mark = line + text.count("\n"), ""
    except UnicodeError as error:
        line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise Unreadable(
            f"This is not {encoding.upper()} text. Save the file as UTF-8, or set the step's encoding to the file's, "
            "such as Windows-1252 or UTF-16, under More options.",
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
