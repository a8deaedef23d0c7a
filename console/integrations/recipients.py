"""Checks the To of notify steps that send email. The flow's own checks can't, as they don't know connections' types."""

from collections.abc import Iterable, Iterator, Mapping

from console.common.errors import Problem
from console.common.wording import quoted
from console.connections.models import Connection
from console.flows import messages
from console.integrations.designer.field_refs import pieces
from console.integrations.designer.step_tree import StepNode

_INSERTED = "\x00"  # stands for an expression. No template can hold this


def problems(nodes: Iterable[StepNode], connections: Mapping[str, Connection]) -> Iterator[Problem]:
    for node in nodes:
        connection = connections.get(node.step.get("connection", ""))
        if node.step["type"] == "notify" and connection and connection.declaration.has_recipients:
            yield from (Problem(f"{node.path}.to", fault) for fault in _faults(node.step.get("to", "")))


def _faults(to: str) -> Iterator[str]:
    entries = messages.entries(["".join(_INSERTED if piece.is_expression else piece.text for piece in pieces(to))])
    if not entries:
        yield "This is required."
    for entry in entries:
        try:
            if _INSERTED not in entry:
                messages.address(entry)
        except ValueError as error:
            yield f"{quoted(entry)} is not an email address. {error}"
