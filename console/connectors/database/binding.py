"""Binds each value so that the database can't take it for another, and find or change the wrong rows."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

from console.connectors.database.comparisons import BIND, BindComparison, comparisons
from console.flows.errors import StepError
from console.flows.records.values import as_text, shown
from console.flows.sql import sqltext
from console.flows.sql.database import Column
from console.flows.sql.sqltext import Statement

_BEFORE_LIST = re.compile(r"(?P<negated>\bnot\s+)?\bin\s*\(\s*\Z", re.IGNORECASE)
_NUMERAL = r"^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$"  # as both Python and MySQL read it
_YEAR_LAST = re.compile(r"\s*\d\d?[-/.] ?\d\d?[-/.] ?\d\d")
_MATCHES, _EXCLUDES = {"=", "in"}, {"<>", "not in"}
_KINDS = {"integer": "number", "decimal": "number", "float": "number", "date": "date", "datetime": "date"}


def bind_values(statement: Statement, binds: Mapping[str, Any], dialect: str) -> tuple[Statement, list[Any]]:
    """The value for each bind in turn. A list in `IN (:name)` becomes its items, or it would equal nothing."""
    if missing := [name for name in statement.binds if name not in binds]:
        raise StepError(sqltext.unbound(missing[0]))
    groups = []
    for name, before, after in zip(statement.binds, statement.code, statement.code[1:], strict=False):
        value = binds[name]
        if not (type(value) is list and (test := _BEFORE_LIST.search(before)) and after.lstrip().startswith(")")):
            groups.append([value])
        elif value or not test["negated"]:
            groups.append(value or [None])
        else:
            raise StepError(
                f"The list for :{name} is empty, so NOT IN would match every row. Put this step in an If that tests "
                "the list."
            )
    if any(len(group) > 1 for group in groups):
        sql = statement.render(lambda number: ", ".join([f":{statement.binds[number - 1]}"] * len(groups[number - 1])))
        statement = sqltext.read(sql, dialect)
    return statement, [value for group in groups for value in group]


def guard_comparisons(
    statement: Statement, values: list[Any], dialect: str, columns: Callable[[Statement], Sequence[Column]]
) -> Statement:
    """Refuses, or rewrites, the comparison of a column with a value of another kind.

    Every database guesses at 02/03/2027. SQLite puts any text after every number, and MySQL takes text for whatever
    number it starts with, or for 0, so that `code = 0` matches nearly every row.
    """
    numerals_only, columns = [], cache(columns)
    found = comparisons(statement)
    with_text = {each.span for each in found if each.operator.endswith("in") and isinstance(values[each.bind], str)}
    for each in found:
        value = values[each.bind]
        if each.assigns or not (doubts := _misread_against(value, each.operator, dialect)):
            continue
        kinds = {_KINDS.get(one.kind, one.kind) for one in columns(statement) if one.name.lower() == each.name}
        if len(kinds) != 1 or not kinds <= doubts:
            continue
        if (kind := kinds.pop()) == "text" and each.span in with_text:
            values[each.bind] = as_text(value)  # so that the whole list is compared as text
        elif kind == "text":
            numerals_only.append(each)
        elif kind == "number" and each.operator in _MATCHES and isinstance(value, str) and not re.search(r"\d", value):
            values[each.bind] = None  # it equals no number, which `:id = '' or id = :id` relies on
        else:
            start = f"The value for :{statement.binds[each.bind]}"
            end = f"is not plainly a {kind}, as “{each.name}” is. Convert it first, with | {kind}."
            raise StepError(f"{start} {end}", detail=f"{start}, {shown(value)}, {end}")
    return _matching_numerals(statement, numerals_only) if numerals_only else statement


def _misread_against(value: Any, operator: str, dialect: str) -> set[str]:
    """The kinds of column beside which this database would misread the value. Few values have any."""
    if isinstance(value, str):
        if dialect == "sqlite" and operator in _MATCHES | _EXCLUDES:
            return set()  # it compares what is written, and any column may hold text
        is_open_bound = not value.strip() and operator not in _MATCHES
        is_no_number = dialect in ("sqlite", "mysql") and not is_open_bound and not re.match(_NUMERAL, value)
        return {kind for kind, doubtful in [("date", _YEAR_LAST.match(value)), ("number", is_no_number)] if doubtful}
    if dialect != "mysql":
        return set()
    return {"number"} if isinstance(value, date) else {"text"} if isinstance(value, int | Decimal) else set()


def _matching_numerals(statement: Statement, found: list[BindComparison]) -> Statement:
    """Has MySQL compare a number only with text that reads as one."""
    sql = BIND.join(statement.pieces)
    for (start, end), each in sorted({each.span: each for each in found}.items(), reverse=True):
        test, joint = ("NOT REGEXP", "OR") if each.operator in _EXCLUDES else ("REGEXP", "AND")
        sql = f"{sql[:start]}({each.column} {test} '{_NUMERAL}' {joint} {sql[start:end]}){sql[end:]}"
    first, *rest = sql.split(BIND)
    return sqltext.read(first + "".join(map(":{}{}".format, statement.binds, rest)), "mysql")
