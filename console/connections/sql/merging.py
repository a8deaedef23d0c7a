"""What Oracle and SQL Server share: they upsert with MERGE."""

from collections.abc import Sequence
from itertools import count
from typing import Any, ClassVar

from console.connections.sql import causes
from console.connections.sql.causes import Cause
from console.connections.sql.driver import row_by_row
from console.connections.sql.server import Server, original
from console.flows.batches import Batch


class Merging(Server):
    upserts_in_order = False
    numbers: ClassVar[dict[Cause, list[int]]]  # the database's error numbers for each cause
    one_row: ClassVar[str] = ""  # what follows a SELECT of values alone
    end: ClassVar[str] = ""

    def error_number(self, error: Any) -> Any:
        first = next(iter(original(error).args), None)
        return getattr(first, "code", first[0] if isinstance(first, tuple) else first)

    def cause(self, error: Any) -> Cause:
        number = self.error_number(error)
        return next((cause for cause, numbers in self.numbers.items() if number in numbers), causes.OTHER)

    def insertion(self, table: str, rows: Batch, key: list[str]) -> tuple[str, Sequence[Any]]:
        return self._insert_or_merge(table, list(rows.fields), key, len(rows)), row_by_row(rows)

    def _insert_or_merge(self, table: str, names: list[str], key: list[str], rows: int) -> str:
        target = self.escape(self.quote_table(table))
        quoted = {name: self.escape(self.quote(name)) for name in names}
        listed = ", ".join(quoted.values())
        marks = map(self.mark, count(1))
        source = " UNION ALL ".join(
            f"SELECT {', '.join(f'{next(marks)} AS {name}' for name in quoted.values())}{self.one_row}"
            for _ in range(rows)
        )
        if not key:
            return f"INSERT INTO {target} ({listed}) {source}"
        same = " AND ".join(f"t.{quoted[name]} = s.{quoted[name]}" for name in key)
        changes = ", ".join(f"t.{quoted[name]} = s.{quoted[name]}" for name in names if name not in key)
        return (
            f"MERGE INTO {target} t USING ({source}) s ON ({same})"
            + (f" WHEN MATCHED THEN UPDATE SET {changes}" if changes else "")
            + f" WHEN NOT MATCHED THEN INSERT ({listed}) VALUES ({', '.join(f's.{name}' for name in quoted.values())})"
            + self.end
        )

    def check_target(self, table: str, key: list[str]) -> None:
        """MERGE matches by any columns, with or without an index."""
