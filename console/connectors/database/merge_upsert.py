"""What Oracle and SQL Server share: they upsert with MERGE, and number their errors."""

from collections.abc import Sequence
from typing import Any, ClassVar

from console.connectors.database import errors
from console.connectors.database.errors import Diagnosis
from console.connectors.database.server import Server, original
from console.flows.sql.database import Column


class Merging(Server):
    numbers: ClassVar[dict[Diagnosis, Sequence[int | str]]]  # the database's error numbers for each cause
    target: dict[str, Column]  # the columns of the table that is being written

    def error_number(self, error: Any) -> Any:
        first = next(iter(original(error).args), None)
        return first[0] if isinstance(first, tuple) else first

    def cause(self, error: Any) -> Diagnosis:
        number = self.error_number(error)
        return next((cause for cause, numbers in self.numbers.items() if number in numbers), errors.OTHER)

    def check_target(self, table: str, key: list[str]) -> None:
        """MERGE matches by any columns, with or without an index."""
        self.target = {column.name: column for column in self.describe(table)}
