"""What a statement's text shows of the tables that it uses, and of the column that each bound value meets.

It knows only the plain forms, and says nothing of the others.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from console.flows.sqltext import Statement

_PART = r"""(?:[^\W\d][\w$#]*+|"[^"]++"|`[^`]++`|\[[^\]]++\])"""
_NAME = rf"{_PART}(?:\.{_PART})*+"
_BIND = "\0"
_OPERATOR = r"<=|>=|(?<![<!])[>=]|<(?!>)"
_STARTS = r"(?:[(,]|\b(?:where|and|or|not|on|when|having|set)\b)\s*+"
_ENDS = r"(?=\s*+(?:[),;]|\Z|(?!collate\b|at\b)[a-z]))"
_FORMS = [
    re.compile(rf"(?P<after>{_STARTS})(?P<whole>{form}){_ENDS}", re.IGNORECASE)
    for form in [
        rf"(?P<column>{_NAME})\s*(?P<operator>{_OPERATOR})\s*{_BIND}",
        rf"(?P<reversed>{_BIND})\s*(?P<operator>{_OPERATOR})\s*(?!case\b|not\b)(?P<column>{_NAME})",
        rf"(?P<column>{_NAME})\s+(?P<operator>between)\s+{_BIND}\s+and\s+{_BIND}",
    ]
]
_MIRRORED = str.maketrans("<>", "><")
_CLAUSES = {"select", "from", "where", "group", "order", "having", "set", "values", "returning", "update"}
_BEFORE_TABLE = {"from", "join", "update", "into", "using", "insert", "merge"}


class Comparison(NamedTuple):
    """Such as `column >= :bind`, however it was written. BETWEEN is two."""

    column: str  # as it is written
    operator: str
    bind: int  # its position among the statement's binds
    span: tuple[int, int]  # in the statement's text, where each bind counts as one character
    assigns: bool  # it may be part of a SET

    @property
    def name(self) -> str:
        return _parts(self.column)[-1].lower()


@lru_cache(maxsize=256)
def comparisons(statement: Statement) -> list[Comparison]:
    code, found = _BIND.join(statement.code), []
    for match in sorted((match for form in _FORMS for match in form.finditer(code)), key=re.Match.start):
        before = code[: match.start("whole")]
        operator = match["operator"].translate(_MIRRORED) if "reversed" in match.re.groupindex else match["operator"]
        assigns = operator == "=" and match["after"].strip().lower() in ("set", ",")
        for later, each in enumerate([">=", "<="] if operator.isalpha() else [operator]):
            found.append(Comparison(match["column"], each, before.count(_BIND) + later, match.span("whole"), assigns))
    return found


def names(statement: Statement) -> set[str]:
    """In lower case."""
    return {part.lower() for part in _parts(" ".join(statement.code))}


def tables(statement: Statement) -> set[str]:
    """The names that stand where a table's may."""
    found, clause, previous = set(), "", ""
    for token in re.findall(rf"{_NAME}|\S", " ".join(statement.code)):
        if previous in _BEFORE_TABLE or (previous, clause) == (",", "from"):
            found.add(".".join(_parts(token)[-2:]))
        previous = token.lower()
        clause = previous if previous in _CLAUSES else clause
    return found - {""}


def _parts(text: str) -> list[str]:
    return [part.strip('"`[]') for part in re.findall(_PART, text)]
