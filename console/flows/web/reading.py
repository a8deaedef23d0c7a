"""The file formats' read options, reworded where needed for the body of an HTTP reply."""

from typing import Literal

from console.flows.fields import FieldGroup, FieldNames, Kind, setting
from console.flows.formats.csv import QUOTES, Delimiter
from console.flows.formats.registry import FORMATS, with_options
from console.flows.formats.tables.options import DECIMAL_MARKS, NO_HEADER, SKIP_OR_KEEP, SkipOrKeep


@with_options(
    [format.read_options for format in FORMATS.values() if format.is_text and format.has_ending],
    # The reply and the step itself settle the first three. The others are for `read_files`.
    without=(
        "encoding",
        "records",
        "different_columns",
        "skip_first",
        "skip_last",
        "root",
        "record",
        "namespace",
        "xsd",
    ),
)
class ReplyReading(FieldGroup):
    delimiter: Delimiter = setting(Kind.TEXT, "Delimiter", "If empty, it is found.", default="")
    header_row: int | None = setting(
        Kind.NUMBER, "Header row", "Its line, or 0 if there is none.", default=None, ge=NO_HEADER, le=1000
    )
    columns: FieldNames = setting(Kind.NAMES, "Columns", "Their names, if the reply has no header.", default=[])
    total_row: SkipOrKeep | None = setting(
        Kind.CHOICE, "Total row", "For a row that looks like a total.", default=None, labels=SKIP_OR_KEEP
    )
    notes: SkipOrKeep | None = setting(
        Kind.CHOICE, "Notes", "For rows that look like notes or footers.", default=None, labels=SKIP_OR_KEEP
    )
    decimal: Literal[".", ","] | None = setting(
        Kind.CHOICE, "Numbers look like", "It settles whether 1.200 is 1.2.", default=None, labels=DECIMAL_MARKS
    )
    quotes: Literal["enclose", "text"] | None = setting(
        Kind.CHOICE, "Quotation marks", "Whether they enclose values or are part of them.", default=None, labels=QUOTES
    )
    lists: FieldNames = setting(
        Kind.NAMES, "Lists", "XML elements that are lists even when they stand once.", default=[]
    )
