"""The causes of database errors, in messages that quote no value. The database's own text goes in `detail`."""

from typing import NamedTuple

from console.common import half_characters
from console.common.wording import counted


class Diagnosis(NamedTuple):
    message: str
    of_record: bool = False  # one record is at fault, and the others may be written
    of_connection: bool = False


DUPLICATE = Diagnosis("Another row already has a value that must be unique.", of_record=True)
REQUIRED = Diagnosis("A column that needs a value got none.", of_record=True)
REFERENCE = Diagnosis("It would leave a row that refers to one that doesn't exist.", of_record=True)
RULE = Diagnosis("It breaks one of the table's rules.", of_record=True)
GENERATED = Diagnosis("It gives a value to a column whose values the database makes itself.", of_record=True)
TOO_LONG = Diagnosis("A value is too long for its column.", of_record=True)
TOO_BIG = Diagnosis("A number is too large for its column.", of_record=True)
BAD_VALUE = Diagnosis("A value is not of the kind that the database expects.", of_record=True)
BAD_TEXT = Diagnosis("A value holds a character that the database can't store.", of_record=True)
HALF_CHARACTER = Diagnosis(half_characters.CAUSE, of_record=True)

SYNTAX = Diagnosis("The SQL has a syntax error.")
NO_SUCH_NAME = Diagnosis("The SQL names a table or column that doesn't exist.")
READ_ONLY = Diagnosis("This would change the database, but only reading is allowed.")
LOCKED = Diagnosis("Another program is holding a lock in the database.")
STOPPED = Diagnosis("The database stopped the statement before it finished.")
FULL = Diagnosis("The database has run out of space or memory.")
OTHER = Diagnosis("The database refused the statement.")

SIGN_IN = Diagnosis("The database refused the user name or password.", of_connection=True)
NO_DATABASE = Diagnosis("The server has no such database, or the user may not open it.", of_connection=True)
UNREACHABLE = Diagnosis("The database server can't be reached.", of_connection=True)
SILENT = Diagnosis("The database server did not answer in time.", of_connection=True)
LOST = Diagnosis("The connection to the database was lost.", of_connection=True)


class WriteFault(NamedTuple):
    """Why some rows were not written."""

    cause: Diagnosis
    detail: str = ""


NO_ROW = WriteFault(Diagnosis("No row has that key.", of_record=True))


def locked(seconds: int) -> Diagnosis:
    return Diagnosis(
        f"{LOCKED.message} This connection waits at most {counted(seconds, 'second')} for one. "
        "Try again later, or raise its “Longest wait for a lock”."
    )


def quoting(said: str) -> Diagnosis:
    """For an error whose text holds only names from the SQL, so that every role may see it."""
    return Diagnosis(f"The database says: {said.rstrip('.')}.")
