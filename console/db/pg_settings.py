"""Keeps PostgreSQL's query planner on the indexes that the scheduler and worker are written for.

They only ever look up a few rows by key. But the planner goes by its last statistics, from when next to nothing was
queued, and in a burst would read the whole of a table that it takes to be small.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

SETTINGS = ["enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"]


@contextmanager
def keep_to_indexes() -> Iterator[None]:
    """For the connections that this thread opens in the block. Background jobs read in bulk, and need other plans."""
    own: Any = connections[DEFAULT_DB_ALIAS]
    usual = getattr(own, "session_settings", {})
    own.session_settings = usual | dict.fromkeys(SETTINGS, "off")
    try:
        yield
    finally:
        own.session_settings = usual
        own.close()
