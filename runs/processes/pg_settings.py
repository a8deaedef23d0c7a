"""Keeps PostgreSQL on the indexes that the scheduler and worker are written for.

They only ever look up a few rows by key. But the planner goes by its last statistics, from when next to nothing was
queued, and in a burst would read the whole of a table that it takes to be small.
"""

from typing import Any

from django.db.backends.signals import connection_created

SETTINGS = ["enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"]


def keep_to_indexes() -> None:
    """For every connection that this process opens from now on."""
    connection_created.connect(_steer)


def _steer(connection: Any, **kwargs: Any) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("; ".join(f"SET {name} = off" for name in SETTINGS))
