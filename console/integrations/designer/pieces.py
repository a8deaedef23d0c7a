"""A template, cut into its own text and its expressions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from console.flows.expressions import syntax
from console.integrations.designer import field_refs


class TemplatePiece(NamedTuple):
    text: str
    is_expression: bool

    @property
    def label(self) -> str:
        """What the chip that stands for it says. An expression that the pickers can't make has none."""
        pick = field_refs.from_template(self.text) if self.is_expression else None
        return pick.label() if pick and pick.path else ""


def pieces(template: str) -> Iterator[TemplatePiece]:
    """Joined, they are the template again, even if it has a fault."""
    position = 0
    with suppress(syntax.BadExpression):
        while (start := template.find("{{", position)) >= 0:
            end = syntax.end_of_expression(template, start + 2) + 2
            yield TemplatePiece(template[position:start], False)
            yield TemplatePiece(template[start:end], True)
            position = end
    yield TemplatePiece(template[position:], False)
