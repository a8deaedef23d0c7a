"""What a statement's text shows of the tables that it uses, and of the column that each bound value is for.

It knows only the plain forms, and says nothing of the others.
"""

import re
from collections.abc import Iterator, Set
from functools import lru_cache
from typing import NamedTuple

from console.flows.sql.sqltext import Statement

_PART = r"""(?:[^\W\d][\w$#]*+|"[^"]++"|`[^`]++`|\[[^\]]++\])"""
_NAME = rf"{_PART}(?:\.{_PART})*+"
BIND = "\0"  # stands for each bind in a statement's text, as no SQL holds it
_OPERATOR = r"<>|!=|<=|>=|(?<![<!])[>=]|<(?!>)"
_STARTS = r"(?:[(,]|\b(?:where|and|or|not|on|when|having|set)\b)\s*+"
_ENDS = r"(?=\s*+(?:[),;]|\Z|(?!collate\b|at\b)[a-z]))"
_FORMS = [
    re.compile(rf"(?P<after>{_STARTS})(?P<whole>{form}){_ENDS}", re.IGNORECASE)
    for form in [
        rf"(?P<column>{_NAME})\s*(?P<operator>{_OPERATOR})\s*{BIND}",
        rf"(?P<reversed>{BIND})\s*(?P<operator>{_OPERATOR})\s*(?!case\b|not\b)(?P<column>{_NAME})",
        rf"(?P<column>{_NAME})\s+(?P<operator>between)\s+{BIND}\s+and\s+{BIND}",
        rf"(?!not\b)(?P<column>{_NAME})\s+(?P<operator>(?:not\s+)?in)\s*\(\s*{BIND}(?:\s*,\s*{BIND})*+\s*\)",
    ]
]
_INSERT = re.compile(rf"\binto\s+{_NAME}\s*\((?P<columns>[^()]*)\)\s*values\s*\(", re.IGNORECASE)
_BESIDE_DATE = re.compile(rf"(?<![\w$#])({_NAME})\s*(?:[<>=]+|between)\s*(?:date|timestamp)?\s*'\d{{4}}-[\d :.-]*'")
_ZONING = {"convert_tz", "sys_extract_utc", "unix_timestamp"}
_MIRRORED = str.maketrans("<>", "><")
_CLAUSES = {"select", "from", "where", "group", "order", "having", "set", "values", "returning", "update"}
_BESIDE = {*"+-<>=!", "between", "in", "like"}
_BEFORE_TABLE = {"from", "join", "update", "into", "using", "insert", "merge"}


class BindComparison(NamedTuple):
    """Such as `column >= :bind`, however it was written. BETWEEN is two, and IN is one for each item."""

    column: str  # as it is written
    operator: str  # <, <=, >, >=, =, <>, in or not in
    bind: int  # its position among the statement's binds
    span: tuple[int, int]  # in the statement's text, where each bind counts as one character
    assigns: bool  # it may be part of a SET

    @property
    def name(self) -> str:
        return _parts(self.column)[-1].lower()


@lru_cache(maxsize=256)
def comparisons(statement: Statement) -> list[BindComparison]:
    code, found = BIND.join(statement.code), []
    for match in sorted((match for form in _FORMS for match in form.finditer(code)), key=re.Match.start):
        before = code[: match.start("whole")]
        operator = match["operator"].translate(_MIRRORED) if "reversed" in match.re.groupindex else match["operator"]
        assigns = operator == "=" and match["after"].strip().lower() in ("set", ",")
        operator = "<>" if operator in ("!=", "><") else " ".join(operator.lower().split())
        operators = [">=", "<="] if operator == "between" else [operator] * match["whole"].count(BIND)
        for bind, each in enumerate(operators, before.count(BIND)):
            found.append(BindComparison(match["column"], each, bind, match.span("whole"), assigns))
    return found


def columns_by_bind(statement: Statement) -> dict[int, str]:
    """By a bind's position, the column in lower case that it is compared with, assigned to or inserted in."""
    met = {each.bind: each.name for each in comparisons(statement)}
    code = BIND.join(statement.code)
    if insert := _INSERT.search(code):
        columns, bind, place, depth = _parts(insert["columns"].lower()), code.count(BIND, 0, insert.end()), 0, 1
        for mark in re.findall(f"[(),{BIND}]", code[insert.end() :]):
            depth += (mark == "(") - (mark == ")")
            place += mark == "," and depth == 1
            if not depth or place >= len(columns):
                break
            if mark == BIND:
                met.setdefault(bind, columns[place])
                bind += 1
    return met


def names(statement: Statement) -> set[str]:
    """Every name in the statement, in lower case."""
    return {part.lower() for part in _parts(" ".join(statement.code))}


def worked_on(statement: Statement, functions: Set[str]) -> set[str]:
    """The names, in lower case, that stand inside one of those functions, or beside an operator that has no bind."""
    code = BIND.join(statement.code).lower()
    for start, end in {each.span for each in comparisons(statement)}:
        code = code[:start] + " " * (end - start) + code[end:]
    return {
        part
        for before, token, after, calls in _in_context(code)
        if functions & calls or {before, after} & _BESIDE
        for part in _parts(token)
    }


def placed_in_calendar(statement: Statement, functions: Set[str]) -> set[str]:
    """The names, in lower case, that one of those functions takes or that are compared with a date in a string.

    A name that is first given a zone, by AT TIME ZONE or another function, is left out.
    """
    found = {
        part
        for _, token, after, calls in _in_context(BIND.join(statement.code).lower())
        if functions & calls and _ZONING.isdisjoint(calls) and after != "at"
        for part in _parts(token)[-1:]
    }
    return found | {_parts(name)[-1] for name in _BESIDE_DATE.findall(BIND.join(statement.pieces).lower())}


def tables(statement: Statement) -> set[str]:
    """The names that stand where SQL expects a table."""
    found, clause, previous = set(), "", ""
    for token in re.findall(rf"{_NAME}|\S", " ".join(statement.code)):
        if previous in _BEFORE_TABLE or (previous, clause) == (",", "from"):
            found.add(".".join(_parts(token)[-2:]))
        previous = token.lower()
        clause = previous if previous in _CLAUSES else clause
    return found - {""}


def _in_context(code: str) -> Iterator[tuple[str, str, str, set[str]]]:
    """Each token but for brackets, between its neighbours, with the functions whose call it stands in."""
    tokens, calls = ["", *re.findall(rf"{_NAME}|\S", code), ""], []
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token == "(":
            calls.append(before)
        elif token == ")":
            del calls[-1:]
        else:
            yield before, token, after, set(calls)


def _parts(text: str) -> list[str]:
    return [part.strip('"`[]') for part in re.findall(_PART, text)]
