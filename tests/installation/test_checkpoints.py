"""SQLite's WAL-reset bug needs a commit during a checkpoint, so ours hold the write lock and there are no others."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.db.utils import ConnectionHandler

from console.common import wal
from tests.connectors.database.conftest import opened


@pytest.fixture
def path(tmp_path):
    """A database that another program keeps open, so that nobody checkpoints on closing it."""
    with closing(sqlite3.connect(tmp_path / "data")) as other:
        other.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (data)")
        yield tmp_path / "data"


@pytest.fixture
def checkpoints(path, monkeypatch):
    """For each checkpoint, whether another connection could have written as it began."""
    seen, connect = [], wal._connect

    def look(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(path)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                    seen.append("unguarded")
                except sqlite3.OperationalError:
                    seen.append("guarded")

    def watched(database):
        (connection := connect(database)).set_trace_callback(look)
        return connection

    monkeypatch.setattr(wal, "_connect", watched)
    return seen


def test_tickwells_own_log_stays_short_through_guarded_checkpoints(path, checkpoints, django_db_blocker):
    own = ConnectionHandler({"default": {"ENGINE": "console.db.backends.sqlite3", "NAME": str(path)}})["default"]
    with django_db_blocker.unblock(), closing(own), own.cursor() as cursor:
        assert cursor.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
        for _ in range(14):
            cursor.execute("BEGIN")
            cursor.execute("INSERT INTO t VALUES (zeroblob(1000000))")
            own.commit()
    assert checkpoints == ["guarded"] * 3
    assert Path(f"{path}-wal").stat().st_size <= wal.LONG_BYTES


def test_so_does_that_of_a_connections_file(path, checkpoints):
    with opened(f"sqlite:///{path}") as erp:
        assert erp.driver.raw.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
        erp.execute("INSERT INTO t VALUES (zeroblob(5000000))")
    assert checkpoints == ["guarded"]


def test_there_is_no_checkpoint_while_someone_writes(path, checkpoints):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert not wal.checkpoint(path)
    assert not checkpoints


def test_nothing_else_asks_for_a_checkpoint():
    root = Path(__file__).parents[2]
    sources = [path for package in ("console", "runs", "schedules") for path in (root / package).rglob("*.py")]
    assert [path.name for path in sources if "wal_checkpoint" in path.read_text()] == ["wal.py"]
