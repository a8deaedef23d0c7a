"""The validation problems that block activating a draft, grouped by step."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from console.common.errors import Problem
from console.common.wording import quoted
from console.connections import grants
from console.connectors.registry import accepted
from console.flows.fields import Kind, one_or_more
from console.flows.tables.uses import PREFIX
from console.integrations import recipients
from console.integrations.activation import table_fault, wrong_type
from console.integrations.designer.draft import Draft
from console.integrations.designer.field_refs import NOT_CHOSEN
from console.integrations.designer.step_tree import StepNode
from console.integrations.models import Integration


class StepProblem(NamedTuple):
    field: str  # the name of one of the step's own fields, or empty
    title: str
    message: str

    @property
    def is_blank(self) -> bool:
        return bool(self.title) and self.message == "This is required."

    def __str__(self) -> str:
        if self.is_blank:
            return f"Fill in “{self.title}”."
        return f"{self.title}: {self.message}" if self.title else self.message


def by_step(draft: Draft) -> dict[str, list[StepProblem]]:
    """By each step's path. Those that belong to no step are under the empty path."""
    nodes = {node.path: node for node in draft.nodes}
    found: dict[str, list[StepProblem]] = defaultdict(list)
    for at, message in _all(draft):
        path = at
        while path and path not in nodes:
            path = path.rpartition(".")[0]
        problem = _step_problem(nodes[path], at[len(path) + 1 :], message) if path else StepProblem("", "", message)
        if path and problem.field in _naming_steps(nodes[path]):
            problem = problem._replace(
                message=_without_ids(draft, nodes[path].step.get(problem.field), problem.message)
            )
        if problem not in found[path]:
            found[path].append(problem)
    return dict(found)


def _all(draft: Draft) -> Iterator[Problem]:
    yield from draft.survey.problems
    yield from _of_tables(draft)
    for node in draft.nodes:
        yield from of_connections(draft, node)
        for field in node.fields(Kind.INTEGRATION):
            if (code := node.step.get(field.name)) and not Integration.objects.filter(code=code).exists():
                yield Problem(f"{node.path}.{field.name}", f"There is no integration with the code “{code}”.")


def of_connections(draft: Draft, node: StepNode) -> Iterator[Problem]:
    yield from recipients.problems([node], draft.usable)
    for field in node.fields(Kind.CONNECTION):
        code, at = node.step.get(field.name), f"{node.path}.{field.name}"
        if connection := draft.usable.get(code or ""):
            if connection.type not in accepted(field.connection_types):
                yield Problem(at, wrong_type(connection, field.connection_types))
        elif code and (loaded := grants.load([code])):
            name = grants.name_of(code, loaded)
            yield Problem(at, f"You may not use the connection “{name}”. An administrator can grant it.")
        elif code:
            yield Problem(at, f"There is no connection “{code}”. Choose another, or ask an administrator to add it.")


def _naming_steps(node: StepNode) -> list[str]:
    return [field.name for kind in (Kind.SOURCE, Kind.SOURCES) for field in node.fields(kind)]


def _without_ids(draft: Draft, sources: str | list[str] | None, message: str) -> str:
    """The checks name a step that is out of reach by its id, which nobody sees here."""
    for source in one_or_more(sources or []):
        if quoted(source) in message:
            name = draft.names.get(source.partition(".")[0])
            why = f"“{name}” gives no such records at this point" if name else "Its step is no longer there"
            return f"{why}. Choose a step above this one."
    return message


def _of_tables(draft: Draft) -> Iterator[Problem]:
    for _, at, use in draft.survey.table_uses:
        if not (table := draft.tables.get(use.code)) and (loaded := grants.load_tables([code := PREFIX + use.code])):
            yield Problem(at, f"You may not use {grants.title_of(code, loaded)}. An administrator can grant it.")
        elif fault := table_fault(use, table):
            yield Problem(at, fault)


def _step_problem(node: StepNode, at: str, message: str) -> StepProblem:
    name, _, within = at.partition(".")
    if f"“{NOT_CHOSEN}”" in message:
        message = "Choose a value." if within else "A row is not finished."
    if within:
        parts = [f"Row {int(part) + 1}" if part.isdecimal() else part for part in within.split(".")]
        message = f"{', '.join(parts)}: {message}"
    titles = {"id": "Id", "name": "Name"} | {field.name: field.title for field in node.model.form()}
    return StepProblem(name, titles[name], message) if name in titles else StepProblem("", name, message)
