"""Records as a read-only grid, which `components/grid.html` draws."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from console.flows.records.values import NUMBERS, as_text, clipped
from console.pages.shared.components import plain

MAX_CELL_LENGTH = 200


class Cell(NamedTuple):
    text: str
    is_number: bool  # true of a whole column or of none of it, so that the column lines up


class Grid(NamedTuple):
    caption: str  # names it for screen readers
    heads: list[Cell]
    rows: list[list[Cell]]


def grid_of(caption: str, fields: Sequence[str], records: Sequence[Mapping[str, object]]) -> Grid:
    heads = [Cell(name, _are_numbers([record.get(name) for record in records])) for name in fields]
    rows = [[Cell(_shown(record.get(name)), is_number) for name, is_number in heads] for record in records]
    return Grid(caption, heads, rows)


def _are_numbers(values: list[object]) -> bool:
    given = [value for value in values if value is not None]
    return bool(given) and all(type(value) in NUMBERS for value in given)


def _shown(value: object) -> str:
    return plain(value) if isinstance(value, date) else clipped(as_text(value), MAX_CELL_LENGTH)
