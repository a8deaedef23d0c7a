"""The options that all formats with rows and columns share."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, Self

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.fields import Kind, setting
from console.flows.formats.base import ReadOptions, WriteOptions
from console.flows.formats.columns import ColumnOptions

SKIP_OR_KEEP = {"": "Fail if in doubt", "skip": "Skip", "keep": "Keep as records"}


class TableReadOptions(ColumnOptions, ReadOptions):
    header_row: int | None = setting(
        Kind.NUMBER, "Header row", "The line that names the columns.", default=None, ge=1, le=1000, advanced=True
    )
    total_row: Literal["skip", "keep", "skip_unchecked"] | None = setting(
        Kind.CHOICE,
        "Total row",
        "What to do with a row that looks like a total.",
        labels=SKIP_OR_KEEP | {"skip_unchecked": "Skip, even if it may be a record"},
        default=None,
        advanced=True,
    )
    notes: Literal["skip", "keep"] | None = setting(
        Kind.CHOICE,
        "Notes",
        "What to do with a row that looks like a note or a footer.",
        labels=SKIP_OR_KEEP,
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
    expects: Callable[[str], bool] = lambda name: False  # whether whatever takes the records counts on such a field

    def start(self, context: Context) -> Self:
        """A plain copy writes the first row back as it was, so it need not know whether that is a header."""
        readers = context.flow.readers(context.step_id)
        if readers and all(step.writes_header for step in readers):
            return self.model_copy(update={"expects": lambda name: True})
        return self.model_copy(update={"expects": partial(context.flow.expects, context.step_id)})

    def problems(self) -> Iterator[Problem]:
        if not all(column.is_only_name for column in self.columns):
            yield Problem("columns", "Widths are for a fixed-width file. Choose that as the format, or remove them.")
        elif not all(self.column_names):
            yield Problem("columns", "Each column needs a name.")


class TableWriteOptions(WriteOptions):
    header: bool = setting(
        Kind.BOOLEAN, "Header", "Put the fields' names in the first row.", default=True, advanced=True
    )
