"""The settings that settle doubts about a CSV or XML reply, as those of `read_files` do for a file."""

from typing import Literal

from console.flows.context import Context
from console.flows.fields import FieldGroup, FieldNames, Kind, setting
from console.flows.formats.base import ReadOptions
from console.flows.formats.choices import Delimiter
from console.flows.formats.labels import QUOTES, SKIP_OR_KEEP
from console.flows.formats.xml_lists import Lists

SkipOrKeep = Literal["skip", "keep"] | None


class ReplyReading(FieldGroup):
    delimiter: Delimiter = setting(Kind.TEXT, "Delimiter", "If empty, it is found.", default="")
    header_row: int | None = setting(Kind.NUMBER, "Header row", "Its line.", default=None, ge=1, le=1000)
    columns: FieldNames = setting(Kind.NAMES, "Columns", "Their names, if the reply has no header.", default=[])
    total_row: SkipOrKeep = setting(
        Kind.CHOICE, "Total row", "For a row that looks like a total.", default=None, labels=SKIP_OR_KEEP
    )
    notes: SkipOrKeep = setting(
        Kind.CHOICE, "Notes", "For rows that look like notes or footers.", default=None, labels=SKIP_OR_KEEP
    )
    quotes: Literal["enclose", "text"] | None = setting(
        Kind.CHOICE, "Quotation marks", "Whether they enclose values or are part of them.", default=None, labels=QUOTES
    )
    lists: FieldNames = setting(
        Kind.NAMES, "Lists", "XML elements that are lists even when they stand once.", default=[]
    )

    def options(self, context: Context) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"lists"}), lists=Lists.of_step(context, self.lists))
