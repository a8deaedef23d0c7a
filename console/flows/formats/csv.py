"""CSV. Every cell is read as text, exactly as it stands."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice
from types import NoneType
from typing import IO, Any

from console.flows.batches import BATCH_SIZE, Batch, Column
from console.flows.formats.base import LONGEST_CELL, LONGEST_RECORD, Reading, Unreadable, Writing, blocks, encoded
from console.flows.formats.table import LOOK_AHEAD, Rows, count_titles, filled, records_of
from console.flows.values import as_text, types_in

# In a tie the earlier wins: a comma is the likeliest to be part of a name or a number.
DELIMITERS = "\t;|,"

_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BREAK = re.compile(r"\r\n?|\n")
_FORMULA = re.compile(r"[\t\r]|\s*[=@+-]")
_NUMBER_OR_PHONE = re.compile(r"\s*[+-][\d\s.,'()/-]*(?:(?<=\d)[eE][+-]?\d+|%|(?:x|ext\.?) ?\d+)?")
_MAY_HOLD_FORMULA = re.compile(r"\x00[\s=@+-]")

csv.field_size_limit(LONGEST_CELL)


def read(file: IO[bytes], options: Reading) -> Iterator[Batch]:
    lines = chain.from_iterable(_lines(blocks(file, options.encoding)))
    top = list(islice(lines, (options.header_row or 1) + 3 * LOOK_AHEAD))
    delimiter = options.delimiter
    if top and (hint := _HINT.fullmatch(top[0])):  # a first line that tells Excel the delimiter
        delimiter, top[0] = delimiter or hint[1], "\n"
    sample = top[(options.header_row or 1) - 1 :]
    delimiter = delimiter or _find_delimiter(sample, titled=not options.header_row)
    spaced = _is_spaced(sample, delimiter)
    reader = csv.reader(chain(top, lines), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    return records_of(_rows(reader), options, empty="")


def _lines(pieces: Iterable[str]) -> Iterator[list[str]]:
    unfinished: list[str] = []
    count = 1
    for piece in pieces:
        end = max(piece.rfind("\n"), piece.rfind("\r")) + 1
        if end:
            lines = io.StringIO("".join([*unfinished, piece[:end]]), newline="").readlines()
            unfinished, count = [], count + len(lines)
            yield lines
        unfinished.append(piece[end:])
        if sum(map(len, unfinished)) > LONGEST_RECORD:
            raise Unreadable(f"This line is over {LONGEST_RECORD // 10**6} MB long.", count)
    yield ["".join(unfinished)]


def _sample(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # reading the file itself reports it
        rows.extend(islice(filter(filled, csv.reader(lines, delimiter=delimiter)), LOOK_AHEAD))
    return rows


def _find_delimiter(lines: Sequence[str], *, titled: bool) -> str:
    def fit(delimiter: str) -> tuple[float, int]:
        rows = _sample(lines, delimiter)
        width = len(rows[count_titles(rows) if titled else 0]) if rows else 0
        return (sum(len(row) == width for row in rows) / len(rows), width) if width > 1 else (0, delimiter == ",")

    return max(DELIMITERS, key=fit)


def _is_spaced(lines: Sequence[str], delimiter: str) -> bool:
    """Whether a space follows each delimiter in the header, as in a file that was typed."""
    header = next((row for row in _sample(lines, delimiter) if len(row) > 1), [])
    return bool(header) and all(cell.startswith(" ") for cell in header[1:])


def _rows(reader: Any) -> Iterator[Rows]:
    while True:
        first = reader.line_num + 1
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, BATCH_SIZE))
        except csv.Error as error:
            raise Unreadable(_cause(error), _starts(rows, first)[-1]) from None
        if not rows:
            return
        one_line_each = reader.line_num + 1 == first + len(rows)
        yield rows, range(first, first + len(rows)) if one_line_each else _starts(rows, first)[:-1]


def _starts(rows: Sequence[Sequence[str]], first: int) -> list[int]:
    """The line on which each row starts, and then the one after."""
    return list(accumulate((1 + len(_BREAK.findall(",".join(row))) for row in rows), initial=first))


def _cause(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"A cell holds over {LONGEST_CELL:,} characters, or a quotation mark is never closed."
    if "end of data" in str(error):
        return "A quotation mark is opened in this row and never closed."
    return 'A quotation mark in this row is never closed, or text follows it. Inside quotation marks, write " as "".'


def write(batches: Iterable[Batch], fields: Sequence[str], options: Writing) -> Iterator[bytes]:
    header: list[list[Column]] = [[[name] for name in fields]] if options.header and fields else []
    tables = chain(header, ([batch.column(name) for name in fields] for batch in batches))
    return encoded((_text(table, options) for table in tables), options.encoding)


def write_rows(rows: Iterable[Sequence[Any]], options: Writing = Writing()) -> Iterator[bytes]:
    """For a page that streams an export. The rows are equally long, and the first is the header."""
    rows = iter(rows)
    tables = iter(lambda: list(zip(*islice(rows, BATCH_SIZE), strict=True)), [])
    return encoded((_text(table, options) for table in tables), options.encoding)


def _text(columns: Iterable[Column], options: Writing) -> str:
    # The writer quotes only the line breaks that are in its own line ending, so it must be given both.
    lines = _Lines()
    writer = csv.writer(lines, delimiter=options.delimiter, lineterminator="\r\n")
    writer.writerows(zip(*(_cells(column, raw=options.raw) for column in columns), strict=True))
    return "".join([f"{line[:-2]}\n" for line in lines] if options.line_ending == "\n" else lines)


def _cells(column: Column, *, raw: bool) -> Column:
    types = types_in(column)
    if types <= {int, NoneType}:
        return column
    texts = column if types == {str} else list(map(as_text, column))
    if raw or str not in types or not _MAY_HOLD_FORMULA.search("\x00" + "\x00".join(texts)):
        return texts
    return list(map(defused, texts))


class _Lines(list[str]):
    write = list.append


def defused(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER_OR_PHONE.fullmatch(text) else text
