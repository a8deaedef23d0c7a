"""Tells an outage of Tickwell's own database from a fault in a statement."""

import sqlite3

from django.db import Error, InterfaceError, OperationalError

# Errors that the drivers' exception classes would misclassify
_SESSION_ENDED, _READ_ONLY, _PAST_A_LIMIT = "25P03", "25006", "54"
_BAD_STATEMENT = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG)


def is_outage(error: BaseException | None) -> bool:
    """Whether the same work may succeed later, so that no request, run or schedule is to blame."""
    if not isinstance(error, Error):
        return False
    state = getattr(error.__cause__, "sqlstate", None) or ""
    if state.startswith(_PAST_A_LIMIT) or getattr(error.__cause__, "sqlite_errorcode", None) in _BAD_STATEMENT:
        return False
    return state in (_SESSION_ENDED, _READ_ONLY) or isinstance(error, OperationalError | InterfaceError)
