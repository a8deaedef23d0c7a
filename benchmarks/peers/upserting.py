"""None of the peers for CSV files can upsert into SQLite, so their users hand the rows to sqlite3."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from order import SOURCE, TARGET

SHAPE = Path(SOURCE).stem  # as in benchmarks/shapes.py


def upsert(rows: Iterable[Sequence[object]], at_once: int = 1) -> None:
    """Each of `rows` holds the values of `at_once` rows, or of fewer if it is the last."""
    with closing(sqlite3.connect(TARGET)) as database, database:
        database.execute("pragma cache_size = -16000")  # as Tickwell has it
        key, *others = (name for (name,) in database.execute("select name from pragma_table_info('target')"))
        changes = ", ".join(f"{name} = excluded.{name}" for name in others)

        def statement(count: int) -> str:
            values = ",".join([f"(?{',?' * len(others)})"] * count)
            return f"insert into target values {values} on conflict ({key}) do update set {changes}"

        if at_once == 1:
            database.executemany(statement(1), rows)
        else:
            for values in rows:
                database.execute(statement(len(values) // (len(others) + 1)), values)
