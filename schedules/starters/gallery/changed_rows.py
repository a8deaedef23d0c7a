from typing import Literal

from console.flows.fields import FieldName, Kind, ask
from console.flows.storage.fields import TYPES
from console.flows.storage.paths import as_name
from console.validation import Code, Name
from schedules.starters.base import Columns, Data, Key, Setting, TableStarter, literal

# The time keeps the files in order, and the run's number sets a retry's file apart from its original's.
SUFFIX = '{{ run.started_at | format("YYYYMMDD-HHmmss") }}-{{ run.id }}'


class ChangedRows(TableStarter):
    slug = "changed-rows-to-file"
    title = "Changed rows to a file"
    summary = "Writes the rows of a table that were added or changed since the last successful run to a new file."
    icon = "file-output"
    promise = "The next run's file holds the rows that it missed. The first file holds every row."
    labels = {"csv": "CSV", "xlsx": "Excel", "json": "JSON"}

    changed_at: FieldName = ask(Kind.FIELD, "Time of the last change", "The column that is set whenever a row changes.")
    key: Key = []
    columns: Columns = []
    to: Code = ask(Kind.CONNECTION, "Write to", "A folder, or an SFTP server.", types=TYPES)
    file_name: Name | None = ask(
        Kind.TEXT, "File name", "The time and the run's number are added. If empty, the table's name.", default=None
    )
    format: Literal["csv", "xlsx", "json"] = ask(Kind.CHOICE, "Format", "", default="csv")

    def flow(self, setting: Setting) -> Data:
        table = setting.table
        key, stamp = table.key(self.key), table.quoted_columns[self.changed_at]
        wanted = {*key, *(self.columns or table.names)}
        sql = [
            f"select {table.listed([name for name in table.names if name in wanted])}",
            f"from {table.quoted}",
            f"where {stamp} >= :since or {stamp} is null",
            f"order by {table.listed(key)}",
        ]
        # Five minutes for rows that were committed late, and an hour for a database whose clock goes back in autumn.
        # A bare date says midnight for a change that was made much later.
        look_back = "minutes(65)" if table.kind_of(self.changed_at) == "datetime" else "days(2)"
        since = f"{{{{ params.lastRunTime - {look_back} }}}}"
        stem = literal(as_name(self.file_name or self.table).removesuffix(f".{self.format}"))
        path = f"{stem}-{SUFFIX}.{self.format}"
        query = {"connection": self.database, "sql": "\n".join(sql), "bind": {"since": since}}
        file = {"connection": self.to, "path": path, "if_empty": "skip"}
        return {
            "parameters": [
                {"name": "lastRunTime", "type": "datetime", "description": "When the last successful run started"}
            ],
            "steps": [
                {"id": "table", "type": "sql_query", **query},
                {"id": "changed", "type": "only_changed", "from": "table", "key": key},
                {"id": "file", "type": "write_file", "from": "changed", **file},
                {"id": "remember", "type": "assign", "parameter": "lastRunTime", "value": "{{ run.started_at }}"},
            ],
        }
