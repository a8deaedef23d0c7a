"""How the scheduler's and worker's loops outlive a database that goes away."""

import logging

from django.db import InterfaceError, OperationalError, connection

OUTAGES = (OperationalError, InterfaceError)

logger = logging.getLogger(__name__)


def recover_from(error: Exception) -> None:
    """Drops this thread's connection, which may be dead, so that the next query opens another."""
    if isinstance(error, OUTAGES):
        logger.error("Waiting for the database: %s", error)
    else:
        logger.error("Trying again after a fault.", exc_info=error)
    connection.close()
