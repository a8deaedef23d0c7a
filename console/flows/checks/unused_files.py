"""Finds files that are neither stored nor used. Only activation refuses them, so that Try works on the way there."""

from collections.abc import Iterator

from console.common.errors import Problem
from console.common.wording import quoted
from console.flows.program import Program
from console.flows.storage.giving import GivesFile


def unused_files(program: Program) -> Iterator[Problem]:
    used = {path[:2] for path in program.all_uses}
    for step in program.steps:
        if isinstance(step, GivesFile) and not step.connection and (step.id, "file") not in used:
            fault = (
                f"The file of {quoted(step.label)} would go nowhere. Choose a connection, or use it in a later step."
            )
            yield Problem("steps", fault)
