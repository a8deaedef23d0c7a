"""What the templates that send payments to a bank share."""

from typing import Annotated

from console.common.errors import Invalid
from console.common.validation import Code
from console.connections.catalog import TableDescription
from console.flows.fields import FieldName, Kind, setting
from console.flows.storage.base import STORAGE
from schedules.gallery.base import Data, constant, named_columns

# The run's number sets it apart from this installation's other files, and the time from those of a restored one.
FILE_ID = '{{ run.started_at | format("YYYYMMDDHHmmss", zone="UTC") }}-{{ run.id }}'
PROMISE = "The next file holds what did not reach the bank, and nothing that did. If that is in doubt, you are asked."

Bank = Annotated[Code, setting(Kind.CONNECTION, "Send to", "The bank's SFTP server, or a folder.", types=[STORAGE])]
Status = Annotated[FieldName | None, setting(Kind.FIELD, "Status", labels={"": "There is none"})]


def status_is(column: str | None, values: str, blank: str) -> str:
    """The condition that a row's status is one of those that were typed in a blank. Empty if it has no status."""
    wanted = [value.strip().lower() for value in values.split(",") if value.strip()]
    if column and not wanted:
        raise Invalid.at(blank, "Say which status this is.")
    if wanted and not column:
        raise Invalid.at("status", "Choose the column that holds the status.")
    return f"row.status | text | trim | lower in [{', '.join(map(constant, wanted))}]" if wanted else ""


def query(id: str, database: str, table: TableDescription, /, **columns: str | None) -> Data:
    """A view that gives a payment twice over must not have it paid twice, so equal rows count once."""
    sql = f"select distinct {named_columns(table, **columns)}\nfrom {table.quoted}\norder by 1"
    return {"id": id, "type": "sql_query", "connection": database, "sql": sql}


def unsent(source: str, key: str, **compared: str) -> list[Data]:
    """Steps that end in `unsent`. Only the key is remembered, with any `compared` values, so that a payment whose
    amount or payee is edited afterwards is not sent again. Two that differ and have one key are both set aside, before
    the memory, which would otherwise forget that the first had gone.
    """
    match = {"in": source, "match": {key: key}}
    return [
        {"id": "numbered_once", "type": "lookup", "from": source, **match, "on_error": "set_aside"},
        {"id": "keys", "type": "map", "from": "numbered_once", "fields": {key: f"{{{{ row.{key} }}}}", **compared}},
        {"id": "new", "type": "only_changed", "from": "keys", "key": [key]},
        {"id": "unsent", "type": "lookup", "from": "new", **match},
    ]


def checked(fields: Data) -> list[Data]:
    """Steps that end in `checked` and `sums`. Bad records go before the sums are taken, so those are the file's."""
    return [
        {"id": "checked", "type": "map", "from": "unsent", "fields": fields, "on_error": "set_aside"},
        {"id": "sums", "type": "summarize", "from": "checked", "totals": {"total": "sum(amount)"}},
    ]
