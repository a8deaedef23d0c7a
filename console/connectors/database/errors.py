"""Why a database said no, in words that quote no value. What it said itself often does, so that goes in `detail`."""

from typing import NamedTuple


class Cause(NamedTuple):
    words: str
    of_record: bool = False  # one record is at fault, and the others may be written
    of_connection: bool = False


DUPLICATE = Cause("Another row already has a value that must be unique.", of_record=True)
REQUIRED = Cause("A column that needs a value got none.", of_record=True)
REFERENCE = Cause("It would leave a row that refers to one that doesn't exist.", of_record=True)
RULE = Cause("It breaks one of the table's rules.", of_record=True)
GENERATED = Cause("It gives a value to a column whose values the database makes itself.", of_record=True)
TOO_LONG = Cause("A value is too long for its column.", of_record=True)
TOO_BIG = Cause("A number is too large for its column.", of_record=True)
BAD_VALUE = Cause("A value is not of the kind that the database expects.", of_record=True)
BAD_TEXT = Cause("A value holds a character that the database can't store.", of_record=True)

SYNTAX = Cause("The SQL has a syntax error.")
READ_ONLY = Cause("This would change the database, but only reading is allowed.")
LOCKED = Cause("Another program is holding a lock in the database. Try again later.")
STOPPED = Cause("The database stopped the statement before it finished.")
FULL = Cause("The database has run out of space or memory.")
OTHER = Cause("The database refused the statement.")

SIGN_IN = Cause("The database refused the user name or password.", of_connection=True)
NO_DATABASE = Cause("The server has no such database, or the user may not open it.", of_connection=True)
UNREACHABLE = Cause("The database server can't be reached.", of_connection=True)
SILENT = Cause("The database server did not answer in time.", of_connection=True)
LOST = Cause("The connection to the database was lost.", of_connection=True)


class Fault(NamedTuple):
    """Why some rows were not written."""

    cause: Cause
    detail: str = ""


NO_ROW = Fault(Cause("No row has that key.", of_record=True))


def quoting(said: str) -> Cause:
    """For faults that the database words with names from the SQL alone."""
    return Cause(f"The database says: {said.rstrip('.')}.")
