"""A value that was picked from a list, and perhaps converted: the expressions that need no typing.

Each is written as an expression and read back from one. What can't be read back exactly is not a pick.
"""

from collections.abc import Sequence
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
from console.flows.records.values import as_text
from console.integrations.designer.conversions import CONVERSIONS, quote

Path = tuple[str, ...]

# Stands for what has yet to be picked. No step has this name, so the draft can't be activated while it is there.
NOT_CHOSEN = "not_chosen"
LITERALS = {"text": "Text", "number": "A number", "time": "A date"}
RUN_LABELS = {
    "started_at": "Time this run started",
    "event_time": "Time this run was due",
    "previous_success_time": "Time of the last successful run",
    "previous_event_time": "Time of the last scheduled run",
    "id": "Run number",
    "original_id": "Run number of the first attempt",
}

parsed = lru_cache(maxsize=4096)(syntax.parse)


class Pick(NamedTuple):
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

    def template(self) -> str:
        return f"{{{{ {self.expression()} }}}}"

    def label(self) -> str:
        if not self.path:
            return "…" if not self.typed else f"“{self.typed}”" if self.source == "text" else self.typed
        notes = [_note(key, argument) for key, argument in self.conversions]
        return label_of(self.path) + (f" ({', '.join(notes)})" if notes else "")


def reference(*path: str) -> str:
    return path[0] + "".join(
        f".{part}" if part.isascii() and part.isidentifier() else f"[{quote(part)}]" for part in path[1:]
    )


def label_of(path: Sequence[str]) -> str:
    match path:
        case ["row" | "params", *names]:
            return " › ".join(names)
        case ["run", name]:
            return RUN_LABELS.get(name, name)
        case ["origin", name]:
            return f"Record's {name}"
        case [step, "count"]:
            return f"Count of {step}"
        case [step, "rejected", "count"]:
            return f"Count set aside by {step}"
        case [step, "first", *names] if names:
            return f"First {' › '.join(names)} of {step}"
    return f"{' › '.join(path[1:]).capitalize()} of {path[0]}"


def from_template(text: str) -> Pick | None:
    """The pick that this whole template is, if it is one."""
    with suppress(syntax.BadExpression):
        match syntax.split(text):
            case [nodes.Expr() as node]:
                return from_node(node)
    return None


def from_node(node: Any) -> Pick | None:
    match node:
        case nodes.Name(name=name) if name == NOT_CHOSEN:
            return Pick()
        case nodes.Const(value=str(text)):
            return Pick("text", text) if text else None
        case nodes.Const(value=number) if number is not None and not isinstance(number, bool):
            return Pick("number", as_text(number))
        case nodes.Neg(node=nodes.Const()) if (pick := from_node(node.node)) and pick.source == "number":
            return Pick("number", f"-{pick.typed}")
        case nodes.Filter(node=nodes.Const(value=str(text)), name="date", args=[], kwargs=[]):
            return Pick("time", text)
    conversions: list[tuple[str, str]] = []
    while not (path := _path(node)):
        if len(conversions) > 8 or not (peeled := _peel(node)):
            return None
        node, conversion = peeled
        conversions.insert(0, conversion)
    return Pick(reference(*path), "", tuple(conversions))


def read_number(typed: str) -> str:
    return as_text(Parameter(name="number", type="number").read(typed))


def _literal(kind: str, typed: str) -> str:
    try:
        if kind == "time":
            parse_time(typed)
            return f"{quote(typed)} | date"
        return read_number(typed) if kind == "number" else quote(typed)
    except ValueError as error:
        raise Invalid(str(error)) from None


def _note(key: str, argument: str) -> str:
    conversion = CONVERSIONS[key]
    label = conversion.label[0].lower() + conversion.label[1:]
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


def _peel(node: Any) -> tuple[nodes.Node, tuple[str, str]] | None:
    """Takes off the last conversion, which is known by writing each one and comparing the trees."""
    side = "node" if isinstance(node, nodes.Filter) else "left"
    if not isinstance(node, nodes.Filter | nodes.Sub):
        return None
    shell = copy(node)
    setattr(shell, side, parsed("x"))
    texts = [as_text(each.value) for each in shell.find_all(nodes.Const)]
    for argument, (key, conversion) in product(texts[:2] or [""], CONVERSIONS.items()):
        with suppress(Invalid, syntax.BadExpression):
            if parsed(f"x {conversion.suffix(argument)}") == shell:
                return getattr(node, side), (key, argument if conversion.asks else "")
    return None
