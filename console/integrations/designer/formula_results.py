"""A formula that is being typed: its mistake, or its results for the first records."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import takewhile
from typing import NamedTuple

from console import children
from console.common.errors import Forbidden, Invalid
from console.flows.checks.scopes import NameScope
from console.flows.dry_run import SAMPLE_SIZE
from console.flows.expressions.business_days import BusinessCalendar
from console.flows.expressions.formulas.compiler import FormulaCompiler
from console.flows.expressions.formulas.parser import Reference
from console.flows.expressions.formulas.tokens import Mistake, spelt
from console.flows.expressions.notes import Notes
from console.flows.expressions.syntax import Formula
from console.flows.formula_samples import FormulaSample, SampleResult
from console.flows.host import Halted, ScheduleClock
from console.flows.records.schemas import UNKNOWN, Schema
from console.flows.templates import Predicate, Template, field_in
from console.integrations.designer import dry_run
from console.integrations.designer.automatic_try import cached, is_harmless
from console.integrations.designer.draft import Draft
from console.integrations.designer.step_tree import Data, StepNode, walk
from console.isolation.tasks import ChildLost, Parent, Task

TIMEOUT_SECONDS = 5


class FormulaPlace(NamedTuple):
    """Where in a step a formula stands."""

    scope: NameScope
    source: str  # of the step's own records, if it is worked out for each
    is_condition: bool


class Results(NamedTuple):
    outcomes: Sequence[SampleResult] = ()
    note: str = ""


_NEEDS_TRY = Results(note="Press Try to see what it gives.")


def _references_in(formula: str, place: FormulaPlace, draft: Draft) -> list[Reference]:
    """Raises the Mistake that would keep the draft from being activated."""
    compiler = FormulaCompiler(Notes())
    compiler.value(Formula(formula))
    for reference in compiler.references:
        if reference.path[0] == "row" and "row" not in place.scope.names:
            example = spelt((*place.scope.sources[-1:], "first", *reference.path[1:]))
            hint = f" For the first record's, write {example}." if place.scope.sources else ""
            raise Mistake(
                f"This is worked out once, and not for each record, so it has no fields.{hint}", reference.span
            )
        if fault := place.scope.fault(reference.path):
            raise Mistake(fault, reference.span)
    _check_fields(compiler.references, {**draft.schemas, "row": place.scope.row})
    return compiler.references


def _check_fields(references: Sequence[Reference], schemas: Mapping[str, Schema]) -> None:
    for reference in references:
        field = field_in((*reference.path, reference.column) if reference.column else reference.path)
        if field and (fault := schemas.get(field[0], UNKNOWN).fault(field[1])):
            raise Mistake(fault, reference.span)


def results_of(formula: str, place: FormulaPlace, draft: Draft, node: StepNode, clock: ScheduleClock) -> Results:
    """Call it outside any transaction. It raises Mistake."""
    references = _references_in(formula, place, draft)
    used = {reference.path[0] for reference in references}
    sample = _sample(draft, node, place.source if used - {"run", "params"} else "", used, clock)
    if sample is None:
        return _NEEDS_TRY
    if isinstance(sample, str):
        return Results(note=f"Results show once the steps above work. {sample}")
    if sample.rows and sample.rows.records:
        _check_fields(references, {"row": Schema.of(sample.rows.fields)})
    if used - {*sample.names, *sample.steps, *(("row", "origin") if sample.rows is not None else ())}:
        return _NEEDS_TRY
    task = Task(_work_out, [sample, formula, place.is_condition], served=clock)
    try:
        outcomes = children.run_for_page(task, TIMEOUT_SECONDS)
    except (Halted, ChildLost):
        return Results(note="It takes too long to show its results here.")
    listed = [each.path[0] for each in references if each.column and each.path[0] in sample.steps]
    if any(sample.steps[id].is_cut for id in listed):
        return Results(outcomes, f"Here it counts only the first {SAMPLE_SIZE} records.")
    return Results(outcomes, "" if outcomes else "There are no records to show results for just now.")


def _work_out(parent: Parent, sample: FormulaSample, formula: str, is_condition: bool) -> list[SampleResult]:
    template = (Predicate if is_condition else Template)(f"{{{{= {formula} }}}}")
    return sample.outcomes(template, BusinessCalendar(lambda year: parent.call("open_days", year)))


def _sample(
    draft: Draft, node: StepNode, source: str, used: set[str], clock: ScheduleClock
) -> FormulaSample | str | None:
    """Or the failure that stood in the way. None if a step that it needs may not be tried unasked."""
    document = _with_stand_in(draft, node, source, used)
    tried = list(takewhile(lambda each: each.id != node.id, walk(document["steps"])))
    if any(each.id in draft.survey.steps and not is_harmless(draft, each) for each in tried):
        return None
    before = [{name: value for name, value in each.step.items() if name != "name"} for each in tried]

    def look() -> FormulaSample | str:
        try:
            return dry_run.look_in_draft(draft, document, node.id, clock, FormulaSample.seen_by)
        except (Invalid, Forbidden) as refusal:
            return refusal.detail

    return cached(draft, repr([before, source, list(draft.schemas[source].fields), clock[:2]]), look)


def _with_stand_in(draft: Draft, node: StepNode, source: str, used: set[str]) -> Data:
    """The step may be half finished, so a simple one is tried in its place, just after the last step that it needs."""
    document = deepcopy(draft.document)
    nodes = list(walk(document["steps"]))
    own = next(each for each in nodes if each.path == node.path)
    del own.siblings[own.index]
    stand_in = {"type": "filter", "from": source, "where": "true"} if source else {"type": "message", "text": "-"}
    needed = {*used, source.partition(".")[0]} - {"run", "params", ""}
    if needed and own.parent:
        own.siblings.insert(own.index, {"id": node.id, **stand_in})
    else:
        tops = (each for each in nodes if not each.parent and each is not own)
        ends = (top.index + 1 for top in tops if any(each.id in needed for each in (top, *top.inside())))
        document["steps"].insert(max(ends, default=0), {"id": node.id, **stand_in})
    return document
