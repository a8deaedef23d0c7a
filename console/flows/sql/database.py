"""What steps and the designer need from a database connection. Everything here fails by raising StepError."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta, tzinfo
from typing import Any, Literal, NamedTuple, Protocol

from console.flows.host import Control
from console.flows.records.batches import Batch
from console.flows.records.values import Record

Kind = Literal[
    "text", "integer", "decimal", "float", "boolean", "datetime", "date", "time", "uuid", "json", "binary", "other"
]
Difference = Literal["case", "accents", "padding"]


class Column(NamedTuple):
    name: str
    kind: Kind
    primary_key: bool = False
    length: int | None = None  # the most characters that it holds
    scale: int | None = None  # the most digits after the point, of a number or of a time's seconds
    zoned: bool = False  # it holds a moment, and not what a clock showed
    digits: int | None = None  # the most digits of a decimal, those after the point included
    single: bool = False  # it is floating point of 32 bits
    choices: tuple[str, ...] = ()  # the only texts that it holds
    encoding: str = ""  # if it lacks some characters, and the database would put others in their place
    ignores: frozenset[Difference] = frozenset()  # what doesn't tell two of its texts apart
    stamped: bool = False  # its default is the time on the server's clock
    item: "Column | None" = None  # of an array
    declared: str = ""  # the database's own name for its type, in capitals


class QueryResult(NamedTuple):
    fields: list[str]
    batches: Iterator[Batch]


class RefusedRecord(NamedTuple):
    """A record that the table would not take. `cause` quotes no value, and `detail` may."""

    position: int  # in its batch
    cause: str
    detail: str


class Lag(NamedTuple):
    """How far the server's clock is behind the connection's zone, for a column of times that have no zone."""

    behind: timedelta
    column: Column


class Stamp(NamedTuple):
    """A column of times with no zone, from one of which a query reads on."""

    bind: str
    table: str
    column: str
    inclusive: bool  # it is compared with >=


class Write(Protocol):
    def __call__(self, batch: Batch) -> list[RefusedRecord]:
        """Of two records with one key, the later wins."""

    def ahead(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The same records, in the batches that suit it. While the database takes one, the next is prepared."""

    def keys(self, batch: Batch) -> Sequence[Hashable]:
        """For each record, a value that is equal where the table takes the keys to be. None for a key it can't hold."""

    def fitted(self, batch: Batch) -> list[Record]:
        """The records as the table would hold them, by column. A value that doesn't fit stays as it is."""


class Database(Protocol):
    zone: tzinfo  # of the times that it stores without one

    def query(self, sql: str, binds: Mapping[str, Any], control: Control) -> AbstractContextManager[QueryResult]:
        """Streams the rows of a statement that can change nothing."""

    def execute(self, sql: str, binds: Mapping[str, Any], control: Control) -> int:
        """Runs and commits a statement, and returns how many rows it changed."""

    def writing(self, table: str, key: Sequence[str], control: Control) -> AbstractContextManager[Write]:
        """One transaction, committed if the block ends well. With a key, a record replaces the row that has it."""

    def together(self, control: Control) -> AbstractContextManager[None]:
        """One transaction for all that is read and written in the block, committed if that ends well."""

    def checking(self, table: str, key: Sequence[str]) -> Write:
        """Writes nothing, and so finds only the records whose values don't fit their columns."""

    def lags(self, sql: str) -> Mapping[str, Lag]:
        """By name, the binds from which a query reads on, and which may be later than what the server stamps now."""

    def stamps(self, sql: str) -> Sequence[Stamp]: ...

    def tables(self) -> list[str]:
        """The tables and views. Those outside the default schema are named `schema.table`."""

    def columns(self, table: str) -> list[Column]: ...

    def quote(self, name: str) -> str:
        """A column's name as it is written in SQL."""

    def quote_table(self, table: str) -> str: ...
