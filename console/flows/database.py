"""What steps and the designer need from a database connection. Everything here fails by raising StepError."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, Protocol

from console.flows.batches import Batch
from console.flows.host import Control

Kind = Literal["text", "integer", "decimal", "float", "boolean", "datetime", "date", "json", "binary", "other"]


class Column(NamedTuple):
    name: str
    kind: Kind
    primary_key: bool = False
    length: int | None = None  # the most characters that it holds
    scale: int | None = None  # the most digits after the point, of a number or of a time's seconds
    zoned: bool = False  # it holds a moment, and not what a clock showed


class Rows(NamedTuple):
    fields: list[str]
    batches: Iterator[Batch]


class Refused(NamedTuple):
    """A record that the table would not take. `cause` quotes no value, and `detail` may."""

    position: int  # in its batch
    cause: str
    detail: str


Write = Callable[[Batch], list[Refused]]


class Database(Protocol):
    def query(self, sql: str, binds: Mapping[str, Any], control: Control) -> AbstractContextManager[Rows]:
        """Streams the rows of a statement that can change nothing."""

    def execute(self, sql: str, binds: Mapping[str, Any], control: Control) -> int:
        """Runs and commits a statement, and returns how many rows it changed."""

    def writing(self, table: str, key: Sequence[str], control: Control) -> AbstractContextManager[Write]:
        """One transaction, committed if the block ends well. With a key, a record replaces the row that has it."""

    def checking(self, table: str, key: Sequence[str]) -> Write:
        """Writes nothing, and so finds only the records whose values don't fit their columns."""

    def tables(self) -> list[str]:
        """The tables and views. Those outside the default schema are named `schema.table`."""

    def columns(self, table: str) -> list[Column]: ...

    def quote(self, name: str) -> str:
        """A column's name as it is written in SQL."""

    def quote_table(self, table: str) -> str: ...
