"""Fixed width: a record on each line, with each field in the same positions."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, compress, pairwise, repeat
from operator import itemgetter
from typing import IO, Any, ClassVar

from console.common.errors import Problem
from console.flows.errors import RecordError
from console.flows.formats.base import Format, Unreadable, naming_record
from console.flows.formats.columns import ColumnLayout, ColumnOptions
from console.flows.formats.framing import FramedReadOptions, FramedWriteOptions, unframed
from console.flows.formats.text import Lines, blocks, encoded, marked_encoding
from console.flows.records.batches import Batch, Column, Origins, Table
from console.flows.records.columns import as_texts
from console.flows.records.implied_decimals import from_digits, to_digits
from console.flows.records.values import shown

MAX_LINE = 100_000

_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")


class FixedOptions(ColumnOptions):
    def problems(self) -> Iterator[Problem]:
        if not self.columns:
            yield Problem("columns", "Add the columns of a fixed-width file, each with its width.")
        elif not any(self.column_names):
            yield Problem("columns", "Give a name to at least one column.")
        elif self.length > MAX_LINE:
            yield Problem("columns", f"Together they can be at most {MAX_LINE:,} characters wide.")
        for number, column in enumerate(self.columns, start=1):
            if column.width is None:
                yield Problem("columns", f"Column {number} needs a width.")
            if column.name and column.fill.isdigit() and not column.is_right:
                yield Problem("columns", f"Digits after the value of column {number} would change it. Align it right.")
            if column.decimals is not None and column.fill in "123456789-+":
                yield Problem("columns", f"The fill of column {number} would change its number. Use 0 or a space.")

    @property
    def length(self) -> int:
        return sum(column.width or 0 for column in self.columns)


class FixedReadOptions(FixedOptions, FramedReadOptions):
    prominent: ClassVar = ("columns", "skip_first", "skip_last")

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        for name, count in Counter(map(str.casefold, self.column_names)).items():
            if name and count > 1:
                yield Problem("columns", f"Two columns are called “{name}”. A filler needs no name.")


def read(file: IO[bytes], options: FixedReadOptions) -> Iterator[Batch]:
    layout = _Layout(options, marked_encoding(file) or options.encoding)
    text = Lines(blocks(file, options.encoding))
    yield Table.of_rows(layout.names, [])
    first = 1
    for ended in unframed(text, options):
        lines = list(map(str.rstrip, ended, repeat("\r\n")))
        numbers: Sequence[int] = range(first, first := first + len(lines))
        if not all(filled := list(map(str.strip, lines))):
            lines, numbers = list(compress(lines, filled)), list(compress(numbers, filled))
        yield layout.records(lines, numbers, text.unended_line)


class _Layout:
    def __init__(self, options: FixedReadOptions, encoding: str) -> None:
        edges = accumulate((column.width or 0 for column in options.columns), initial=0)
        spans = zip(options.columns, pairwise(edges), strict=True)
        self._columns = [(column, slice(*span)) for column, span in spans if column.name]
        self.names = [column.name for column, _ in self._columns]
        self._length, self._encoding, self._reject = options.length, encoding.removesuffix("-sig"), options.reject
        # Editors and transfers drop the spaces at a line's end, but nothing that stands at a column's right edge.
        self._shortest = max(
            (span.stop for each, span in self._columns if each.fill != " " or each.decimals is not None), default=0
        )
        self._are_trimmed = False  # an earlier line was short

    def records(self, lines: list[str], numbers: Sequence[int], unended_line: int) -> Batch:
        with suppress(RecordError):
            if set(map(len, lines)) == {self._length} and "\t" not in "".join(lines):
                return self._table(lambda span: map(itemgetter(span), lines), numbers)
        rows, kept = [], []
        for line, number in zip(lines, numbers, strict=True):
            try:
                rows.append(self._row(line, is_ended=number != unended_line))
                kept.append(number)
            except RecordError as error:
                self._reject({"text": line}, Unreadable(error.message, number, quote=line))
        return Table.of_rows(self.names, rows, Origins(lines=kept))

    def _table(self, cut: Callable[[slice], Iterable[str]], numbers: Sequence[int] = ()) -> Table:
        return Table({each.name: _values(cut(span), each) for each, span in self._columns}, Origins(lines=numbers))

    def _row(self, line: str, *, is_ended: bool) -> list[Any]:
        if "\t" in line:
            raise RecordError("This line holds a tab, which has no fixed width. If tabs part its values, read CSV.")
        if len(line.rstrip()) > self._length:
            raise RecordError(
                f"{self._sizes(line.rstrip())} Add a column with no name for the rest, or skip the line if it is a "
                "header or trailer."
            )
        if len(line) >= self._length:
            return self._cells(line.__getitem__)
        by_bytes, is_cut = self._by_bytes(line), self._is_cut(line)
        if by_bytes and (is_cut or line.endswith(" ") or by_bytes == self._cells(line.__getitem__)):
            return by_bytes
        if by_bytes:
            raise RecordError("This line has letters of several bytes, and the widths could count bytes or letters.")
        if is_cut or not (is_ended or self._are_trimmed):
            raise RecordError(f"{self._sizes(line)} It may be cut short, or be a header or trailer to skip.")
        self._are_trimmed = True
        return self._cells(line.__getitem__)

    def _cells(self, cut: Callable[[slice], str]) -> list[Any]:
        return [_values([cut(span)], column)[0] for column, span in self._columns]

    def _by_bytes(self, line: str) -> list[Any] | None:
        """Many programs count bytes, of which UTF-8 has several for a letter such as ü."""
        with suppress(UnicodeError):
            if len(data := line.encode(self._encoding)) == self._length:
                return self._cells(lambda span: data[span].decode(self._encoding))
        return None

    def _is_cut(self, line: str) -> bool:
        end = len(line)
        return end < self._shortest or any(
            each.is_right and span.start < end < span.stop for each, span in self._columns
        )

    def _sizes(self, line: str) -> str:
        return f"This line has {len(line):,} characters, and the columns have {self._length:,}."


def _values(cells: Iterable[str], column: ColumnLayout) -> Column:
    texts = list(map(str.strip, cells))
    if column.fill == "0" and column.decimals is None:
        return [text.lstrip("0") or text[:1] if text[:1] != "-" else f"-{text[1:].lstrip('0') or 0}" for text in texts]
    if column.fill not in " 0":
        texts = list(map(str.lstrip if column.is_right else str.rstrip, texts, repeat(column.fill)))
    try:
        return texts if column.decimals is None else from_digits(texts, column.decimals)
    except RecordError as error:
        raise error.within(f"Column “{column.name}”") from None


class FixedWriteOptions(FixedOptions, FramedWriteOptions):
    prominent: ClassVar = ("columns", "first_line", "last_line")
    usual_ending: ClassVar = "crlf"

    def check(self, batch: Batch) -> None:
        _text(self, batch)


def write(batches: Iterable[Batch], fields: Sequence[str], options: FixedWriteOptions) -> Iterator[bytes]:
    texts = (naming_record(batch, partial(_text, options)) for batch in batches)
    return encoded(chain([options.opening], texts, [options.closing]), options.encoding)


def _text(options: FixedWriteOptions, batch: Batch) -> str:
    columns = []
    for column in options.columns:
        try:
            columns.append(_padded(batch.named(column.name) if column.name else [""] * len(batch), column))
        except RecordError as error:
            raise error.within(f"Column “{column.name}”") from None
    return "".join(map("".join, zip(*columns, repeat(options.newline), strict=False)))


def _padded(values: Column, column: ColumnLayout) -> Iterable[str]:
    width = column.width or 0
    texts = as_texts(values) if column.decimals is None else to_digits(values, column.decimals)
    if (longest := max(map(len, texts), default=0)) > width:
        fault = f"takes {longest:,} characters, and there is room for {width:,}."
        raise RecordError(f"The value {fault}", detail=f"{shown(values[0])} {fault}")
    if not (together := "".join(texts)).isprintable() and _CONTROL.search(together):
        raise RecordError("The value holds a line break, tab or control character, which would spoil the layout.")
    if column.decimals is not None and not all(texts):
        texts = [text or " " * width for text in texts]  # an amount that is not known must not pass for zero
    if column.fill == "0" and column.is_right:
        return map(str.zfill, texts, repeat(width))  # which keeps a sign in front
    return map(str.rjust if column.is_right else str.ljust, texts, repeat(width), repeat(column.fill))


FORMAT = Format(
    name="fixed",
    label="Fixed width",
    media_type="text/x-fixed-width",
    has_ending=False,
    read=read,
    read_options=FixedReadOptions,
    write=write,
    write_options=FixedWriteOptions,
)
