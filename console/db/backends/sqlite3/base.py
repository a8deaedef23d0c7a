"""SQLite, with its checkpoints left to `console.common.wal`."""

from functools import cached_property
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

from console.common import wal


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.executescript(wal.PRAGMAS)
        return connection

    def commit(self) -> None:
        super().commit()
        self._checkpointer.after_commit()

    @cached_property
    def _checkpointer(self) -> wal.Checkpointer:
        return wal.Checkpointer(Path(self.settings_dict["NAME"]))
