"""Checkpoints SQLite's write-ahead log in a way that the WAL-reset bug can't reach.

Before 3.51.3, a checkpoint that starts just as another connection's commit restarts the log may count pages as copied
that never were, and so lose them: https://sqlite.org/wal.html#walresetbug. So no connection checkpoints by itself, and
ours runs under the write lock, when no commit can happen. SQLite's own FULL, RESTART and TRUNCATE would not do, as they
go on without that lock when it is busy. The last connection to close checkpoints too, but then it is alone.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

LONG_BYTES = 4_000_000

# For every connection that writes. The limit cuts the file back when the log restarts, so its size tells if it is long.
PRAGMAS = f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={LONG_BYTES}"


class Checkpointer:
    def __init__(self, database: Path) -> None:
        self._database = database.resolve()
        self._log = Path(f"{self._database}-wal")
        self._tried_at = 0  # the log's size

    def after_commit(self) -> None:
        """Never fails, since the commit has succeeded. If someone else is writing, a later commit does the work."""
        with suppress(OSError, sqlite3.Error):
            size = self._log.stat().st_size
            if size <= LONG_BYTES:
                self._tried_at = 0
            elif abs(size - self._tried_at) > LONG_BYTES // 4:  # a long read may keep it from restarting
                self._tried_at = size if checkpoint(self._database) else self._tried_at


def checkpoint(database: Path) -> bool:
    """False if someone is writing. It takes two connections, since one that is in a transaction can't checkpoint."""
    with suppress(sqlite3.OperationalError), closing(_connect(database)) as lock, closing(_connect(database)) as copier:
        lock.execute("BEGIN IMMEDIATE")
        copier.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        return True
    return False


def _connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{database.resolve().as_uri()}?mode=rw", uri=True, timeout=0, isolation_level=None)
