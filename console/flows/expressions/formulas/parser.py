"""From a formula's text to its syntax tree, with Excel's precedence."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from console.common.wording import quoted
from console.flows.expressions.formulas.tokens import FormulaToken, Mistake, Span, tokens_of
from console.flows.expressions.limits import MAX_DEPTH, MAX_EXPRESSION
from console.flows.expressions.syntax import TOO_DEEP
from console.flows.records.numbers import MAX_DIGITS, TOO_LONG

MAX_ARGUMENTS = 255

# From the loosest to the tightest. Each goes from left to right, and a minus in front binds more tightly than all.
_LEVELS = [("=", "<>", "<", "<=", ">", ">="), ("&",), ("+", "-"), ("*", "/"), ("^",)]
_LEVEL = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True, slots=True)
class Literal:
    span: Span
    value: Any


@dataclass(frozen=True, slots=True)
class Reference:
    span: Span
    path: tuple[str, ...]  # as an expression names it: ("row", "Qty")
    column: str = ""  # in orders[Amount], the field that is taken from each record of the path


@dataclass(frozen=True, slots=True)
class Chain:
    """Values with signs of one level between them. It is flat, so that a long sum is not a deep tree."""

    span: Span
    operands: tuple["Node", ...]
    signs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FunctionCall:
    span: Span  # of its name
    name: str
    arguments: tuple["Node", ...]


Node = Literal | Reference | Chain | FunctionCall


def parse(formula: str) -> Node:
    """`formula` is what follows the =."""
    if len(formula) > MAX_EXPRESSION:
        raise Mistake(f"A formula can be at most {MAX_EXPRESSION:,} characters long.", (MAX_EXPRESSION, len(formula)))
    return _Parser(formula).whole()


class _Parser:
    def __init__(self, formula: str) -> None:
        self._tokens = [*tokens_of(formula), FormulaToken("end", "", (len(formula), len(formula)))]
        self._separator = ";" if any(token.text == ";" for token in self._tokens) else ","
        self._at = 0
        self._depth = 0

    @property
    def _next(self) -> FormulaToken:
        return self._tokens[self._at]

    @property
    def _last(self) -> FormulaToken:
        return self._tokens[self._at - 1]

    def _take(self) -> FormulaToken:
        self._at += 1
        return self._last

    def _took(self, sign: str) -> bool:
        return self._next.text == sign and bool(self._take())

    def whole(self) -> Node:
        if self._next.kind == "end":
            raise Mistake("The formula is empty. Write one such as [Qty] * [Unit price].", self._next.span)
        tree = self._value(0)
        if self._next.kind != "end":
            raise self._unexpected()
        return tree

    def _value(self, loosest: int) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Mistake(TOO_DEEP, self._next.span)
        start, tree = self._next.span[0], self._operand()
        while (level := _LEVEL.get(self._next.text, -1)) >= loosest:
            operands, signs = [tree], []
            while _LEVEL.get(self._next.text) == level:
                signs.append(self._take().text)
                operands.append(self._value(level + 1))
            tree = Chain((start, self._last.span[1]), tuple(operands), tuple(signs))
            if not level and signs[1:]:  # Excel would compare TRUE or FALSE with the third value
                raise Mistake("Compare two values at a time, as in AND([Qty] > 1, [Qty] < 10).", tree.span)
        self._depth -= 1
        return tree

    def _operand(self) -> Node:
        start = self._next.span[0]
        factors: list[Any] = []
        while self._next.text in ("+", "-"):
            factors += [-1] if self._take().text == "-" else []
        tree = self._primary()
        while self._took("%"):
            factors.append(Decimal("0.01"))
        span = start, self._last.span[1]
        operands = (tree, *(Literal(span, factor) for factor in factors))
        return Chain(span, operands, ("*",) * len(factors)) if factors else tree

    def _primary(self) -> Node:
        if self._next.kind not in ("number", "text", "field", "name") and self._next.text != "(":
            raise self._no_value()
        token = self._take()
        if token.kind == "number":
            return self._number(token)
        if token.kind == "text":
            return Literal(token.span, token.content)
        if token.kind == "field":
            return self._reference(token, ["row", token.content])
        if token.kind == "name":
            return self._call(token) if self._took("(") else self._name(token)
        tree = self._value(0)
        self._close(token)
        return tree

    def _number(self, token: FormulaToken) -> Literal:
        if len(token.text) > MAX_DIGITS or re.search(r"[eE][-+]?\d{3}", token.text):
            raise Mistake(TOO_LONG, token.span)
        if self._is_comma_in_number(self._at - 2) and re.match(r"0\d\d(?!\d)", token.text):
            cause = "Write a number with no thousands separator, as in 1000. Here the comma would begin another value."
            raise Mistake(cause, (self._tokens[self._at - 3].span[0], token.span[1]))
        text = f"{Decimal(token.text.replace(',', '.')):f}"
        return Literal(token.span, Decimal(text) if "." in text else int(text))

    def _name(self, token: FormulaToken) -> Node:
        name = token.text.lower()
        if self._next.text == "." or self._next.kind == "field":
            return self._reference(token, [name if name in ("params", "run", "origin") else token.text])
        if name in _BOOLEANS:
            return Literal(token.span, _BOOLEANS[name])
        words = [token]
        while self._next.kind == "name":
            words.append(self._take())
        text = " ".join(word.text for word in words)
        if re.fullmatch(r"[A-Za-z]{1,2}[0-9]+", text):
            cause = "Cells have no addresses here. Write the name of the column in square brackets, as in [Qty]."
        elif name in ("today", "now"):
            cause = f"A function needs its brackets: {name.upper()}()."
        else:
            cause = f'Write a field in square brackets, [{text[:80]}], or text in quotation marks, "{text[:80]}".'
        raise Mistake(cause, (token.span[0], words[-1].span[1]))

    def _reference(self, first: FormulaToken, path: list[str]) -> Reference:
        while self._took("."):
            if self._next.kind not in ("name", "field"):
                raise Mistake("A name is missing after the point.", self._last.span)
            path.append(self._take().content)
        column = self._take().content if self._next.kind == "field" and path[0] != "row" else ""
        span = first.span[0], self._last.span[1]
        if "" in path or (self._last.kind == "field" and not self._last.content):
            raise Mistake("Put the name of a field between [ and ].", span)
        if path[0] in ("run", "origin"):
            path = [part.lower() for part in path]
        return Reference(span, (*path, "records") if column else tuple(path), column)

    def _call(self, name: FormulaToken) -> FunctionCall:
        opening = self._last
        arguments: list[Node] = []
        while self._next.text != ")" and self._next.kind != "end":
            arguments.append(self._argument())
            if not self._took(self._separator):
                break
            if self._next.text == ")":
                arguments.append(self._argument())
        self._close(opening)
        if len(arguments) > MAX_ARGUMENTS:
            raise Mistake(f"A function takes at most {MAX_ARGUMENTS} values.", name.span)
        return FunctionCall(name.span, name.text.upper(), tuple(arguments))

    def _argument(self) -> Node:
        """One that is left out, as in IF([Paid], , 1), is blank."""
        return Literal(self._next.span, None) if self._next.text in (self._separator, ")") else self._value(0)

    def _close(self, opening: FormulaToken) -> None:
        if self._next.kind == "end":
            raise Mistake("This ( is never closed with ).", opening.span)
        if not self._took(")"):
            raise self._unexpected()

    def _is_comma_in_number(self, at: int) -> bool:
        if at < 1 or self._tokens[at].text != ",":
            return False
        before, _, after = self._tokens[at - 1 : at + 2]
        return before.kind == after.kind == "number" and after.span[0] - before.span[1] == 1

    def _no_value(self) -> Mistake:
        token = self._next
        if token.kind == "stray":
            return token.fault
        if not self._at:
            return Mistake(f"A value is missing before {quoted(token.text)}.", token.span)
        if wanted := {"==": "=", "=>": ">=", "=<": "<=", "**": "^", "><": "<>"}.get(self._last.text + token.text):
            return Mistake(f"Write {wanted} here.", (self._last.span[0], token.span[1]))
        return Mistake(f"A value is missing after {quoted(self._last.text)}.", self._last.span)

    def _unexpected(self) -> Mistake:
        token = self._next
        if self._is_comma_in_number(self._at):
            cause = "Write this number with a decimal point and no thousands separator, as in 1234.5."
            return Mistake(cause, (self._last.span[0], self._tokens[self._at + 1].span[1]))
        if token.text == "," and self._separator == ";":
            return Mistake("Separate values with commas or with semicolons, but not with both.", token.span)
        if token.text == ")":
            return Mistake("This ) has no ( before it.", token.span)
        if (word := token.text.upper()) in ("AND", "OR"):
            return Mistake(f"Write {word} in front of its conditions: {word}([Qty] > 1, [Qty] < 10).", token.span)
        if token.kind in ("number", "text", "field", "name") or token.text == "(":
            cause = f"Something is missing before {quoted(token.text)}: a sign such as * or &, or a separator."
            return Mistake(cause, token.span)
        return token.fault
