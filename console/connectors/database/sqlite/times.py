"""Compares a SQLite column with a bound time as times.

SQLite compares them as text, where 2027-01-10 comes before 2027-01-10 00:00:00, and 2027-01-10T07:00 after
2027-01-10 08:00.
"""

import sqlite3
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any

from console.connectors.database import errors
from console.connectors.database.comparisons import BIND, BindComparison, comparisons, tables
from console.connectors.database.driver import Driver
from console.connectors.database.errors import Diagnosis
from console.flows.errors import StepError
from console.flows.sql.sqltext import Statement

NOT_A_TIME = Diagnosis(
    "The SQL compares a time with a column that holds a number, or a date that is not written as 2027-01-31. "
    "For seconds since 1970, compare with unixepoch(:name)."
)

_FURTHEST = timedelta(days=2)  # whatever its offset, a time that is dated further off sorts rightly as text


class TimeText(str):
    """A time that is bound as text, marked so that its comparisons can be rewritten."""


class TimeComparer:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        driver.raw.create_function("tickwell_time", 1, self._standard, deterministic=True)

    def rewritten(self, statement: Statement, values: list[Any]) -> tuple[Statement, list[Any]]:
        is_stored = statement.words[:1] == ("create",) and "table" not in statement.words[:3]
        if is_stored or not any(type(value) is TimeText for value in values):
            return statement, values
        sql, parts, done, used = BIND.join(statement.pieces), [], 0, set()
        for (start, end), group in groupby(comparisons(statement), lambda each: each.span):
            found = list(group)
            if all(type(values[each.bind]) is TimeText and not each.assigns for each in found):
                self._require_times(statement, found[0].name)
                parts += [sql[done:start], _together(found, values)]
                done = end
                used |= {each.bind for each in found}
        pieces = tuple("".join([*parts, sql[done:]]).split(BIND))
        kept = [at for at in range(len(values)) if at not in used]
        binds = tuple(statement.binds[at] for at in kept)
        return Statement(pieces, binds, statement.words, pieces), [values[at] for at in kept]

    def _require_times(self, statement: Statement, name: str) -> None:
        """Numbers sort before all text, so no row would ever be found. One value shows what a column holds."""
        column, samples = self._driver.quote(name), []
        for table in tables(statement):
            sql = f"SELECT t.{column} FROM {self._driver.quote(table)} t WHERE t.{column} <> '' LIMIT 1"
            try:
                samples += self._driver.run(sql).fetchall()
            except sqlite3.OperationalError as error:  # not every such name is a table with that column
                if self._driver.diagnose(error) is errors.LOCKED:
                    raise
        for (sample,) in samples:
            with suppress(AttributeError, TypeError, ValueError):
                self._standard(sample)
                return
        if samples:
            raise StepError(NOT_A_TIME.message)

    def _standard(self, value: Any) -> str | None:
        """Blank text is no time."""
        if value is None or value == "":
            return None
        return self._driver.coercer.clock(datetime.fromisoformat(value.strip())).isoformat(" ")


def _together(found: list[BindComparison], values: list[Any]) -> str:
    """The condition for one comparison, for both ends of BETWEEN, or for all the items of IN."""
    column, operator = found[0].column, found[0].operator
    if operator in ("<>", "in", "not in"):
        listed = ", ".join(f"'{values[each.bind]}'" for each in found)
        return f"(tickwell_time({column}) {'IN' if operator == 'in' else 'NOT IN'} ({listed}))"
    return f"({' AND '.join(_condition(each, values[each.bind]) for each in found)})"


def _condition(comparison: BindComparison, bound: str) -> str:
    """Text decides wherever it can, which keeps an index useful."""
    column, operator, day = comparison.column, comparison.operator, date.fromisoformat(bound[:10])
    early = f"'{max(day, date.min + _FURTHEST) - _FURTHEST}'"
    late = f"'{day + _FURTHEST}'" if day <= date.max - _FURTHEST else "':'"  # which sorts after the digits
    # SQLite stamps whole seconds, so a range starts and ends on one, or it would miss a row from its first second.
    standard = f"iif({column} GLOB '????-??-?? ??:??:??', {column}, tickwell_time({column}))"
    exact = f"{standard} {operator} '{bound[:19] if operator in ('>=', '<') else bound}'"
    if operator == "=":
        return f"({column} >= {early} AND {column} < {late} AND {exact})"
    dated = f"substr({column}, 5, 1) = '-'"
    if operator.startswith(">"):
        return f"({column} >= {early} AND ({column} >= {late} AND {dated} OR {exact}))"
    return f"({column} < {late} AND ({column} < {early} AND {dated} OR {exact}))"
