"""Naming steps and parameters, and rewriting the fields and expressions that refer to an id or a parameter."""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from console.common.errors import Invalid
from console.flows.expressions import syntax
from console.flows.expressions.formulas import tokens
from console.flows.fields import FormField, Kind, form_of
from console.flows.step import MAX_NAME_LENGTH, RESERVED, clean_name
from console.integrations.designer.draft import Draft
from console.integrations.designer.field_refs import pieces
from console.integrations.designer.step_tree import Data, StepNode

KEYWORDS = RESERVED | {"if", "else", "and", "or", "not", "in", "is"}
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


@dataclass(frozen=True)
class Renaming:
    kind: Kind  # SOURCE for a step, or PARAMETER
    old: str
    new: str

    def apply(self, nodes: Iterable[StepNode]) -> None:
        for node in nodes:
            node.step.update(self.changes(node.model.form(), node.step))

    def changes(self, form: Iterable[FormField], data: Data) -> Data:
        renamed = {field.name: self._value(field, data[field.name]) for field in form if field.name in data}
        return {name: value for name, value in renamed.items() if value != data[name]}

    def _value(self, field: FormField, value: Any) -> Any:
        match field.kind:
            case self.kind:
                return self._name(value)
            case Kind.SOURCES if self.kind is Kind.SOURCE:
                return _each_text(value, self._name)
            case Kind.FILE | Kind.FILES if self.kind is Kind.SOURCE:
                return _each_text(value, lambda id: self.new if id.removesuffix(".file") == self.old else id)
            case Kind.CONDITION if not syntax.has_braces(value):
                return self._expression(value)
            case Kind.TEMPLATE | Kind.CONDITION | Kind.MAPPING:
                return _each_text(value, self._template)
            case Kind.GROUP | Kind.LIST if isinstance(value, dict):
                return self._part(field, value)
            case Kind.LIST:
                return [self._part(field, item) for item in value]
            case Kind.NAMED:
                return {name: self._part(field, item) for name, item in value.items()}
        return value

    def _name(self, value: str) -> str:
        name, dot, part = value.partition(".")
        return f"{self.new}{dot}{part}" if name == self.old else value

    def _part(self, field: FormField, data: Data) -> Data:
        return data | self.changes([each for part in field.parts for each in form_of(part)], data)

    def _template(self, text: str) -> str:
        return "".join(self._expression(piece) if is_expression else piece for piece, is_expression in pieces(text))

    def _expression(self, text: str) -> str:
        """Strings are matched too, so that what is inside them is passed over."""
        if re.match(r"(\{\{)?\s*=", text):
            return tokens.renamed(text, ("params", self.old) if self.kind is Kind.PARAMETER else (self.old,), self.new)
        old = re.escape(self.old)
        if self.kind is Kind.PARAMETER:
            name, new = rf"""params\s*(?:\.\s*{old}\b|\[\s*(?:"{old}"|'{old}')\s*\])""", f"params.{self.new}"
        else:
            name, new = rf"{old}(?=\s*[.\[])", self.new
        pattern = rf"(?s)(?P<name>(?<![\w.]){name})|{_STRING}"
        return re.sub(pattern, lambda found: new if found["name"] else found[0], text)


def users_of(kind: Kind, name: str, nodes: Iterable[StepNode]) -> list[StepNode]:
    """The steps that name this step or parameter: those that renaming it would change."""
    renaming = Renaming(kind, name, f"{name}_")
    return [node for node in nodes if renaming.changes(node.model.form(), node.step)]


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def as_name(text: str) -> str:
    """“New suppliers” is taken to mean New_suppliers."""
    return "_".join(re.findall(r"\w+", text))


def _id_for(title: str) -> str:
    """A preset's title starts with its service and a colon."""
    return as_name(re.sub(r"\b(a|another)\b", "", title.partition(":")[0].lower()))


def free_name(wanted: str, taken: Container[str]) -> str:
    stem = re.sub(r"^[\d_]+|_\d+$", "", as_name(wanted))[:56] or "step"
    names = (f"{stem}_{n}" if n > 1 or stem in KEYWORDS else stem for n in count(1))
    return next(name for name in names if name not in taken)


def free_label(wanted: str, taken: Container[str]) -> str:
    """“Map”, or if that is taken “Map 2”."""
    stem = re.sub(r" \d+$", "", wanted) if wanted in taken else wanted
    stem = clean_name(stem[: MAX_NAME_LENGTH - 4])
    return next(name for n in count(1) if (name := f"{stem} {n}" if n > 1 else stem) not in taken)


def new_identity(draft: Draft, title: str) -> Data:
    """The id and the name of a step that is about to be added."""
    return {"id": free_name(_id_for(title), draft.taken_ids), "name": free_label(title, draft.names.values())}


def rename_step(draft: Draft, node: StepNode, typed: str) -> None:
    """Its id stays, and so all that refers to the step or is stored for it. With no name it is called by its kind."""
    others = {each.name for each in draft.nodes if each.step is not node.step}
    try:
        name = clean_name(typed) or free_label(node.title, others)
    except ValueError as error:
        raise Invalid(str(error)) from None
    if name == node.name:
        return
    if name in others:
        raise Invalid(f"Another step is called “{name}”.")
    rest = {field: value for field, value in node.step.items() if field != "name"}
    node.step.clear()
    node.step.update({"id": rest["id"], "name": name} | rest)  # in the order of a file, so that equal drafts are alike
    draft.changed()
