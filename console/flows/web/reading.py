"""The settings that settle doubts about a CSV or XML reply, as those of `read_files` do for a file."""

from typing import Literal

from console.flows.context import Context
from console.flows.fields import FieldNames, Kind, Part, ask
from console.flows.formats.base import Reading
from console.flows.formats.choices import Delimiter
from console.flows.formats.labels import QUOTES, SKIP_OR_KEEP
from console.flows.formats.xml_lists import Lists

SkipOrKeep = Literal["skip", "keep"] | None


class ReplyReading(Part):
    delimiter: Delimiter = ask(Kind.TEXT, "Delimiter", "If empty, it is found.", default="")
    header_row: int | None = ask(Kind.NUMBER, "Header row", "Its line.", default=None, ge=1, le=1000)
    columns: FieldNames = ask(Kind.NAMES, "Columns", "Their names, if the reply has no header.", default=[])
    total_row: SkipOrKeep = ask(
        Kind.CHOICE, "Total row", "For a row that looks like a total.", default=None, labels=SKIP_OR_KEEP
    )
    notes: SkipOrKeep = ask(
        Kind.CHOICE, "Notes", "For rows that look like notes or footers.", default=None, labels=SKIP_OR_KEEP
    )
    quotes: Literal["enclose", "text"] | None = ask(
        Kind.CHOICE, "Quotation marks", "Whether they enclose values or are part of them.", default=None, labels=QUOTES
    )
    lists: FieldNames = ask(Kind.NAMES, "Lists", "XML elements that are lists even when they stand once.", default=[])

    def options(self, context: Context) -> Reading:
        return Reading(**self.model_dump(exclude={"lists"}), lists=Lists.of_step(context, self.lists))
