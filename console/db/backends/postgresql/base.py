"""PostgreSQL, with settings for its sessions that also hold behind a pooler such as pgbouncer.

A pooler refuses them at start-up, and may give each transaction another session, which other clients use next. So there
they are set for each transaction.
"""

from typing import Any

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.session_settings: dict[str, str] = self.settings_dict["SESSION_SETTINGS"]
        self.is_pooled = False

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
