"""Finds the steps whose values reach another system or a later run, where a time must name its zone."""

from collections.abc import Iterable, Mapping, Sequence

from console.flows.expressions.watermarks import OWN_NAMES, Handover
from console.flows.fields import Kind
from console.flows.step import Step
from console.flows.templates import Template


def handovers(
    steps: Iterable[Step], templates: Mapping[str, Sequence[Template]], sources: Mapping[str, Sequence[str]]
) -> dict[str, Handover]:
    """By step id. `steps` are in order, so going backwards each is met after all those that use it."""
    found: dict[str, Handover] = {}
    needed: set[str] = set()
    for step in reversed(list(steps)):
        own = templates.get(step.id, ())
        directly = bool(own) and _hands_over(step)
        if directly or step.id in needed:
            clocks = [clock for template in own for clock in template.clocks]
            if directly or (clocks and step.type == "map"):
                found[step.id] = Handover(directly, clocks)
            needed.update(source.partition(".")[0] for source in sources.get(step.id, ()))
            needed.update(path[0] for template in own for path in template.uses if path[1:] != ("count",))
    return found


def taken_from_records(steps: Iterable[Step], templates: Mapping[str, Sequence[Template]]) -> frozenset[str]:
    """The parameters that are set from records, and so hold no time of the run's own."""
    return frozenset(
        getattr(step, field.attribute)
        for step in steps
        for field in step.form()
        if field.kind is Kind.PARAMETER
        and any(path[0] not in OWN_NAMES for template in templates.get(step.id, ()) for path in template.uses)
    )


def _hands_over(step: Step) -> bool:
    """Whether it binds values, calls a web service, or sets a parameter."""
    return any(
        field.kind in (Kind.SQL, Kind.PARAMETER, Kind.INTEGRATION) or field.connection_types == ("http",)
        for field in step.form()
    )
