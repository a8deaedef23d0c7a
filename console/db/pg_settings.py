"""Keeps PostgreSQL's query planner on the indexes that the scheduler and worker are written for.

They only ever look up a few rows by key. But the planner goes by its last statistics, from when next to nothing was
queued, and in a burst would read the whole of a table that it takes to be small.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.signals import connection_created

SETTINGS = ["enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"]


@contextmanager
def keep_to_indexes() -> Iterator[None]:
    """For the connections that this thread opens in the block. Background jobs read in bulk, and need other plans."""
    own = connections[DEFAULT_DB_ALIAS]

    def configure(connection: Any, **kwargs: Any) -> None:
        if connection is own and connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("; ".join(f"SET {name} = off" for name in SETTINGS))

    connection_created.connect(configure)
    try:
        yield
    finally:
        connection_created.disconnect(configure)
        own.close()
