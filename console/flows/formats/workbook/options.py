"""A workbook's options, and what they make of merged cells and error cells."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.fields import FieldGroup, Kind, Source, one_or_more, setting
from console.flows.formats.base import Passes
from console.flows.formats.tables.cells import AnnotatedRow, Merge, column_letters, filled, text_at
from console.flows.formats.tables.header import Header
from console.flows.formats.tables.options import TableReadOptions, TableWriteOptions
from console.flows.records.batches import Batch

MAX_SHEETS = 100

_IDENTIFIES = re.compile(r"(?:\b|_)(?i:id|no|nr|number|code|year)\W*$|[a-z]I[Dd]$|#")
_CHOOSE = "Set merged cells to Repeat or First, under More options."


def _sheet_name(name: str) -> str:
    if not re.fullmatch(r"(?!')[^\\/?*:\[\]\x00-\x1f]{1,31}(?<!')", name):
        raise ValueError("A sheet's name has 1 to 31 characters, and none of \\ / ? * : [ ].")
    return name


class WorkbookReadOptions(TableReadOptions):
    sheet: str = setting(
        Kind.TEXT, "Sheet", "For a workbook, if several sheets hold records.", default="", advanced=True
    )
    merged_cells: Literal["repeat", "first"] | None = setting(
        Kind.CHOICE,
        "Merged cells",
        "Repeat the value in each cell, or leave it in the first. If not set, labels are repeated.",
        labels={"": "Repeat labels only", "repeat": "Repeat in each cell", "first": "Leave in the first"},
        default=None,
        advanced=True,
    )
    error_cells: Literal["bad", "empty"] = setting(
        Kind.CHOICE,
        "Error cells",
        "Whether #N/A and the like make a bad record, or are empty.",
        labels={"bad": "Bad record", "empty": "Empty"},
        default="bad",
        advanced=True,
    )


SheetName = Annotated[str, AfterValidator(_sheet_name)]


class Sheet(FieldGroup):
    name: SheetName = setting(Kind.TEXT, "Name", "On its tab.")
    source: Source


Sheets = Annotated[
    list[Sheet],
    BeforeValidator(one_or_more),
    setting(Kind.LIST, "Sheets", "For a workbook of several: each one's name and records.", advanced=True),
    Field(max_length=MAX_SHEETS),
]


def with_source(data: Any) -> Any:
    """Where there are sheets, `from` may be left out, and is then the first one's."""
    match data:
        case {"sheets": [{"from": source}, *_]} if not (data.get("from") or data.get("source")):
            return {**data, "from": source}
    return data


class Worksheet(NamedTuple):
    name: str
    batches: Iterable[Batch]
    fields: Sequence[str]


class WorkbookWriteOptions(TableWriteOptions):
    prominent: ClassVar = ("sheets",)

    sheet: SheetName = setting(Kind.TEXT, "Sheet", "For Excel, the sheet's name.", default="Records", advanced=True)
    sheets: Sheets = []
    source: str = ""
    worksheets: Sequence[InstanceOf[Worksheet]] = ()

    @property
    def has_own_sheet(self) -> bool:
        """Whether the step's own records need one, before any others."""
        return all(sheet.source != self.source for sheet in self.sheets)

    def problems(self) -> Iterator[Problem]:
        names = [self.sheet] * self.has_own_sheet + [sheet.name for sheet in self.sheets]
        if len(set(map(str.casefold, names))) < len(names):
            yield Problem("sheets", "Two sheets have the same name.")

    def start(self, context: Context) -> Self:
        sources = {sheet.name: context.source(sheet.source) for sheet in self.sheets}
        sheets = [Worksheet(name, Passes(each, context.control), each.fields) for name, each in sources.items()]
        return self.model_copy(update={"worksheets": sheets})


def resolve_cells(options: WorkbookReadOptions, row: AnnotatedRow, line: int, header: Header) -> None:
    """Changes the row in place, and sets its `fault` where a choice is needed. Doing so twice changes nothing."""
    if not filled(row):
        return
    errors = list(row.errors)
    for merge in row.merges if options.merged_cells != "first" else ():
        columns = [column for column in header.names if merge.left <= column <= merge.right]
        covered = [column for column in columns if not text_at(row, column)]
        if merge.value is None or merge.top <= header.line or not covered:
            continue
        cell = f"The merged cell {column_letters(merge.left)}{merge.top}"
        if len(columns) > 1 and (not options.merged_cells or filled(row) == [merge.left]):
            row.fault = f"{cell} lies across several columns. {_CHOOSE}"
        elif not options.merged_cells and _may_be_amount(merge, header):
            row.fault = f"{cell} holds a number, which a sum would count for each of its rows. {_CHOOSE}"
        else:
            row.extend([None] * (covered[-1] + 1 - len(row)))
            for column in covered:
                row[column] = merge.value
            errors += covered if merge.is_error else []
    if options.error_cells == "empty":
        for column in errors:
            row[column] = None
        row.errors = ()
    elif errors:
        row.fault = (
            f"The cell {column_letters(errors[0])}{line} holds an error, such as #N/A, and no value. "
            "Fix it, or set error cells to Empty, under More options."
        )


def _may_be_amount(merge: Merge, header: Header) -> bool:
    """A whole number that is in the first column, or in one such as “Order no”, only names something."""
    if type(merge.value) is int:
        return merge.left > min(header.names) and not _IDENTIFIES.search(header.names.get(merge.left, ""))
    return type(merge.value) is Decimal
