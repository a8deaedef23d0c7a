"""Browsing a connection's files, for whoever may use it."""

from functools import partial

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Invalid
from console.connections import asking, grants
from console.connections.models import Connection
from console.flows.errors import StepError
from console.flows.storage import browsing
from console.flows.storage.base import SOURCES

ACTION = "connection.browse"


def browse(
    connection: Connection, *, by: User, folder: str = "", search: str = "", file: str = ""
) -> browsing.FolderListing:
    """Call it outside any transaction, since it waits on another system."""
    grants.require_use(by, [connection.code])
    if connection.declaration.family not in SOURCES:
        raise Invalid(f"“{connection.name}” holds no files.")
    trail.record(by, ACTION, connection, after={"folder": folder[:1000] or "/"})
    try:
        return asking.ask(connection, partial(browsing.browse, folder=folder, search=search, file=file))
    except StepError as error:
        raise Invalid(error.message) from None
