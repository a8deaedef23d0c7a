"""A table's columns and key. Every cell is stored as text, in the one spelling that its column's type has."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from console.common.wording import no_such
from console.flows.records.field_names import find_field

ColumnType = Literal["text", "number", "date", "datetime", "boolean"]
Cells = dict[str, str]  # one row, by the id of each column that is not empty

TYPE_LABELS = {"text": "Text", "number": "Number", "date": "Date", "datetime": "Date and time", "boolean": "Yes or no"}
YES, NO = "Yes", "No"

_VALUES: dict[str, Callable[[str], Any]] = {
    "text": str,
    "number": lambda text: Decimal(text) if "." in text else int(text),
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "boolean": YES.__eq__,
}


class TableColumn(Struct, frozen=True):
    id: str  # it outlasts a rename, and is never given to another column
    name: str
    type: ColumnType = "text"

    @property
    def type_label(self) -> str:
        return TYPE_LABELS[self.type]

    def values(self, rows: Sequence[Mapping[str, str]]) -> list[Any]:
        """This column of some rows, as flows know values."""
        read, id = _VALUES[self.type], self.id
        return [read(row[id]) if id in row else None for row in rows]


class Layout(Struct, frozen=True):
    columns: tuple[TableColumn, ...] = ()
    key_ids: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def key(self) -> list[TableColumn]:
        return [column for id in self.key_ids for column in self.columns if column.id == id]

    def find(self, name: str) -> TableColumn | None:
        """In any letter case, as a record's field is found."""
        found = find_field(name.strip(), self.names)
        return next((column for column in self.columns if column.name == found), None)

    def lacks(self, name: str) -> str:
        return no_such("column", name, self.names)

    def by_name(self, rows: Sequence[Mapping[str, str]]) -> dict[str, list[Any]]:
        return {column.name: column.values(rows) for column in self.columns}

    def key_text(self, cells: Mapping[str, str]) -> str:
        """A row's key, for people."""
        return ", ".join(cells.get(id, "") for id in self.key_ids)
