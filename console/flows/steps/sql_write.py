from typing import Literal

from console.flows.context import Context
from console.flows.database import Write
from console.flows.errors import RecordError
from console.flows.fields import FieldNames, Kind, OnError, Source, ask
from console.flows.sqlstep import DatabaseStep
from console.flows.step import Group
from console.validation import Name
from console.wording import counted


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
        with self.database(context).writing(self.table, self.key, context.control) as write:
            written = self._feed(context, write)
        context.wrote(written, "Wrote {records} to a database")

    def trial(self, context: Context) -> None:
        database = self.database(context)
        if self.table not in database.tables():  # a step that Try passed over may make it
            context.skip(f"Try writes nothing, and found no table “{self.table}” to check the records against.")
            return
        fitting = self._feed(context, database.checking(self.table, self.key))
        context.skip(f"Try writes nothing. {counted(fitting)} would fit the table's columns.")

    def _feed(self, context: Context, write: Write) -> int:
        taken = 0
        for batch in context.batches(self.source):
            refused = write(batch)
            for position, cause, detail in refused:
                context.reject(batch, position, RecordError(cause, detail=detail))
            taken += len(batch) - len(refused)
        return taken
