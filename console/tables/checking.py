"""Checks rows against a table's columns and key, and says of each fault in which row and column it lies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

from console.common.errors import Invalid, Problem
from console.common.wording import quoted
from console.flows.records.values import as_text, canonical
from console.flows.tables.layout import Cells, Layout, TableColumn
from console.tables import cells

MAX_KEY_LENGTH = 500
MAX_FAULTS = 200
MAX_NAMED = 3

Typed = Mapping[str, Any]  # some of a row's values as they were given, by the ids of their columns
Place = Callable[[int], str]  # what to call the row at an index


class CellFault(NamedTuple):
    row: int
    column: TableColumn
    message: str


class BadRows(Invalid):
    def __init__(self, faults: Sequence[CellFault], place: Place) -> None:
        self.faults = sorted(faults, key=lambda fault: fault.row)[:MAX_FAULTS]
        named = [f"{place(row)}, {column.name}: {message}" for row, column, message in self.faults[:MAX_NAMED]]
        more = [f"And {len(faults) - MAX_NAMED:,} more."] if len(faults) > MAX_NAMED else []
        problems = [Problem(f"rows.{row}.{column.name}", message) for row, column, message in self.faults]
        super().__init__(" ".join([*named, *more]), problems)


def numbered(index: int) -> str:
    return f"Row {index + 1:,}"


def by_id(layout: Layout, records: Sequence[Mapping[str, Any]], field: str = "rows") -> list[Typed]:
    """From objects that name their columns."""
    ids: dict[str, str] = {}
    rows: list[Typed] = []
    for index, record in enumerate(records):
        for name in record.keys() - ids.keys():
            if not (column := layout.find(name)):
                raise Invalid.at(f"{field}.{index}", f"{numbered(index)}: {layout.lacks(name)}")
            ids[name] = column.id
        rows.append({ids[name]: value for name, value in record.items()})
        if len(rows[-1]) < len(record):
            raise Invalid.at(f"{field}.{index}", f"{numbered(index)} names one column twice.")
    return rows


def read(layout: Layout, rows: Sequence[Typed], place: Place = numbered) -> list[Cells]:
    """The cells that each row gives. One that it gives as empty is there, with no text."""
    found: list[Cells] = [{} for _ in rows]
    faults = []
    for column in layout.columns:
        id, is_key = column.id, column.id in layout.key_ids
        giving = [index for index, row in enumerate(rows) if id in row]
        for index, text in zip(giving, cells.read(column.type, [rows[at][id] for at in giving]), strict=True):
            if isinstance(text, str):
                found[index][id] = text.strip() if is_key else text
            else:
                faults.append(CellFault(index, column, str(text)))
    if faults:
        raise BadRows(faults, place)
    return found


def keys_of(layout: Layout, rows: Sequence[Cells], place: Place = numbered) -> list[str]:
    """Each row's key, as it is stored. It must be filled in, and differ from those of the others."""
    key, faults = layout.key, []
    first: dict[str, int] = {}
    for index, row in enumerate(rows):
        if empty := [column for column in key if not row.get(column.id)]:
            faults.append(CellFault(index, empty[0], "This is the row's key, so it can't be empty."))
        elif len(text := key_of(key, row)) > MAX_KEY_LENGTH:
            faults.append(CellFault(index, key[0], f"A key can have at most {MAX_KEY_LENGTH} characters."))
        elif (other := first.setdefault(text, index)) != index:
            faults.append(CellFault(index, key[0], f"{place(other)} has the key {quoted(layout.key_text(row))} too."))
    if faults:
        raise BadRows(faults, place)
    return list(first)


def key_of(key: Sequence[TableColumn], row: Cells) -> str:
    """One spelling for keys that a lookup could not tell apart, such as 1.5 and 1.50."""
    return "\x1f".join([_SPELLINGS.get(column.type, str)(row[column.id]) for column in key])


def stored_key(layout: Layout, values: Sequence[Any]) -> str:
    """Empty if no row could have these values as its key."""
    try:
        return keys_of(layout, read(layout, [dict(zip(layout.key_ids, values, strict=True))]))[0]
    except BadRows:
        return ""


def refuse_taken(layout: Layout, taken: Iterable[tuple[int, Cells]], place: Place) -> NoReturn:
    faults = [
        CellFault(index, layout.key[0], f"Another row has the key {quoted(layout.key_text(row))}.")
        for index, row in taken
    ]
    raise BadRows(faults, place)


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "number": lambda text: as_text(canonical(Decimal(text))),
    "datetime": lambda text: as_text(canonical(datetime.fromisoformat(text))),
}
