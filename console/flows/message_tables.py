"""Records as a table in the body of a message."""

from dataclasses import dataclass
from html import escape
from typing import Self

from console.common.wording import counted
from console.flows.records.store import Records
from console.flows.records.values import NUMBERS, as_text, clipped

MAX_ROWS = 200
MAX_COLUMNS = 30
MAX_CELL_LENGTH = 200

_CELL = "border:1px solid #ccc;padding:4px 8px;text-align:"  # mail programs drop a style sheet


@dataclass(frozen=True)
class MessageTable:
    rows: list[list[str]]  # the first is the header
    are_numbers: list[bool]  # by column
    note: str  # what is left out

    @classmethod
    def of(cls, records: Records) -> Self:
        fields, shown = records.fields[:MAX_COLUMNS], records.head(MAX_ROWS)
        columns = [[record.get(field) for record in shown] for field in fields]
        rows = [fields, *zip(*columns, strict=True)] if shown else []
        more = {"more record": records.count - len(shown), "more field": len(records.fields) - len(fields)}
        left_out = " and ".join(counted(count, noun) for noun, count in more.items() if count)
        return cls(
            [[clipped(" ".join(as_text(value).split()), MAX_CELL_LENGTH) for value in row] for row in rows],
            [all(value is None or type(value) in NUMBERS for value in column) for column in columns],
            "There are no records." if not shown else left_out and f"Not shown: {left_out}.",
        )

    def text(self) -> str:
        return "\n".join(filter(None, [*map(" | ".join, self.rows), self.note]))

    def html(self) -> str:
        rows = "\n".join(self._html_row(row, "td" if number else "th") for number, row in enumerate(self.rows))
        table = rows and f'<table style="border-collapse:collapse">\n{rows}\n</table>'
        return table + (self.note and f"<p>{self.note}</p>")

    def _html_row(self, row: list[str], tag: str) -> str:
        sides = ("right" if is_number else "left" for is_number in self.are_numbers)
        cells = (f'<{tag} style="{_CELL}{side}">{escape(text)}</{tag}>' for text, side in zip(row, sides, strict=True))
        return f"<tr>{''.join(cells)}</tr>"
