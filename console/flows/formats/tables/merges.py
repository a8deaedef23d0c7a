"""Gives the merged cells and error cells of a worksheet's row the values that its record is to have."""

import re
from decimal import Decimal

from console.flows.formats.base import ReadOptions
from console.flows.formats.tables.cells import filled, text_at
from console.flows.formats.tables.header import Header
from console.flows.formats.tables.marks import Marked, Merge, column_letters

_IDENTIFIES = re.compile(r"(?:\b|_)(?i:id|no|nr|number|code|year)\W*$|[a-z]I[Dd]$|#")
_CHOOSE = "Set merged cells to Repeat or First, under More options."


def settle(row: Marked, line: int, header: Header, options: ReadOptions) -> None:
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
