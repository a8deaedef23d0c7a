"""How long-running loops survive a fault, or an outage of the database."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, InterfaceError, OperationalError, connection

# Errors that the drivers' exception classes would misclassify
_SESSION_ENDED, _READ_ONLY, _PAST_A_LIMIT = "25P03", "25006", "54"
_BAD_STATEMENT = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG)

logger = logging.getLogger(__name__)


def is_outage(error: BaseException | None) -> bool:
    """Whether the same work may succeed later, so that no request, run or schedule is to blame."""
    if not isinstance(error, Error):
        return False
    state = getattr(error.__cause__, "sqlstate", None) or ""
    if state.startswith(_PAST_A_LIMIT) or getattr(error.__cause__, "sqlite_errorcode", None) in _BAD_STATEMENT:
        return False
    return state in (_SESSION_ENDED, _READ_ONLY) or isinstance(error, OperationalError | InterfaceError)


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
