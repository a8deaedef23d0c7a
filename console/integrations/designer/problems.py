"""What stands in the way of activating a draft, step by step."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from console.common.errors import Problem
from console.connections import grants
from console.connectors.registry import accepted
from console.flows.fields import Kind
from console.integrations import recipients
from console.integrations.activation import wrong_type
from console.integrations.designer.draft import Draft
from console.integrations.designer.field_refs import NOT_CHOSEN
from console.integrations.designer.step_paths import StepPath
from console.integrations.models import Integration
from console.pages.designer.suggestions import Suggestions
from console.pages.designer.table_fit import TableFit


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
    places = {place.path: place for place in draft.places}
    found: dict[str, list[StepProblem]] = defaultdict(list)
    for at, message in every(draft):
        path = at
        while path and path not in places:
            path = path.rpartition(".")[0]
        fault = _fault(places[path], at[len(path) + 1 :], message) if path else StepProblem("", "", message)
        if fault not in found[path]:
            found[path].append(fault)
    return dict(found)


def with_misfits(draft: Draft, faults: dict[str, list[StepProblem]]) -> dict[str, list[StepProblem]]:
    """Adds fields that a table has no column for. These don't bar activating, as the table or the file may change."""
    fits = [TableFit(Suggestions(draft, place)) for place in draft.places if place.given(Kind.TABLE)]
    misfits = {fit.place.path: StepProblem("", "", fit.misfit) for fit in fits if fit.misfit}
    return faults | {path: [*faults.get(path, []), misfit] for path, misfit in misfits.items()}


def every(draft: Draft) -> Iterator[Problem]:
    yield from draft.survey.problems
    for place in draft.places:
        yield from of_connections(draft, place)
        for field in place.fields(Kind.INTEGRATION):
            if (code := place.step.get(field.name)) and not Integration.objects.filter(code=code).exists():
                yield Problem(f"{place.path}.{field.name}", f"There is no integration with the code “{code}”.")


def of_connections(draft: Draft, place: StepPath) -> Iterator[Problem]:
    yield from recipients.problems([place], draft.usable)
    for field in place.fields(Kind.CONNECTION):
        code, at = place.step.get(field.name), f"{place.path}.{field.name}"
        if connection := draft.usable.get(code or ""):
            if connection.type not in accepted(field.connection_types):
                yield Problem(at, wrong_type(connection, field.connection_types))
        elif code and (loaded := grants.load([code])):
            name = grants.name_of(code, loaded)
            yield Problem(at, f"You may not use the connection “{name}”. An administrator can grant it.")
        elif code:
            yield Problem(at, f"There is no connection “{code}”. Choose another, or ask an administrator to add it.")


def _fault(place: StepPath, at: str, message: str) -> StepProblem:
    name, _, within = at.partition(".")
    if f"“{NOT_CHOSEN}”" in message:
        message = "Choose a value." if within else "A row is not finished."
    if within:
        parts = [f"Row {int(part) + 1}" if part.isdecimal() else part for part in within.split(".")]
        message = f"{', '.join(parts)}: {message}"
    titles = {"id": "Name"} | {field.name: field.title for field in place.model.form()}
    return StepProblem(name, titles[name], message) if name in titles else StepProblem("", name, message)
