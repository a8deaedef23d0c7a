"""CSV. Every cell is read as text, exactly as it stands."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import accumulate, chain, islice, pairwise
from types import NoneType
from typing import IO, Annotated, Any, ClassVar, Literal

import msgspec
from pydantic import AfterValidator

from console.common import exactjson
from console.flows.context import Context
from console.flows.fields import Kind, setting
from console.flows.formats.base import MAX_CELL_LENGTH, Format, Unreadable
from console.flows.formats.framing import FramedReadOptions, FramedWriteOptions, unframed
from console.flows.formats.tables.body import LOOK_AHEAD
from console.flows.formats.tables.cells import FIGURES, AnnotatedRow, CellKind, cell_kind, filled
from console.flows.formats.tables.header import count_titles
from console.flows.formats.tables.options import TableReadOptions, TableWriteOptions
from console.flows.formats.tables.reader import Rows, records_of
from console.flows.formats.text import LINE_BREAK, Lines, blocks, encoded
from console.flows.records.batches import Batch, Column
from console.flows.records.portions import BatchFiller, portions
from console.flows.records.store import Records
from console.flows.records.values import as_text, types_in
from console.flows.templates import Piece

# In a tie the earlier wins: a comma is the likeliest to be part of a name or a number.
DELIMITERS = "\t;|,"
USUAL_DELIMITERS = {",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Vertical bar"}
QUOTES = {"": "Fail if in doubt", "enclose": "They enclose values", "text": "They are text"}

_NAMED = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "pipe": "|", "space": " "}
_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_OTHER_TEXT = re.compile(r"\s*(?:<\?xml|<!doctype|<html|-----BEGIN PGP)", re.IGNORECASE)
_AS_TEXT = "If the file's quotation marks are part of its values, set quotation marks to Text, under More options."

_FORMULA = re.compile(r"[\t\r]|\s*[=@+-]")
_NUMBER_OR_PHONE = re.compile(r"\s*[+-][\d\s.,'()/-]*(?:(?<=\d)[eE][+-]?\d+|%|(?:x|ext\.?) ?\d+)?")
_MAY_HOLD_FORMULA = re.compile(r"\x00[\s=@+-]")

csv.field_size_limit(MAX_CELL_LENGTH)


def _delimiter(text: str) -> str:
    text = _NAMED.get(text.strip().lower(), text)
    if len(text) > 1 or text in ('"', "\r", "\n", "\x00"):
        raise ValueError("Give one character, such as ; or |, or the word tab.")
    return text


Delimiter = Annotated[str, AfterValidator(_delimiter)]


class CsvReadOptions(FramedReadOptions, TableReadOptions):
    delimiter: Delimiter = setting(
        Kind.TEXT,
        "Delimiter",
        "For CSV. If empty, a comma, semicolon, tab or bar is found.",
        default="",
        advanced=True,
        labels={"": "Find it", **USUAL_DELIMITERS},
    )
    quotes: Literal["enclose", "text"] | None = setting(
        Kind.CHOICE,
        "Quotation marks",
        "For CSV. They enclose values, unless they are text like any other, as in a size in inches.",
        labels=QUOTES,
        default=None,
        advanced=True,
    )
    delimiters: set[str] = set()  # those of the step's files so far

    def finish(self, records: Records, context: Context) -> Records:
        records.has_semicolons = ";" in self.delimiters
        return super().finish(records, context)


class CsvWriteOptions(FramedWriteOptions, TableWriteOptions):
    usual_ending: ClassVar = "crlf"
    prominent: ClassVar = ("delimiter",)

    delimiter: Delimiter = setting(
        Kind.TEXT,
        "Delimiter",
        "For CSV: what separates the values. A comma, if empty.",
        default="",
        advanced=True,
        labels={"": "The usual one", **USUAL_DELIMITERS},
    )
    raw: bool = setting(
        Kind.BOOLEAN,
        "Leave formulas as they are",
        "For CSV that no spreadsheet will open. Otherwise text such as =1+1 gets an apostrophe before it.",
        default=False,
        advanced=True,
    )

    @property
    def separator(self) -> str:
        return self.delimiter or ("\t" if self.file_name.lower().endswith(".tsv") else ",")

    def line_of(self, pieces: Sequence[Piece]) -> str:
        """An inserted value stays within its cell. One that is the whole line is left as it is."""
        if len(pieces) == 1:
            return str(pieces[0].value)
        cells: list[list[Piece]] = [[]]
        is_quoted = False
        for text, inserted in pieces:
            if inserted:
                cells[-1].append(Piece(text.replace('"', '""') if is_quoted else text, not is_quoted))
                continue
            for character in text:
                is_quoted ^= character == '"'
                if character == self.separator and not is_quoted:
                    cells.append([])
                else:
                    cells[-1].append(Piece(character, False))
        return self.separator.join(map(self._cell_of, cells))

    def _cell_of(self, pieces: Sequence[Piece]) -> str:
        text = "".join(piece.value for piece in pieces)
        return _text([[text]], self).rstrip("\r\n") if text and any(piece.inserted for piece in pieces) else text


def read(file: IO[bytes], options: CsvReadOptions) -> Iterator[Batch]:
    text = Lines(blocks(file, options.encoding))
    lines = chain.from_iterable(unframed(text, options))
    top = list(islice(lines, (options.header_row or 1) + options.skip_first + 3 * LOOK_AHEAD))
    if _OTHER_TEXT.match("".join(top[:3])):
        raise Unreadable("This is a web page, XML or an encrypted message, not CSV.", 1, quote=top[0].strip())
    delimiter = options.delimiter
    if top and (hint := _HINT.fullmatch(top[0])):  # a first line that tells Excel the delimiter
        delimiter, top[0] = delimiter or hint[1], "\n"
    start = top[(options.header_row or 1) - 1 :]
    possible = delimiter or [each for each in DELIMITERS if each == "," or any(each in line for line in start)]
    samples = {each: _sample(start, each, options) for each in possible}
    delimiter = max(samples, key=lambda each: _fit(samples[each], each, options))
    sample = samples[delimiter]
    options.delimiters.add(delimiter)
    reader = _reader(chain(top, lines), delimiter, options, skipinitialspace=_is_spaced(sample), strict=True)
    width = 0 if options.quotes else len(options.columns) or _width(sample, options)
    return records_of(_rows(reader, text, width), options, partial(read, file), empty="")


def _reader(lines: Iterable[str], delimiter: str, options: CsvReadOptions, **dialect: Any) -> Any:
    quoting = csv.QUOTE_NONE if options.quotes == "text" else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, **dialect)  # type: ignore[arg-type]


def _sample(lines: Sequence[str], delimiter: str, options: CsvReadOptions) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # reading the file itself reports it
        rows.extend(islice(filter(filled, _reader(lines, delimiter, options)), LOOK_AHEAD))
    return rows


def _width(rows: Sequence[list[str]], options: CsvReadOptions) -> int:
    return len(rows[0 if options.header_row else count_titles(rows)]) if rows else 0


def _fit(rows: Sequence[list[str]], delimiter: str, options: CsvReadOptions) -> tuple[bool, float, int]:
    width = _width(rows, options)
    is_as_named = width == len(options.columns)
    if width < 2:
        return is_as_named, 0, delimiter == ","
    return is_as_named, sum(len(row) == width for row in rows) / len(rows), width


def _is_spaced(rows: Sequence[list[str]]) -> bool:
    """Whether a space follows each delimiter in the header, as in a file that was typed."""
    header = next((row for row in rows if len(row) > 1), [])
    return bool(header) and all(cell.startswith(" ") for cell in header[1:])


def _rows(reader: Any, text: Lines, width: int) -> Iterator[Rows]:
    """Batches of rows with their lines. If `width` is given, it also checks for stray quotation marks."""
    marks: list[tuple[int, int]] = []  # as each read begins: how many rows the batch has, and the next line

    def read_some(count: int) -> Iterator[list[str]]:
        marks.append((len(rows), reader.line_num + 1))
        return islice(reader, count)

    filler = BatchFiller(read_some)
    while True:
        first = reader.line_num + 1
        rows: list[list[str]] = []
        marks.clear()
        try:
            filler.fill(rows)
        except csv.Error as error:
            raise Unreadable(_cause(error), _starts(rows, first)[-1]) from None
        if not rows:
            return
        if reader.line_num == text.unended_line:
            rows[-1] = last = AnnotatedRow(rows[-1])
            last.unended = True
        if reader.line_num + 1 == first + len(rows):
            yield rows, range(first, first + len(rows))
            continue
        lines: list[int] = []
        for (start, line), (stop, next_line) in pairwise([*marks, (len(rows), reader.line_num + 1)]):
            if next_line - line == stop - start:
                lines += range(line, next_line)
                continue
            starts = _starts(rows[start:stop], line)
            if width > 1:
                _check_quotes(rows[start:stop], starts, reader.dialect, width)
            lines += starts[:-1]
        yield rows, lines


def _check_quotes(rows: Sequence[list[str]], starts: Sequence[int], dialect: Any, width: int) -> None:
    """`"A grade` and, a line later, `pipe 12"` make one valid cell, whose lines each have a row's delimiters."""
    delimiter = dialect.delimiter
    is_prose = delimiter in ",;" and not dialect.skipinitialspace  # in which a space follows it
    bare = re.compile(re.escape(delimiter) + "(?! )" * is_prose)
    if not bare.search("\0".join(chain.from_iterable(rows))):
        return
    for row, (line, next_line) in zip(rows, pairwise(starts), strict=True):
        if next_line == line + 1:
            continue
        parts: list[list[str]] = [[]]  # the cells of each line, if the marks were text
        for first, *others in map(LINE_BREAK.split, row):
            parts[-1] += bare.split(first) if others else [first]
            parts += map(bare.split, others)
        counts = list(map(len, parts))
        # A mark within the cell was doubled, and so written by a program that knows how to quote.
        is_deliberate = any('"' in cell and LINE_BREAK.search(cell) for cell in row)
        are_whole = counts[0] == counts[-1] == width and counts.count(width) * 2 > len(counts)
        if are_whole and not is_deliberate and not (is_prose and _differ(row, parts[0], parts[-1])):
            cause = f"A quotation mark joins this line to line {next_line - 1}, though each looks like a whole row."
            raise Unreadable(f"{cause} {_AS_TEXT} If this is one row, set them to Enclose.", line)


def _differ(row: Sequence[str], first: Sequence[str], last: Sequence[str]) -> bool:
    """`1,"9 Elm St` and `Reno,NV"` are no two records, since the second has a word where the first has its number."""
    quoted = next(at for at, cell in enumerate(row) if LINE_BREAK.search(cell))
    return (
        quoted > 0 and cell_kind(first[0]) in FIGURES and last[0].strip() != "" and cell_kind(last[0]) is CellKind.WORDS
    )


def _starts(rows: Sequence[Sequence[str]], first: int) -> list[int]:
    """The line on which each row starts, and then the one after."""
    texts = map(",".join, rows)
    heights = (1 + (len(LINE_BREAK.findall(text)) if "\r" in text else text.count("\n")) for text in texts)
    return list(accumulate(heights, initial=first))


def _cause(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"A cell holds over {MAX_CELL_LENGTH:,} characters, or a quotation mark is never closed. {_AS_TEXT}"
    if "end of data" in str(error):
        return f"A quotation mark is opened in this row and never closed. {_AS_TEXT}"
    return f"A quotation mark in this row is never closed, or text follows it. {_AS_TEXT}"


def write(batches: Iterable[Batch], fields: Sequence[str], options: CsvWriteOptions) -> Iterator[bytes]:
    header: list[list[Column]] = [[[name] for name in fields]] if options.header and fields else []
    tables = chain(header, ([batch.column(name) for name in fields] for batch in batches))
    texts = (_text(table, options) for table in tables)
    return encoded(chain([options.opening], texts, [options.closing]), options.encoding)


def write_rows(rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """For a page that streams an export. The rows are equally long, and the first is the header."""
    return write_columns(zip(*some, strict=True) for some in portions(rows))


def write_columns(chunks: Iterable[Iterable[Column]]) -> Iterator[bytes]:
    """The same, from some rows at a time that come column by column."""
    options = CsvWriteOptions()
    return encoded((_text(columns, options) for columns in chunks), options.encoding)


def _text(columns: Iterable[Column], options: CsvWriteOptions) -> str:
    """Python's writer looks at every character twice. Most columns need no quotes, which one search shows."""
    ending = "\n" if options.line_ending == "lf" else "\r\n"
    cells = [_cells(column, options) for column in columns]
    if len(cells) == 1:  # an empty line would be no row
        cells = [[cell or '""' for cell in cells[0]]]
    return ending.join([*map(options.separator.join, zip(*cells, strict=True)), ""])


def _cells(column: Column, options: CsvWriteOptions) -> Column:
    try:
        texts, has_text, whole = column, True, "\x00".join(column)
    except TypeError:  # not all of it is text
        types = types_in(column)
        texts, has_text = _texts(column, types), str in types
        whole = "\x00".join(texts)
    if has_text and not options.raw and _MAY_HOLD_FORMULA.search(f"\x00{whole}"):
        texts = list(map(escape_formula, texts))
        whole = "".join(texts)
    separator = options.separator
    if not any(mark in whole for mark in ('"', separator, "\n", "\r")):
        return texts
    return [
        '"' + text.replace('"', '""') + '"'
        if '"' in text or separator in text or "\n" in text or "\r" in text
        else text
        for text in texts
    ]


def _texts(column: Column, types: set[type]) -> Column:
    """What `as_text` gives for each value."""
    if types <= {str, NoneType}:
        return [text or "" for text in column]
    if types <= {int, NoneType}:
        return exactjson.encode(column).decode()[1:-1].replace("null", "").split(",")
    if types <= {datetime, NoneType}:
        texts = [text or "" for text in msgspec.to_builtins(column)]
        if "".join(texts).count("Z") == len(texts) - texts.count(""):  # all are in UTC
            return texts
    return list(map(as_text, column))


def escape_formula(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER_OR_PHONE.fullmatch(text) else text


FORMAT = Format(
    name="csv",
    label="CSV",
    media_type="text/csv",
    extensions=(".tsv", ".txt"),
    reply_types=r".*/(x-)?(csv|(comma|tab)-separated-values)",
    read=read,
    read_options=CsvReadOptions,
    write=write,
    write_options=CsvWriteOptions,
)
