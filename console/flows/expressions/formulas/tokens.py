"""Takes a formula's text apart, and spells the names in it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from console.common.wording import quoted
from console.flows.expressions.syntax import FORMULA_FIELD, FORMULA_TEXT, UNCLOSED, BadExpression

Span = tuple[int, int]

_NAME = r"[^\W\d]\w*"
_KINDS = {
    "space": r"\s+",
    "text": FORMULA_TEXT,
    "field": FORMULA_FIELD,
    "number": r"(?:[0-9]+(?:MARK[0-9]+|\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    "name": _NAME,
    "sign": r"<>|<=|>=|[-+*/^&%=<>(),;.]",
    "stray": ".",
}
_PATTERN = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items())
_WITH_COMMAS, _WITH_SEMICOLONS = (re.compile(_PATTERN.replace("MARK", mark), re.DOTALL) for mark in (r"\.", "[.,]"))
_STRAYS = {
    **UNCLOSED,
    ":": "There are no ranges of cells here. List the fields, as in SUM([Net], [Tax]).",
    "!": "For “is not”, write <>.",
    "×": "To multiply, write *.",
    "÷": "To divide, write /.",
    **dict.fromkeys("'“”„‘’", 'Put text between straight double quotation marks: "DE".'),
    **dict.fromkeys("{}", "A formula needs no braces. Write a field as [Unit price]."),
    **dict.fromkeys("$€£", "Write a number without its currency sign, and a field as [Unit price]."),
}


class Mistake(BadExpression):
    """A fault in a formula, with the stretch of its text that is to blame."""

    def __init__(self, cause: str, span: Span) -> None:
        super().__init__(cause)
        self.span = span


class FormulaToken(NamedTuple):
    kind: str
    text: str
    span: Span

    @property
    def content(self) -> str:
        """Of a text or a field, what it stands for. [@Qty] and [@[Unit price]] are how Excel's tables write fields."""
        if self.kind == "text":
            return self.text[1:-1].replace('""', '"')
        if self.kind != "field":
            return self.text
        return self.text[3:-2] if self.text.startswith("[@[") else self.text[1:-1].removeprefix("@").replace("]]", "]")

    @property
    def fault(self) -> Mistake:
        return Mistake(_STRAYS.get(self.text) or f"{quoted(self.text)} is not expected there.", self.span)


def tokens_of(formula: str) -> list[FormulaToken]:
    """Where values are separated by semicolons, a number may have a decimal comma, as it does in such an Excel."""
    tokens = list(_tokens(formula, _WITH_COMMAS))
    return list(_tokens(formula, _WITH_SEMICOLONS)) if any(token.text == ";" for token in tokens) else tokens


def _tokens(formula: str, pattern: re.Pattern[str]) -> Iterator[FormulaToken]:
    for found in pattern.finditer(formula):
        if (kind := found.lastgroup or "") != "space":
            yield FormulaToken(kind, found[0], found.span())


def spelt(path: Sequence[str]) -> str:
    """How a formula refers to what an expression calls row.qty, params.rate or orders.records."""
    match path:
        case ["row", *fields]:
            return ".".join(map(_field, fields))
        case [step, "records", field]:
            return step + _field(field)
    return ".".join(part if re.fullmatch(_NAME, part) else _field(part) for part in path)


def _field(name: str) -> str:
    field = f"[{name.replace(']', ']]')}]"
    return f"[@{field}]" if name.startswith("@") else field


def renamed(formula: str, old: Sequence[str], new: str) -> str:
    """With the last name of the path `old`, which is (STEP,) or ("params", NAME), changed wherever it is used."""
    tokens = tokens_of(formula)
    for at, token in reversed(list(enumerate(tokens))):
        before = [each.text.lower() for each in tokens[max(at - 2, 0) : at]]
        if token.content != old[-1] or token.kind == "text":
            continue
        if old[1:]:
            is_meant = before == ["params", "."]
        else:
            is_meant = token.kind == "name" and before[-1:] != ["."] and formula[token.span[1] :].lstrip()[:1] != "("
        if is_meant:
            formula = formula[: token.span[0]] + new + formula[token.span[1] :]
    return formula
