"""The sample's source: a SQLite file that stands in for a company's own database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Conflict
from console.installation import home

FIRST = [
    "Alder Timber",
    "Brightwater Packaging",
    "Café Lumière",
    "Dunmore Steel, Ltd",
    "Eastgate Freight",
    "Fjärdvik Verktyg",
]
SHOWN = 50


class Supplier(NamedTuple):
    id: int
    name: str
    updated_at: datetime


def create() -> None:
    """One supplier for each of the last few days. A database that is already there is kept."""
    with _opened("rwc") as database:
        database.execute("create table if not exists suppliers (id integer primary key, name text, updated_at text)")
        rows = [(number, name, f"{number - len(FIRST) - 1} days") for number, name in enumerate(FIRST, start=1)]
        database.executemany("insert or ignore into suppliers values (?, ?, datetime('now', ?))", rows)


def add(name: str, *, by: User) -> None:
    with _opened("rw") as database:
        database.execute("insert into suppliers (name, updated_at) values (?, datetime('now'))", [name])
        trail.record(by, "sample.add_supplier", "sample", after={"name": name})


def newest() -> list[Supplier]:
    with _opened("ro") as database:
        rows = database.execute("select id, name, updated_at from suppliers order by id desc limit ?", [SHOWN])
        return [Supplier(number, name, datetime.fromisoformat(at).replace(tzinfo=UTC)) for number, name, at in rows]


@contextmanager
def _opened(mode: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{home.sample_database().as_uri()}?mode={mode}", uri=True)) as database, database:
            yield database
    except sqlite3.OperationalError as error:
        raise Conflict(f"The sample's database can't be used: {error}. Add the sample again.") from None
