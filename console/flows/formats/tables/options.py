"""The options that all formats with rows and columns share."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, Self

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.fields import Kind, setting
from console.flows.formats.base import ReadOptions, Reject, WriteOptions
from console.flows.formats.columns import ColumnOptions
from console.flows.records.decimal_marks import respelt, unsettled
from console.flows.records.results import OpenQuestion
from console.flows.records.store import Records

NO_HEADER = 0
NEEDS_COLUMNS = "With no header, the columns must be named here."
DECIMAL_MARKS = {"": "As each file shows", ".": "1,234.50", ",": "1.234,50"}
SKIP_OR_KEEP = {
    "": "Fail if in doubt",
    "skip": "Skip",
    "keep": "Keep as records",
    "skip_unchecked": "Skip, even if it may be a record",
}

SkipOrKeep = Literal["skip", "keep", "skip_unchecked"]


class TableReadOptions(ColumnOptions, ReadOptions):
    header_row: int | None = setting(
        Kind.NUMBER,
        "Header row",
        "The line that names the columns, or 0 if none does.",
        default=None,
        ge=NO_HEADER,
        le=1000,
        advanced=True,
    )
    total_row: SkipOrKeep | None = setting(
        Kind.CHOICE,
        "Total row",
        "What to do with a row that looks like a total.",
        labels=SKIP_OR_KEEP,
        default=None,
        advanced=True,
    )
    notes: SkipOrKeep | None = setting(
        Kind.CHOICE,
        "Notes",
        "What to do with a row that looks like a note or a footer.",
        labels=SKIP_OR_KEEP,
        default=None,
        advanced=True,
    )
    decimal: Literal[".", ","] | None = setting(
        Kind.CHOICE,
        "Numbers look like",
        "It settles whether 1.200 is 1.2 or twelve hundred, where a later step makes a number of it.",
        labels=DECIMAL_MARKS,
        default=None,
        advanced=True,
    )
    different_columns: Literal["fail", "empty"] = setting(
        Kind.CHOICE,
        "Different columns",
        "What to do if one file of a run has a column that another lacks.",
        labels={"fail": "Fail the run", "empty": "Leave empty"},
        default="fail",
        advanced=True,
    )
    # For a page that shows the file: its first rows with their lines, and then the header's line, or 0 if it has none.
    see_top: Callable[[Sequence[Any], Sequence[int]], None] = lambda rows, lines: None
    see_header: Callable[[int], None] = lambda line: None
    expects: Callable[[Sequence[str], bool], bool | None] = lambda *_: None  # as `Dataflow.expects`
    ask: Callable[[OpenQuestion], None] = lambda question: None

    def start(self, context: Context) -> Self:
        """A plain copy writes the first row back as it was, so it need not know whether that is a header."""
        readers = context.flow.readers(context.step_id)
        is_copy = readers and all(step.writes_header for step in readers)
        expects = (lambda *_: True) if is_copy else partial(context.flow.expects, context.step_id)
        return self.model_copy(update={"expects": expects, "ask": context.result.ask})

    def finish(self, records: Records, context: Context) -> Records:
        records.stated_mark = self.decimal or ""
        if context.limit and (found := unsettled(records)):  # only a dry run has someone to ask
            field, value = found
            point, comma = (re.sub(r"(\.\d+?)0+$", r"\1", respelt(value, mark).strip()) for mark in ".,")
            answers = {
                f"{point}, with a decimal point": {"decimal": "."},
                f"{comma}, with a decimal comma": {"decimal": ","},
            }
            self.ask(OpenQuestion(f"What number is {value.strip()}, under “{field}”?", answers))
        return records

    def silent(self, reject: Reject) -> Self:
        """For reading a file again, without saying anything twice."""
        callbacks = {
            name: TableReadOptions.model_fields[name].default for name in ("tell", "ask", "see_top", "see_header")
        }
        return self.model_copy(update=callbacks | {"reject": reject})

    def problems(self) -> Iterator[Problem]:
        if not all(column.is_only_name for column in self.columns):
            yield Problem("columns", "Widths are for a fixed-width file. Choose that as the format, or remove them.")
        elif not all(self.column_names):
            yield Problem("columns", "Each column needs a name.")
        elif self.header_row == NO_HEADER and not self.columns:
            yield Problem("columns", NEEDS_COLUMNS)


class TableWriteOptions(WriteOptions):
    header: bool = setting(
        Kind.BOOLEAN, "Header", "Put the fields' names in the first row.", default=True, advanced=True
    )
