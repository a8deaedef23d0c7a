"""PostgreSQL, with settings for its sessions that also hold behind a pooler such as pgbouncer.

A pooler refuses them at start-up, and may give each transaction another session, which other clients use next. So there
they are set for each transaction.
"""

from typing import Any, Self

import psycopg
from django.db.backends.postgresql import base, schema

# Django's own is written in Python and takes ten times as long. The session is in UTC, so both give the same.
_TIME_LOADER: Any = psycopg.adapters.get_loader(psycopg.adapters.types["timestamptz"].oid, psycopg.pq.Format.TEXT)


class DatabaseSchemaEditor(schema.DatabaseSchemaEditor):
    def __enter__(self) -> Self:
        """A migration holds no lease, and may think for longer than one between two statements."""
        super().__enter__()
        if self.atomic_migration:
            self.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        return self


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = DatabaseSchemaEditor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.session_settings: dict[str, str] = self.settings_dict["SESSION_SETTINGS"]
        self.is_pooled = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.adapters.register_loader("timestamptz", _TIME_LOADER)
        return connection

    def create_cursor(self, name: str | None = None) -> Any:
        """Django's would put its loader back. No cursor has a name, since none is kept on the server."""
        return self.connection.cursor()

    def binary_cursor(self) -> Any:
        """Its results are not written out as text and parsed again. Django's own cursors can't ask for that."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        with self.wrap_database_errors:
            cursor = psycopg.Cursor(self.connection)
        cursor.format = psycopg.pq.Format.BINARY
        return self._prepare_cursor(cursor)  # type: ignore[attr-defined]

    def init_connection_state(self) -> None:
        super().init_connection_state()
        with self.wrap_database_errors:
            [(process,)] = self.connection.execute("SELECT pg_backend_pid()")
        self.is_pooled = process != self.connection.info.backend_pid  # a pooler gives its clients numbers of its own
        if not self.is_pooled:
            self._configure("SESSION")

    def set_autocommit(self, autocommit: bool, force_begin_transaction_with_broken_autocommit: bool = False) -> None:
        super().set_autocommit(autocommit, force_begin_transaction_with_broken_autocommit)
        if self.is_pooled and not autocommit:
            self._configure("LOCAL")

    def _configure(self, scope: str) -> None:
        statements = [f"SET {scope} {name} = {value}" for name, value in self.session_settings.items()]
        try:
            with self.wrap_database_errors:
                self.connection.execute("; ".join(statements))
        except BaseException:
            self.close()  # no `atomic` has begun, so none would turn autocommit back on
            raise
