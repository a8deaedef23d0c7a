"""How long-running loops survive a fault, or an outage of the database."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from console.db.errors import is_outage

logger = logging.getLogger(__name__)


def recover_from(error: Exception) -> None:
    """Drops this thread's connection, which may be dead, so that the next query opens another."""
    if is_outage(error):
        logger.error("Waiting for the database: %s", error)
    else:
        logger.error("Trying again after a fault.", exc_info=error)
    connection.close()


@contextmanager
def log_and_continue(failure: str) -> Iterator[None]:
    """For work whose fault must hold up no other. An outage of the database is still raised."""
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception(failure)
