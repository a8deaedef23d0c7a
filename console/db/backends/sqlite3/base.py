"""SQLite, with its checkpoints left to `console.common.wal`."""

from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base, operations, schema

from console.common import wal


class DatabaseOperations(operations.DatabaseOperations):
    def convert_datetimefield_value(self, value: Any, expression: Any, connection: Any) -> Any:
        """The connection is in UTC. Django's own conversion is several times slower, which shows in long lists."""
        if type(value) is datetime and not value.tzinfo:
            return datetime.combine(value, value.time(), UTC)
        return value and super().convert_datetimefield_value(value, expression, connection)


class DatabaseSchemaEditor(schema.DatabaseSchemaEditor):
    def _remake_table(self, model: Any, *args: Any, **kwargs: Any) -> None:
        """SQLite alters a table by copying it, and the copy would give out again the ids above its highest row."""
        with self.connection.cursor() as cursor:
            cursor.execute("SELECT seq, name FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
            given = cursor.fetchone()
        super()._remake_table(model, *args, **kwargs)  # type: ignore[misc]
        if given:
            self.execute("UPDATE sqlite_sequence SET seq = MAX(seq, %s) WHERE name = %s", given)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    SchemaEditorClass = DatabaseSchemaEditor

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
