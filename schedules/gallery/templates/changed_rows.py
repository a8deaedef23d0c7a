from typing import Literal

from console.common.validation import Code, Name
from console.flows.fields import FieldName, Kind, setting
from console.flows.formats.csv import USUAL_DELIMITERS
from console.flows.storage.base import STORAGE
from console.flows.storage.paths import as_name
from console.integrations.changed_rows import PARAMETER, ChangedRowsQuery, last_run_parameter, remembering_step, select
from schedules.gallery.base import Columns, Data, Key, TableTemplate, TemplateInputs, key_of, literal

# UTC keeps the files in order when clocks go back, and the run's number sets a retry's file apart from its original's.
SUFFIX = '{{ run.started_at | format("YYYYMMDD-HHmmss", zone="UTC") }}-{{ run.id }}'


class ChangedRows(TableTemplate):
    slug = "changed-rows-to-file"
    title = "Changed rows to a file"
    summary = "Writes the rows of a table that were added or changed since the last successful run to a new file."
    icon = "file-output"
    promise = "The next run's file holds the rows that it missed. The first file holds every row."
    previews_file = True
    time_columns = ("changed_at",)

    changed_at: FieldName = setting(
        Kind.FIELD, "Time of the last change", "The column that is set whenever a row changes."
    )
    key: Key = []
    columns: Columns = []
    to: Code = setting(Kind.CONNECTION, "Write to", "A folder, an SFTP server or a bucket.", types=[STORAGE])
    file_name: Name | None = setting(
        Kind.TEXT, "File name", "The time and the run's number are added. If empty, the table's name.", default=None
    )
    format: Literal["csv", "xlsx", "json"] = setting(
        Kind.CHOICE, "Format", "", default="csv", labels={"csv": "CSV", "xlsx": "Excel", "json": "JSON"}
    )
    delimiter: Literal[",", ";", "tab", "|"] = setting(
        Kind.CHOICE, "Delimiter", "For CSV: what separates the values.", default=",", labels=USUAL_DELIMITERS
    )

    def flow(self, inputs: TemplateInputs) -> Data:
        table = inputs.table
        changes = ChangedRowsQuery(self.changed_at, key_of(table, self.key))
        sql = select(table, self.columns or table.names, changes)
        stem = literal(as_name(self.file_name or self.table).removesuffix(f".{self.format}"))
        path = f"{stem}-{SUFFIX}.{self.format}"
        query = {"connection": self.database, "sql": sql, "bind": changes.bind(table, PARAMETER)}
        file = {"connection": self.to, "path": path, "if_empty": "skip"}
        if self.format == "csv" and self.delimiter != ",":
            file["delimiter"] = self.delimiter
        return {
            "parameters": [last_run_parameter(PARAMETER)],
            "steps": [
                {"id": "table", "type": "sql_query", **query},
                changes.only_changed_step("changed", "table"),
                {"id": "file", "type": "write_file", "from": "changed", **file},
                remembering_step("remember", PARAMETER),
            ],
        }
