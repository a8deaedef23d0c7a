from typing import Literal

from console.flows.context import Context
from console.flows.errors import RecordError
from console.flows.fields import FieldNames, Kind, OnError, Source, ask
from console.flows.sqlstep import DatabaseStep
from console.flows.step import Group
from console.validation import Name


class SqlWrite(DatabaseStep):
    title = "Write to a database"
    summary = "Adds records to a table, or updates the rows that are there. It writes all of them or none."
    icon = "table"
    group = Group.WRITE

    type: Literal["sql_write"]
    source: Source
    table: Name = ask(Kind.TABLE, "Table", "Each field goes to the column of the same name.")
    key: FieldNames = ask(
        Kind.FIELDS, "Key", "A row that matches on these is updated. With no key, every record is added.", default=[]
    )
    on_error: OnError = "fail"

    def run(self, context: Context) -> None:
        written = 0
        with self.database(context).writing(self.table, self.key, context.control) as write:
            for batch in context.batches(self.source):
                refused = write(batch)
                for position, cause, detail in refused:
                    context.reject(batch, position, RecordError(cause, detail=detail))
                written += len(batch) - len(refused)
        context.wrote(written, "Wrote {records} to a database")
