"""Adding columns to a table in a user's database."""

from console.accounts.models import User
from console.connections import database_tables, grants
from console.connections.database_tables import NewColumns
from console.connections.models import Connection
from console.integrations import reserved


def add(connection: Connection, wanted: NewColumns, *, by: User) -> None:
    """Call it outside any transaction."""
    grants.require_use(by, [connection.code])
    reserved.require_free([connection])
    database_tables.add_columns(connection, wanted, by=by)
