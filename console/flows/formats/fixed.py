"""Fixed width: a record on each line, with each field in the same positions."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, chain, compress, pairwise, repeat
from operator import itemgetter
from typing import IO, Any, ClassVar, Literal

from console.common.errors import Problem
from console.flows.errors import RecordError
from console.flows.fields import Kind, setting
from console.flows.formats.base import Format, Unreadable, naming_record
from console.flows.formats.columns import ColumnLayout, ColumnOptions
from console.flows.formats.framing import FramedReadOptions, FramedWriteOptions, unframed
from console.flows.formats.text import Lines, blocks, encoded, marked_encoding
from console.flows.records.batches import Batch, Column, ColumnBatch, Origins
from console.flows.records.columns import as_texts
from console.flows.records.decimal_marks import in_plain_spelling
from console.flows.records.implied_decimals import from_digits, to_digits
from console.flows.records.store import records_of
from console.flows.records.values import shown
from console.flows.templates import Piece

MAX_LINE = 100_000

_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")
_SETS_WIDTH = re.compile(r"\|\s*(fit|pad_left|pad_right)\b")
_WIDE_LETTERS = "A letter such as ü takes several."


class FixedOptions(ColumnOptions):
    widths_in: Literal["bytes", "characters"] | None = setting(
        Kind.CHOICE,
        "Widths count",
        "For fixed width. In UTF-8, a letter such as ü is two bytes. Most banks count bytes.",
        default=None,
        labels={"": "Bytes, or as a file that is read shows", "bytes": "Bytes", "characters": "Characters"},
        advanced=True,
    )

    def byte_encoding(self, encoding: str) -> str | None:
        """The encoding whose bytes the widths may count. Nobody counts those of UTF-16."""
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        return None if self.widths_in == "characters" or name.startswith(("utf-16", "utf-32")) else name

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
    layout = _Layout(options, file)
    text = Lines(blocks(file, options.encoding))
    yield ColumnBatch.of_rows(layout.names, [])
    first = 1
    for ended in unframed(text, options):
        lines = list(map(str.rstrip, ended, repeat("\r\n")))
        numbers: Sequence[int] = range(first, first := first + len(lines))
        if not all(filled := list(map(str.strip, lines))):
            lines, numbers = list(compress(lines, filled)), list(compress(numbers, filled))
        yield layout.records(lines, numbers, text.unended_line)


class _Layout:
    def __init__(self, options: FixedReadOptions, file: IO[bytes]) -> None:
        edges = accumulate((column.width or 0 for column in options.columns), initial=0)
        spans = zip(options.columns, pairwise(edges), strict=True)
        self._columns = [(column, slice(*span)) for column, span in spans if column.name]
        self.names = [column.name for column, _ in self._columns]
        self._options, self._file, self._length = options, file, options.length
        self._encoding = options.byte_encoding(marked_encoding(file) or options.encoding)
        # Editors and transfers drop the spaces at a line's end, but nothing that stands at a column's right edge.
        self._shortest = max(
            (span.stop for each, span in self._columns if each.fill != " " or each.decimals is not None), default=0
        )
        self._are_trimmed = False  # an earlier line was short

    def records(self, lines: list[str], numbers: Sequence[int], unended_line: int) -> Batch:
        with suppress(RecordError):
            together = "".join(lines)
            is_plain = "\t" not in together and (self._options.widths_in != "bytes" or together.isascii())
            if is_plain and set(map(len, lines)) == {self._length}:
                return self._table(lambda span: map(itemgetter(span), lines), numbers)
        rows, kept = [], []
        for line, number in zip(lines, numbers, strict=True):
            try:
                rows.append(self._row(line, is_ended=number != unended_line))
                kept.append(number)
            except RecordError as error:
                self._options.reject({"text": line}, Unreadable(error.message, number, quote=line))
        return ColumnBatch.of_rows(self.names, rows, Origins(lines=kept))

    def _table(self, cut: Callable[[slice], Iterable[str]], numbers: Sequence[int] = ()) -> ColumnBatch:
        return ColumnBatch(
            {each.name: _values(cut(span), each) for each, span in self._columns}, Origins(lines=numbers)
        )

    def _row(self, line: str, *, is_ended: bool) -> list[Any]:
        if "\t" in line:
            raise RecordError("This line holds a tab, which has no fixed width. If tabs part its values, read CSV.")
        data = line.encode(self._encoding) if self._encoding else b""
        if len(data) <= len(line):
            return self._cells(line, is_ended=is_ended)
        if self._options.widths_in == "bytes":
            return self._cells(data, is_ended=is_ended)
        if len(line) >= self._length or len(data.rstrip()) > self._length:
            return self._cells(line, is_ended=is_ended)
        if len(data) == self._length and (line.endswith(" ") or self._all_have_as_many_bytes):
            return self._cells(data, is_ended=is_ended)
        return self._either_way(line, data, is_ended=is_ended)

    def _either_way(self, line: str, data: bytes, *, is_ended: bool) -> list[Any]:
        """For a short line with letters of several bytes, which does not show what its widths count."""
        try:
            by_bytes = self._cells(data, is_ended=is_ended)
        except RecordError:
            return self._cells(line, is_ended=is_ended)
        by_characters = by_bytes
        with suppress(RecordError):
            by_characters = self._cells(line, is_ended=is_ended)
        if by_characters != by_bytes:
            raise RecordError(
                "This line has letters of several bytes, and the widths could count bytes or characters. "
                "Choose which under “Widths count” (widths_in)."
            )
        return by_bytes

    @cached_property
    def _all_have_as_many_bytes(self) -> bool:
        """Whether every line of the file is as many bytes long as the columns are."""
        position, encoding = self._file.tell(), self._encoding or ""
        some = unframed(Lines(blocks(self._file, self._options.encoding)), self._options)
        lines = (line.rstrip("\r\n") for line in chain.from_iterable(some) if line.strip())
        are_even = all(len(line.encode(encoding)) == self._length for line in lines)
        self._file.seek(position)
        return are_even

    def _cells(self, line: str | bytes, *, is_ended: bool) -> list[Any]:
        if len(line.rstrip()) > self._length:
            raise RecordError(
                f"{self._sizes(line.rstrip())} Add a column with no name for the rest, or skip the line if it is a "
                "header or trailer."
            )
        is_short = len(line) < self._length
        if is_short and (self._is_cut(len(line)) or not (is_ended or self._are_trimmed)):
            raise RecordError(f"{self._sizes(line)} It may be cut short, or be a header or trailer to skip.")
        cells = [_values([self._text(line[span])], column)[0] for column, span in self._columns]
        self._are_trimmed |= is_short
        return cells

    def _text(self, cell: str | bytes) -> str:
        try:
            return cell if isinstance(cell, str) else cell.decode(self._encoding or "")
        except UnicodeError:
            raise RecordError("A column ends within a letter, so the widths may not count bytes.") from None

    def _is_cut(self, end: int) -> bool:
        return end < self._shortest or any(
            each.is_right and span.start < end < span.stop for each, span in self._columns
        )

    def _sizes(self, line: str | bytes) -> str:
        unit = "characters" if isinstance(line, str) else "bytes"
        return f"This line has {len(line):,} {unit}, and the columns have {self._length:,}."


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

    def line_of(self, pieces: Sequence[Piece]) -> str:
        """`fit` counts characters, so the further bytes of a value's letters come out of its spaces."""
        texts = [piece.value for piece in pieces]
        for at, (text, inserted) in enumerate(pieces):
            if not (inserted and (extra := self.size_of(text) - len(text))):
                continue
            if text.endswith(" " * extra):
                texts[at] = text[:-extra]
            elif text.startswith(" " * extra):
                texts[at] = text[extra:]
            elif any(_SETS_WIDTH.search(line.source) for line in self.surroundings):
                raise RecordError(f"A value does not fit, since the widths count bytes. {_WIDE_LETTERS}")
        return "".join(texts)

    def size_of(self, text: str) -> int:
        """In whatever the widths count."""
        try:
            data = text.encode(self._byte_encoding or self.encoding)
        except UnicodeEncodeError as error:
            fault = f"The value holds a character that {self.encoding.upper()} does not have"
            raise RecordError(f"{fault}.", detail=f"{fault}: {text[error.start]!a}.") from None
        return len(data if self._byte_encoding else text)

    @cached_property
    def _byte_encoding(self) -> str | None:
        return self.byte_encoding(self.encoding)


def write(batches: Iterable[Batch], fields: Sequence[str], options: FixedWriteOptions) -> Iterator[bytes]:
    texts = (naming_record(batch, partial(_text, options)) for batch in batches)
    return encoded(chain([options.opening], texts, [options.closing]), options.encoding)


def _text(options: FixedWriteOptions, batch: Batch) -> str:
    columns = []
    for column in options.columns:
        try:
            values = batch.named(column.name) if column.name else [""] * len(batch)
            if column.decimals is not None:
                values = in_plain_spelling(records_of(batch), column.name, values)
            columns.append(_padded(values, column, options.size_of))
        except RecordError as error:
            raise error.within(f"Column “{column.name}”") from None
    return "".join(map("".join, zip(*columns, repeat(options.newline), strict=False)))


def _padded(values: Column, column: ColumnLayout, size_of: Callable[[str], int]) -> Iterable[str]:
    width = column.width or 0
    texts = as_texts(values) if column.decimals is None else to_digits(values, column.decimals)
    if (longest := max(map(len, texts), default=0)) > width:
        fault = f"takes {longest:,} characters, and there is room for {width:,}."
        raise RecordError(f"The value {fault}", detail=f"{shown(values[0])} {fault}")
    widths: Iterable[int] = repeat(width)
    if size_of(together := "".join(texts)) > len(together):
        sizes = [len(text) if text.isascii() else size_of(text) for text in texts]
        if max(sizes) > width:
            fault = f"takes {max(sizes):,} bytes, and there is room for {width:,}. {_WIDE_LETTERS}"
            raise RecordError(f"The value {fault}", detail=f"{shown(values[0])} {fault}")
        widths = [width - size + len(text) for text, size in zip(texts, sizes, strict=True)]
    if not together.isprintable() and _CONTROL.search(together):
        raise RecordError("The value holds a line break, tab or control character, which would spoil the layout.")
    if column.decimals is not None and not all(texts):
        texts = [text or " " * width for text in texts]  # an amount that is not known must not pass for zero
    if column.fill == "0" and column.is_right:
        return map(str.zfill, texts, widths)  # which keeps a sign in front
    return map(str.rjust if column.is_right else str.ljust, texts, widths, repeat(column.fill))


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
