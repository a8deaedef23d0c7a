"""Finds and rewrites the places where steps name a step or a parameter."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from console.flows.fields import FormField, Kind, form_of
from console.integrations.designer.pieces import pieces
from console.integrations.designer.step_paths import Data, StepPath

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


@dataclass(frozen=True)
class Renaming:
    kind: Kind  # SOURCE for a step, or PARAMETER
    old: str
    new: str

    def apply(self, places: Iterable[StepPath]) -> None:
        for place in places:
            place.step.update(self.changes(place.model.form(), place.step))

    def changes(self, form: Iterable[FormField], data: Data) -> Data:
        renamed = {field.name: self._value(field, data[field.name]) for field in form if field.name in data}
        return {name: value for name, value in renamed.items() if value != data[name]}

    def _value(self, field: FormField, value: Any) -> Any:
        match field.kind:
            case self.kind:
                name, dot, part = value.partition(".")
                return f"{self.new}{dot}{part}" if name == self.old else value
            case Kind.CONDITION if "{{" not in value:
                return self._expression(value)
            case Kind.TEMPLATE | Kind.CONDITION | Kind.MAPPING:
                return _each_text(value, self._template)
            case Kind.GROUP:
                return self._part(field, value)
            case Kind.LIST:
                return list(map(partial(self._part, field), value))
            case Kind.NAMED:
                return {name: self._part(field, item) for name, item in value.items()}
        return value

    def _part(self, field: FormField, data: Data) -> Data:
        return data | self.changes([each for part in field.parts for each in form_of(part)], data)

    def _template(self, text: str) -> str:
        return "".join(self._expression(piece) if is_expression else piece for piece, is_expression in pieces(text))

    def _expression(self, text: str) -> str:
        """Strings are matched too, so that what is inside them is passed over."""
        old = re.escape(self.old)
        if self.kind is Kind.PARAMETER:
            name, new = rf"""params\s*(?:\.\s*{old}\b|\[\s*(?:"{old}"|'{old}')\s*\])""", f"params.{self.new}"
        else:
            name, new = rf"{old}(?=\s*[.\[])", self.new
        pattern = rf"(?s)(?P<name>(?<![\w.]){name})|{_STRING}"
        return re.sub(pattern, lambda found: new if found["name"] else found[0], text)


def users_of(kind: Kind, name: str, places: Iterable[StepPath]) -> list[StepPath]:
    """The steps that name this step or parameter: those that renaming it would change."""
    renaming = Renaming(kind, name, f"{name}_")
    return [place for place in places if renaming.changes(place.model.form(), place.step)]


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
