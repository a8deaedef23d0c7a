"""Looking a value up in a table. The compiler gives the filter the open table in place of its code."""

from collections.abc import Mapping
from typing import Any

from jinja2 import nodes

from console.flows.errors import StepError
from console.flows.expressions.access import Frame
from console.flows.expressions.decimal_marks import Paths, respelt
from console.flows.expressions.library import FILTERS
from console.flows.expressions.syntax import BadExpression
from console.flows.records.batches import Column
from console.flows.records.numbers import SAY_MARK
from console.flows.tables.reading import TABLES
from console.flows.tables.uses import TableUse

FAIL = object()


def use_in(arguments: Mapping[str, Any]) -> TableUse:
    """The table and column are fixed text, so that grants and columns can be checked before any run."""
    match arguments:
        case {"key": key, "table": nodes.Const(value=str(code)), "column": nodes.Const(value=str(column))} if column:
            return TableUse(code, column, len(key.items) if isinstance(key, nodes.List | nodes.Tuple) else 1)
        case {"table": nodes.Const(value="")}:
            raise BadExpression("Choose the table and column to look up.")
    raise BadExpression('Name the table and its column in quotation marks, as in lookup("countries", "Name").')


def opened(frame: Frame, code: str) -> Column:
    if TABLES not in frame.names:
        raise StepError("A table can be looked up only in a run, or in Try.")
    return [frame.names[TABLES][code]] * frame.size


def as_keys(frame: Frame, keys: Column, code: str, paths: Paths) -> Column:
    """With the text that is looked for among numbers in plain spelling."""
    are_numbers = [column.type == "number" for column in opened(frame, code)[0].layout.key]
    if not any(are_numbers):
        return keys
    if all(are_numbers):
        return respelt(frame, keys, paths, SAY_MARK)
    if any(type(key) is not list or len(key) != len(are_numbers) for key in keys):  # which the table refuses
        return keys
    parts = zip(zip(*keys, strict=True), are_numbers, strict=True)
    plain = [respelt(frame, part, paths, SAY_MARK) if is_number else part for part, is_number in parts]
    return list(map(list, zip(*plain, strict=True)))


def _all(keys: Column, tables: Column, columns: Column, otherwise: Column) -> Column:
    return tables[0].look_up(keys, columns[0], None if otherwise[0] is FAIL else otherwise) if keys else []


@FILTERS.add("lookup", '"DE" | lookup("countries", "Name")', bulk=_all)
def lookup(key: Any, table: Any, column: str, otherwise: Any = FAIL) -> Any:
    """That column of the [table's](tables.md) row with this key. With no such row or `otherwise`, the record is bad."""
    return _all([key], [table], [column], [otherwise])[0]
