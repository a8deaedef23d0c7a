"""Reads rows and shared texts that are spelt the usual way, a column at a time and without an XML parser.

A pattern must account for every character of a piece. If it does not, or a cell needs a closer look, this declines,
and the piece is parsed. Both ways take their values from the same readers.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress, count, repeat
from operator import is_
from typing import Any, NamedTuple

from openpyxl.utils.cell import column_index_from_string

from console.flows.formats.base import MAX_CELL_LENGTH
from console.flows.formats.tables.cells import Row
from console.flows.formats.tables.reader import Rows
from console.flows.formats.workbook.package import XmlPiece
from console.flows.formats.workbook.xlsx_cells import Cells, Reader

MAX_COLUMNS = 500  # beyond which a sheet is mostly gaps, and each gap would cost as much as a cell
MAX_PATTERNS = 20  # for one sheet

_TEXT = '<t(?: xml:space="preserve"|)>'
_SHARED = re.compile(f"<si>{_TEXT}([^<]*+)</t></si>")
_ROW = '<row r="([0-9]++)"[^>]*+>{}(?:</row>|(?<=/>))'
_FORMULA = "<f[^>]*+>(?:(?<=/>)|[^<]*+</f>)"
_VALUE = f">(?:<v>|{_FORMULA}<v>|<is>{_TEXT})([^<]++)</(?:v></c>|t></is></c>)"
_NO_VALUE = f'/>|(?<=t="str")>{_FORMULA}<v(?:/>|></v>)</c>'
_CELL = f'(?:<c r="{{}}[0-9]++"(?:{{}}|([^>/]*+))(?:{_VALUE}|{_NO_VALUE})|)'
_ATTRIBUTES = re.compile('(?: s="([0-9]+)")?(?: t="(n|s|b|d|str|inlineStr)")?')
_START = re.compile('<c r="([A-Z]{1,3})[0-9]++"([^>/]*+)')


def texts_in(piece: XmlPiece) -> Sequence[str] | None:
    parts = _SHARED.split(piece.text)
    return None if any(parts[::2]) else _unescaped(parts[1::2])


class _Column(NamedTuple):
    letters: str
    usual: list[str]  # the attributes of most of its cells, which share a reader. The pattern captures only others


class PlainRows:
    """For one sheet. Its pattern has a place for each column that has been seen so far."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self._columns: dict[int, _Column] = {}
        self._pattern = re.compile(_ROW.format(""))
        self._patterns = 0

    def of(self, piece: XmlPiece) -> Rows | None:
        """The rows, each up to its last value, and their numbers."""
        if max(len(piece.text), self._cells.longest_text) > MAX_CELL_LENGTH:
            return None
        if not (parts := self._split(piece.text) or self._widen(piece.text)):
            return None
        step = self._pattern.groups + 1
        lines = list(map(int, parts[1::step]))
        columns: list[Sequence[Any]] = []
        try:
            for at, (position, column) in zip(count(2, 2), self._columns.items()):
                if any(texts := parts[at + 1 :: step]):
                    columns += [[None] * len(lines)] * (position - len(columns))
                    columns.append(self._values(texts, parts[at::step], column.usual[0]))
        except (ValueError, ArithmeticError):
            return None
        return _rows(columns) if columns else [()] * len(lines), lines

    def _split(self, text: str) -> list[Any]:
        """For each row: what stands before it, its number, and each cell's attributes and text."""
        parts = self._pattern.split(text) if self._pattern.match(text) else [text]
        return [] if any(parts[:: self._pattern.groups + 1]) else parts

    def _widen(self, text: str) -> list[Any]:
        """Splits it again, if it has columns that the pattern lacked."""
        seen: dict[str, list[str]] = {}
        for (letters, attributes), _ in Counter(_START.findall(text)).most_common():
            seen.setdefault(letters, []).append(attributes if _ATTRIBUTES.fullmatch(attributes) else "")
        new = {}
        for letters, (first, *others) in seen.items():
            usual = [first, *(each for each in others[:3] if self._reader(each) == self._reader(first))]
            new[column_index_from_string(letters) - 1] = _Column(letters, usual)
        if new.keys() <= self._columns.keys() or max(new) >= MAX_COLUMNS or self._patterns == MAX_PATTERNS:
            return []
        self._columns, self._patterns = dict(sorted((self._columns | new).items())), self._patterns + 1
        cells = (_CELL.format(letters, "|".join(usual)) for letters, usual in self._columns.values())
        self._pattern = re.compile(_ROW.format("".join(cells)))
        return self._split(text)

    def _values(self, texts: list[Any], attributes: list[str | None], usual: str) -> Sequence[Any]:
        if not all(texts):
            values = iter(self._values(list(filter(None, texts)), list(compress(attributes, texts)), usual))
            return [text and next(values) for text in texts]
        texts = _unescaped(texts)
        if attributes.count(None) == len(attributes):
            return self._reader(usual)(texts)
        groups: dict[str | None, list[str]] = {each: [] for each in attributes}
        for each, text in zip(attributes, texts, strict=True):
            groups[each].append(text)
        read = {each: iter(self._reader(usual if each is None else each)(group)) for each, group in groups.items()}
        return list(map(next, map(read.__getitem__, attributes)))

    def _reader(self, attributes: str) -> Reader:
        if not (found := _ATTRIBUTES.fullmatch(attributes)):
            raise ValueError
        return self._cells.reader(found[2] or "n", found[1] or "0")


def _rows(columns: Sequence[Sequence[Any]]) -> list[Row]:
    rows: list[Row] = list(zip(*columns, strict=True))
    for at in compress(count(), map(is_, columns[-1], repeat(None))):
        row, end = rows[at], len(columns) - 1
        while end and row[end - 1] is None:
            end -= 1
        rows[at] = row[:end]
    return rows


def _unescaped(texts: list[str]) -> list[str]:
    if "&" not in (together := " ".join(texts)):
        return texts
    if together.count("&") == together.count("&amp;"):
        return [text.replace("&amp;", "&") for text in texts]
    return [each.text or "" for each in XmlPiece(f"<t>{'</t><t>'.join(texts)}</t>").parsed()]
