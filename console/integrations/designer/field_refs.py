"""The expressions that the designer's pickers can show: a field with any conversions, or a literal.

A `FieldRef` is written as an expression and parsed back from one. An expression that doesn't round-trip stays as text.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from jinja2 import nodes

from console.common.errors import Invalid
from console.common.times import parse_time
from console.flows.expressions import syntax
from console.flows.parameters import Parameter
from console.flows.records.results import SIDES
from console.flows.records.values import as_text
from console.integrations.designer.conversions import CONVERSIONS, LOOKUP, quote

Path = tuple[str, ...]
StepNames = Mapping[str, str]  # by id

# Stands for what has yet to be picked. No step has this name, so the draft can't be activated while it is there.
NOT_CHOSEN = "not_chosen"
LITERALS = {"text": "Text", "number": "A number", "time": "A date"}
RUN_LABELS = {
    "started_at": "Time this run started",
    "event_time": "Time this run was due",
    "business_date": "Business date",
    "previous_success_time": "Time of the last successful run",
    "previous_event_time": "Time of the last scheduled run",
    "id": "Run number",
    "original_id": "Run number of the first attempt",
}

parsed = lru_cache(maxsize=4096)(syntax.parse)


class FieldRef(NamedTuple):
    source: str = ""  # a reference such as row.name, or one of LITERALS
    typed: str = ""  # a literal's text
    conversions: tuple[tuple[str, str], ...] = ()  # each one's key and argument

    @property
    def path(self) -> Path:
        with suppress(syntax.BadExpression):
            return () if self.source in LITERALS else _path(parsed(self.source))
        return ()

    @property
    def is_arithmetic(self) -> bool:
        return bool(self.conversions) and CONVERSIONS[self.conversions[-1][0]].is_arithmetic

    def expression(self) -> str:
        if self.source in LITERALS and self.typed:
            return _literal(self.source, self.typed)
        if not self.path:
            return NOT_CHOSEN
        text, loose = self.source, False
        for key, argument in self.conversions:
            conversion = CONVERSIONS[key]
            text = f"({text})" if loose and not conversion.is_arithmetic else text
            text, loose = f"{text} {conversion.suffix(argument)}", conversion.is_arithmetic
        return text

    def kind_after(self, kind: str) -> str:
        """The kind of value that the conversions make of a field of this kind."""
        for key, _ in self.conversions:
            kind = "" if key == LOOKUP else CONVERSIONS[key].result_kind or kind
        return kind

    def template(self) -> str:
        return f"{{{{ {self.expression()} }}}}"

    def label(self, steps: StepNames) -> str:
        if not self.path:
            return "…" if not self.typed else f"“{self.typed}”" if self.source == "text" else self.typed
        notes = [_note(key, argument) for key, argument in self.conversions]
        return label_of(self.path, steps) + (f" ({', '.join(notes)})" if notes else "")


class TemplatePiece(NamedTuple):
    text: str
    is_expression: bool

    def label(self, steps: StepNames) -> str:
        """The text of its chip. An expression that the pickers can't make has none."""
        ref = from_template(self.text) if self.is_expression else None
        return ref.label(steps) if ref and ref.path else ""


def pieces(template: str) -> Iterator[TemplatePiece]:
    """Splits a template into text and expressions. Joined, they give it back, even if it has a syntax error."""
    position = 0
    with suppress(syntax.BadExpression):
        while (start := template.find("{{", position)) >= 0:
            end = syntax.end_of_expression(template, start + 2) + 2
            yield TemplatePiece(template[position:start], False)
            yield TemplatePiece(template[start:end], True)
            position = end
    yield TemplatePiece(template[position:], False)


def with_returns_escaped(template: str) -> str:
    """The same template with each carriage return as an expression, since a browser turns a bare one into a newline."""
    return "".join(
        text if is_expression else text.replace("\r", '{{ "\\r" }}') for text, is_expression in pieces(template)
    )


def reference(*path: str) -> str:
    return path[0] + "".join(
        f".{part}" if part.isascii() and part.isidentifier() else f"[{quote(part)}]" for part in path[1:]
    )


def mention(name: str) -> str:
    """A step's name within a sentence, where one of several words would run into the rest."""
    return f"“{name}”" if " " in name and not name.startswith("“") else name


def label_of(path: Sequence[str], steps: StepNames) -> str:
    step = mention(steps.get(path[0], path[0]))
    match path:
        case ["row" | "params", *names]:
            return " › ".join(names)
        case ["run", name]:
            return RUN_LABELS.get(name, name)
        case ["origin", name]:
            return f"Record's {name}"
        case [_, "count"]:
            return f"Count of {step}"
        case [_, "rejected", "count"]:
            return f"Count set aside by {step}"
        case [_, "per_file", "count"]:
            return f"Count of files in {step}"
        case [_, side, "count"] if side in SIDES:
            return f"Count {SIDES[side]} in {step}"
        case [_, "first", *names] if names:
            return f"First {' › '.join(names)} of {step}"
    return f"{' › '.join(path[1:]).replace('_', ' ').capitalize()} of {step}"


def from_template(text: str) -> FieldRef | None:
    """None unless the whole template is one expression that a picker can show."""
    with suppress(syntax.BadExpression):
        match syntax.split(text):
            case [nodes.Expr() as node]:
                return from_node(node)
    return None


def from_node(node: Any) -> FieldRef | None:
    if any("\r" in str(getattr(each, "value", "")) for each in (node, *node.find_all(nodes.Const))):
        return None  # no box can hold a carriage return
    match node:
        case nodes.Name(name=name) if name == NOT_CHOSEN:
            return FieldRef()
        case nodes.Const(value=str(text)):
            return FieldRef("text", text) if text else None
        case nodes.Const(value=number) if number is not None and not isinstance(number, bool):
            return FieldRef("number", as_text(number))
        case nodes.Neg(node=nodes.Const()) if (ref := from_node(node.node)) and ref.source == "number":
            return FieldRef("number", f"-{ref.typed}")
        case nodes.Filter(node=nodes.Const(value=str(text)), name="date", args=[], kwargs=[]):
            return FieldRef("time", text)
    conversions: list[tuple[str, str]] = []
    while not (path := _path(node)):
        if len(conversions) > 8 or not (stripped := _strip_conversion(node)):
            return None
        node, conversion = stripped
        conversions.insert(0, conversion)
    return FieldRef(reference(*path), "", tuple(conversions))


def _literal(kind: str, typed: str) -> str:
    try:
        if kind == "time":
            parse_time(typed)
            return f"{quote(typed)} | date"
        return as_text(Parameter(name="number", type="number").read(typed)) if kind == "number" else quote(typed)
    except ValueError as error:
        raise Invalid(str(error)) from None


def _note(key: str, argument: str) -> str:
    conversion = CONVERSIONS[key]
    label = conversion.label[0].lower() + conversion.label[1:]
    if key == LOOKUP:
        code, _, column = argument.partition(":")
        return f"{column} in the table {code}" if column else label
    if key == "format":
        return argument
    return f"{argument} {label}" if conversion.is_arithmetic else f"{label} {argument}".strip()


def _path(node: Any) -> Path:
    """The names in a plain reference, of which there are at least two; otherwise none."""
    names: list[str] = []
    while not isinstance(node, nodes.Name):
        match node:
            case nodes.Getattr(attr=name) | nodes.Getitem(arg=nodes.Const(value=str(name))):
                names.insert(0, name)
            case _:
                return ()
        node = node.node
    return (node.name, *names) if names else ()


def _strip_conversion(node: Any) -> tuple[nodes.Node, tuple[str, str]] | None:
    """Takes off the last conversion, which is known by writing each one and comparing the trees."""
    side = "node" if isinstance(node, nodes.Filter) else "left"
    if not isinstance(node, nodes.Filter | nodes.Sub):
        return None
    shell = copy(node)
    setattr(shell, side, parsed("x"))
    texts = [as_text(each.value) for each in shell.find_all(nodes.Const)]
    arguments = [*texts[:2], ":".join(texts)] if texts[1:] else texts or [""]
    for argument, (key, conversion) in product(arguments, CONVERSIONS.items()):
        with suppress(Invalid, syntax.BadExpression):
            if parsed(f"x {conversion.suffix(argument)}") == shell:
                return getattr(node, side), (key, argument if conversion.argument_label else "")
    return None
