"""From text to Jinja's syntax trees, and to the formulas that have a parser of their own."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import Lexer, Token
from jinja2.parser import Parser

from console.common.half_characters import paired
from console.common.wording import quoted
from console.flows.expressions.limits import MAX_DEPTH, MAX_EXPRESSION, MAX_TEMPLATE
from console.flows.records.numbers import MAX_DIGITS, TOO_LONG

TOO_DEEP = f"This is nested more than {MAX_DEPTH} deep. Spread it over two steps."
UNCLOSED = {'"': "A quotation mark is opened and never closed.", "[": "A [ is never closed with ]."}

_STATEMENT = re.compile(r"\{%-?\s*(for|if|set|raw|include|import|macro|with|block|extends)\b")
_QUOTE_OR_BRACE = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}'"]""", re.DOTALL)

FORMULA_TEXT = r'"(?:[^"]|"")*+"'
FORMULA_FIELD = r"\[@\[[^\]]*+\]\]|\[(?:[^\]]|\]\])*+\]"
_FORMULA_START = re.compile(r"\s*=")
_IN_FORMULA = re.compile(rf'{FORMULA_TEXT}|{FORMULA_FIELD}|\}}\}}|["\[]')


class BadExpression(Exception):
    """A fault that shows without running anything."""


class Formula(NamedTuple):
    text: str  # what follows the =


class _Lexer(Lexer):
    def wrap(
        self, stream: Iterable[tuple[int, str, str]], name: str | None = None, filename: str | None = None
    ) -> Iterator[Token]:
        """Keeps the digits of a number, which Jinja would turn into a float, and reads \\ud83d\\ude00 as JSON does."""
        for line, kind, text in stream:
            if kind in ("float", "integer") and (len(text) > MAX_DIGITS or re.search(r"[eE][-+]?[\d_]{3}", text)):
                raise BadExpression(TOO_LONG)
            if kind == "float":
                exact: Any = Decimal(f"{Decimal(text):f}")
                yield Token(line, kind, exact)
            elif kind == "string":
                [token] = super().wrap([(line, kind, text)], name, filename)
                yield token._replace(value=paired(token.value))
            else:
                yield from super().wrap([(line, kind, text)], name, filename)


class _Environment(Environment):
    @cached_property
    def lexer(self) -> Lexer:
        return _Lexer(self)


_JINJA = _Environment()


def split(template: str) -> list[str | nodes.Expr | Formula]:
    """A template's text and expressions, in order. Jinja would also act on {#, {% and {{-, and change line ends."""
    if len(template) > MAX_TEMPLATE:
        raise BadExpression(f"This can be at most {MAX_TEMPLATE:,} characters long.")
    parts: list[str | nodes.Expr | Formula] = []
    position = 0
    while (start := template.find("{{", position)) >= 0:
        end = end_of_expression(template, start + 2)
        parts += [template[position:start], parse(template[start + 2 : end])]
        position = end + 2
    parts.append(template[position:])
    if any(isinstance(part, str) and _STATEMENT.search(part) for part in parts):
        raise BadExpression("{% … %} is not available. Use {{ a if test else b }}, the join filter, or a step.")
    return [part for part in parts if part != ""]


def copied_field(template: str) -> str | None:
    """If it is nothing but a field of the record, as {{ row.id }} is, that field's name."""
    match split(template):
        case [nodes.Getattr(node=nodes.Name(name="row"), attr=name)]:
            return name
        case [nodes.Getitem(node=nodes.Name(name="row"), arg=nodes.Const(value=str() as name))]:
            return name
    return None


def has_braces(condition: str) -> bool:
    """A condition may leave them out."""
    return "{{" in condition and not _FORMULA_START.match(condition)


def end_of_expression(template: str, start: int) -> int:
    if _FORMULA_START.match(template, start):
        return _end_of_formula(template, start)
    depth = 0
    for mark in _QUOTE_OR_BRACE.finditer(template, start):
        if mark[0] in ("'", '"'):
            raise BadExpression(UNCLOSED['"'])
        if depth <= 0 and template.startswith("}}", mark.start()):
            return mark.start()
        depth += (mark[0] == "{") - (mark[0] == "}")
    raise BadExpression("A {{ is never closed with }}.")


def _end_of_formula(template: str, start: int) -> int:
    for mark in _IN_FORMULA.finditer(template, start):
        if mark[0] == "}}":
            return mark.start()
        if mark[0] in ('"', "["):
            raise BadExpression(UNCLOSED[mark[0]])
    raise BadExpression("A {{ is never closed with }}.")


def parse(expression: str) -> nodes.Expr | Formula:
    expression = expression.strip()
    if expression.startswith("="):
        return Formula(expression[1:])
    if not expression:
        raise BadExpression("There is nothing between {{ and }}.")
    if len(expression) > MAX_EXPRESSION:
        raise BadExpression(f"An expression can be at most {MAX_EXPRESSION:,} characters long.")
    try:
        parser = Parser(_JINJA, expression, state="variable")
        tree = parser.parse_expression()
        if parser.stream.eos:
            return tree
        cause = _unexpected(parser.stream.current)
    except TemplateSyntaxError as error:
        message = error.message or ""
        cause = "It ends too soon." if "end of template" in message else f"{message[:1].upper()}{message[1:]}."
        if re.search("[“”‘’]", message):
            cause = "Put text between straight quotation marks: \" or '."
    except RecursionError:
        raise BadExpression(TOO_DEEP) from None
    raise BadExpression(f"{quoted(expression)} can't be understood. {cause}")


def _unexpected(token: Token) -> str:
    hints = {"assign": " To compare, write ==.", "name": ' A field with a space is written row["Unit price"].'}
    return f"{quoted(str(token.value))} is not expected there.{hints.get(token.type, '')}"
