"""What stands below a text box while it is typed in, and the names that complete in it. See static/js/formulas.js."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.http import JsonResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from console.accounts.roles import Ability
from console.flows.expressions.formulas.library import FUNCTIONS
from console.flows.expressions.formulas.tokens import Mistake, spelt
from console.flows.host import ScheduleClock
from console.flows.records.schemas import UNKNOWN
from console.integrations.designer import field_refs, formula_results, typed_formulas
from console.integrations.designer.draft import Draft
from console.integrations.designer.formula_results import FormulaPlace
from console.pages.designer.controls.base import Posted
from console.pages.designer.suggestions import Suggestions
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.forms import same_lines
from console.pages.shared.responses import Request
from schedules.revisions import clock_of

MAX_BOXES = 200
SHOWN_RESULTS = 5
AROUND_MISTAKE = 40  # characters


class Box(NamedTuple):
    name: str  # such as step.where.expression
    text: str
    per_record: bool
    is_condition: bool


@requires(Ability.BUILD)
@require_POST
def notes(request: Request, code: str) -> JsonResponse:
    """It saves nothing, so it goes by the draft as it now is."""
    draft, posted = Draft(requested.deployment(request, code), request.user), Posted(request.POST)
    suggestions = Suggestions(draft, draft.at(posted.text("at")))
    boxes = [
        Box(name, same_lines(text), "record" in flags, "condition" in flags)
        for name, text, flags in zip(*map(request.POST.getlist, ("box", "text", "flags")), strict=False)
    ]
    clock = clock_of(draft.deployment)
    reply: dict[str, Any] = {"notes": {box.name: _notes_for(box, suggestions, clock) for box in boxes[:MAX_BOXES]}}
    if posted.text("choices"):
        reply["names"] = {str(per_record): list(_names(suggestions, per_record)) for per_record in (False, True)}
        reply["functions"] = [[name, each.usage, each.meaning.replace("`", "")] for name, each in FUNCTIONS.items()]
    return JsonResponse(reply)


def _notes_for(box: Box, suggestions: Suggestions, clock: ScheduleClock) -> str:
    draft, context = suggestions.draft, dict[str, Any]()
    if not typed_formulas.is_formula(box.text):
        fields = suggestions.field_names(suggestions.row_source(box.per_record))
        context["offer"] = typed_formulas.offer(box.text, fields, is_condition=box.is_condition)
    elif (formula := typed_formulas.formula_in(box.text)).strip():
        try:
            place = _place(box, suggestions)
            outcomes, note = formula_results.results_of(formula, place, draft, suggestions.node, clock)
        except Mistake as mistake:
            context = {
                "mistake": str(mistake),
                "marked": _marked(formula, mistake),
                "may_be_text": not (box.is_condition or "[" in formula),
            }
        else:
            errors = [(number, each.text) for number, each in enumerate(outcomes, 1) if each.is_error]
            context = {"outcomes": outcomes[:SHOWN_RESULTS], "errors": errors, "count": len(outcomes), "note": note}
    return render_to_string("designer/formula_notes.html", context).strip()


def _place(box: Box, suggestions: Suggestions) -> FormulaPlace:
    node, scope = suggestions.node, suggestions.scope
    if box.per_record and node.row_source:
        schema = suggestions.draft.schemas[node.row_source]
        return FormulaPlace(scope.with_names({"row"}, schema), node.row_source, box.is_condition)
    step = suggestions.draft.survey.steps.get(node.id)
    for field in node.model.form():  # one may have a `row` of its own, such as a service's reply
        if step and f"{box.name}.".startswith(f"step.{field.name}."):
            scope = scope.with_names(step.names_in(field), UNKNOWN)
    return FormulaPlace(scope, "", box.is_condition)


def _marked(formula: str, mistake: Mistake) -> tuple[str, str, str]:
    start, end = mistake.span
    before, after = f"={formula[:start]}", formula[end:]
    return (
        before if len(before) <= AROUND_MISTAKE else f"…{before[-AROUND_MISTAKE:]}",
        formula[start:end][: 2 * AROUND_MISTAKE],
        after if len(after) <= AROUND_MISTAKE else f"{after[:AROUND_MISTAKE]}…",
    )


def _names(suggestions: Suggestions, per_record: bool) -> Iterator[tuple[str, str, str]]:
    """Each one's spelling in a formula, its label, and the expression by which the Insert menu knows it."""
    for options in suggestions.insertions(per_record).values():
        for expression, label in options.items():
            ref = field_refs.from_template(f"{{{{ {expression} }}}}")
            if ref and [key for key, _ in ref.conversions] == ["join"]:
                field, step = ref.conversions[0][1], ref.path[0]
                yield spelt((*ref.path, field)), f"Every {field} of {suggestions.draft.names.get(step, step)}", ""
            if ref and (spelling := typed_formulas.of_ref(ref)):
                yield spelling, label, expression
