"""A cursor whose server finds the next rows while Python converts the last."""

from typing import Any

import psycopg
from psycopg import generators, pq
from psycopg.errors import error_from_result

from console.connectors.database.postgresql import loaders

_NAME = "tickwell"


class PrefetchingCursor(psycopg.RawServerCursor[Any]):
    """It keeps one FETCH under way, so the connection is busy from the first `fetchmany` until the rows end."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        super().__init__(connection, _NAME)
        self._held: list[Any] = []
        self._asked = 0  # the rows that are under way
        self._has_ended = False

    def fetchmany(self, size: int = 1) -> list[Any]:
        while len(self._held) < size and not self._has_ended:
            if not self._asked:
                self._ask(size)
            result = self._receive()[0]
            if result.status != pq.ExecStatus.TUPLES_OK:
                raise error_from_result(result)
            self._has_ended = result.ntuples < self._asked
            if not self._has_ended:
                self._ask(size)
            self._held += loaders.load_rows(self, result)
        rows, self._held = self._held[:size], self._held[size:]
        return rows

    def close(self) -> None:
        try:
            if self.connection.pgconn.transaction_status == pq.TransactionStatus.ACTIVE:
                self._receive()
        finally:
            super().close()

    def _ask(self, count: int) -> None:
        self.connection.pgconn.send_query(f"FETCH FORWARD {count} FROM {_NAME}".encode())
        self._asked = count

    def _receive(self) -> list[pq.abc.PGresult]:
        results: list[pq.abc.PGresult] = self.connection.wait(generators.execute(self.connection.pgconn))
        return results
