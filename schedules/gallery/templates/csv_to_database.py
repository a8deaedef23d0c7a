from typing import Literal

from console.common.validation import Code
from console.flows.fields import Kind, setting
from console.flows.formats.tables.options import DECIMAL_MARKS
from console.flows.storage.base import STORAGE
from schedules.gallery.base import (
    Data,
    GalleryTemplate,
    Key,
    TableTemplate,
    TemplateInputs,
    Text,
    Topic,
    key_of,
    literal,
)

ALL_REFUSED = "The table refused every row, so the files stay where they are. The rows that were set aside say why."


class _SourceBlanks(GalleryTemplate):
    """A class of its own, so that these blanks come before the database's."""

    source: Code = setting(Kind.CONNECTION, "Read from", "An SFTP server, a folder or a bucket.", types=[STORAGE])
    pattern: Text = setting(
        Kind.TEXT,
        "Files",
        "Such as orders/*.csv. Their headers name the table's columns, and must include the key.",
        default="*.csv",
        picker="files",
    )
    decimal: Literal["", ".", ","] = setting(
        Kind.CHOICE,
        "Their numbers look like",
        "It settles whether 1.200 is 1.2 or twelve hundred.",
        labels=DECIMAL_MARKS,
        default="",
    )


class CsvToDatabase(TableTemplate, _SourceBlanks):
    slug = "csv-to-database"
    title = "CSV files from SFTP into a database"
    summary = "Loads CSV files into a table, sets bad rows aside with their cause, and moves the files to an archive."
    icon = "file-input"
    topic = Topic.LOAD
    promise = "The files stay where they are, and the next run loads them. No row is ever added twice."

    # With no key, a run that died between writing the rows and archiving the files would have them added again.
    key: Key = []

    def flow(self, inputs: TemplateInputs) -> Data:
        target = {"connection": self.database, "table": self.table, "key": key_of(inputs.table, self.key)}
        mark = {"decimal": self.decimal} if self.decimal else {}
        return {
            "steps": [
                {"id": "files", "type": "read_files", **watching(self.source, self.pattern), **mark},
                {"id": "loaded", "type": "sql_write", "from": "files", **target, "on_error": "set_aside"},
                failing_if_all_refused(ALL_REFUSED),
            ]
        }


def watching(connection: str, pattern: str) -> Data:
    return {"connection": connection, "pattern": literal(pattern), "error_folder": "unreadable", "after": "archive"}


def failing_if_all_refused(text: str) -> Data:
    """When not one row of `files` is `loaded`, the fault is likely in the set-up, and must not pass for a success."""
    return {
        "id": "all_refused",
        "name": "Was every row set aside?",
        "type": "if",
        "condition": "{{ files.count > 0 and loaded.count == 0 }}",
        "then": [{"id": "give_up", "name": "Fail the run", "type": "stop", "outcome": "failed", "text": text}],
    }
