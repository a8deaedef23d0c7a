"""How the scheduler's and worker's loops outlive a database that goes away."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, InterfaceError, OperationalError, connection

OUTAGES = (OperationalError, InterfaceError)

# PostgreSQL's states that the driver's classes put on the wrong side
_SESSION_ENDED, _READ_ONLY, _PAST_A_LIMIT = "25P03", "25006", "54"

logger = logging.getLogger(__name__)


def is_outage(error: BaseException) -> bool:
    """Whether the same work may succeed later, so that no run or schedule is to blame."""
    state = (isinstance(error, Error) and getattr(error.__cause__, "sqlstate", None)) or ""
    return state in (_SESSION_ENDED, _READ_ONLY) or (isinstance(error, OUTAGES) and not state.startswith(_PAST_A_LIMIT))


def recover_from(error: Exception) -> None:
    """Drops this thread's connection, which may be dead, so that the next query opens another."""
    if is_outage(error):
        logger.error("Waiting for the database: %s", error)
    else:
        logger.error("Trying again after a fault.", exc_info=error)
    connection.close()


@contextmanager
def contained(failure: str) -> Iterator[None]:
    """For a chore whose fault must hold up no other work. An outage still ends the turn."""
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception(failure)
