"""What a flow asks of a table, which can be checked against the table before any run."""

from collections.abc import Iterable
from typing import NamedTuple

from console.common.wording import counted
from console.flows.tables.layout import Layout

# Where connections and tables are listed together, this comes before a table's code. No code holds a colon.
PREFIX = "table:"


class TableUse(NamedTuple):
    code: str
    column: str = ""  # the one that is looked up. Empty if all are read
    key_size: int = 0  # how many values the row is looked up by, if that is known

    def fault(self, name: str, layout: Layout) -> str:
        """Why the table, which has this name, can't serve. Empty if it can."""
        if self.column and not layout.find(self.column):
            return f"The table “{name}”: {layout.lacks(self.column)}"
        if self.key_size not in (0, len(layout.key)):
            key = " and ".join(f"“{column.name}”" for column in layout.key)
            return f"The key of the table “{name}” is {key}, but it is looked up by {counted(self.key_size, 'value')}."
        return ""


def table_codes(resources: Iterable[str]) -> list[str]:
    return [each.removeprefix(PREFIX) for each in resources if each.startswith(PREFIX)]


def connection_codes(resources: Iterable[str]) -> list[str]:
    return [each for each in resources if not each.startswith(PREFIX)]
