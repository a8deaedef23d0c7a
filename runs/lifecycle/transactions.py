"""How a scheduler and a worker in one process take turns at SQLite's one write lock.

Left to SQLite, whoever finds it taken sleeps for up to 100 ms before trying again, long after the other has finished.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock

from django.conf import settings
from django.db import transaction

_writing = Lock()


@contextmanager
def serialized() -> Iterator[None]:
    """A transaction, which must be the outermost."""
    with _writing if settings.EMBEDDED else nullcontext(), transaction.atomic():
        yield
