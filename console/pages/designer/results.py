"""The result of Try, as the panel shows it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from console.common.errors import Forbidden, Invalid
from console.common.validation import parse
from console.flows.dry_run import Sample
from console.flows.formats.tables.options import TableReadOptions
from console.flows.records.results import SIDES
from console.integrations.designer import automatic_try, dry_run, problems
from console.integrations.designer.draft import Draft
from console.integrations.designer.field_refs import mention
from console.integrations.designer.step_tree import StepNode
from console.pages.shared.grids import Grid, grid_of
from schedules.revisions import clock_of

MAX_ROWS = 20
MAX_COLUMNS = 60


class TryResult(NamedTuple):
    failure: str = ""
    failed_node: StepNode | None = None
    log: str = ""
    grids: tuple[Grid, ...] = ()
    is_partial: bool = False
    preview: str = ""
    questions: Sequence[tuple[str, str, dict[str, str]]] = ()  # a step's id, a question, and each answer's JSON

    @property
    def tone(self) -> str:
        """Finding no records is no fault, but it shows nothing either."""
        if self.is_partial:
            return "warn"
        return "info" if self.grids and not any(grid.rows for grid in self.grids) else "good"


def try_step(draft: Draft, node: StepNode, *, is_preview: bool = False) -> TryResult:
    """The step's own records or, if it gives none, those that it was given."""
    try:
        if not is_preview:
            automatic_try.forget(draft)
        attempt = automatic_try.run if is_preview else dry_run.try_until
        result = attempt(draft, node.id, clock_of(draft.deployment))
    except (Invalid, Forbidden) as refusal:
        faults = problems.by_step(draft)
        if failed_node := next((each for each in draft.nodes if each.path in faults), None):
            return TryResult(str(faults[failed_node.path][0]), failed_node)
        return TryResult(refusal.detail)
    failed_node = draft.by_id.get(result.failed_step)
    shown = failed_node or node
    source, relation = (shown.id, "from") if shown.id in result.samples else (shown.source, "going into")
    captions = {
        source: f"{relation} {mention(shown.name)}",
        **{f"{shown.id}.{side}": label for side, label in SIDES.items()},
    }
    grids = [
        _grid(sample, caption)
        for name, caption in captions.items()
        if (sample := result.samples.get(name)) and (sample.records or name == source)
    ]
    own = {node.id, *(each.id for each in node.inside())}
    lines = [
        f"{report.label}: {text}" if report.id != node.id else text
        for report in result.steps
        if (report.id in own or not any(grid.rows for grid in grids)) and (text := report.detail or report.message)
    ]
    preview = "\n".join(each["line"] for each in result.samples.get(f"{node.id}.lines", Sample()).records)
    log = "" if result.failure else "\n".join(lines)
    questions = [
        (node.id, text, {answer: json.dumps(settings) for answer, settings in answers.items()})
        for text, answers in result.samples.get(node.id, Sample()).questions
    ]
    return TryResult(result.failure, failed_node, log, tuple(grids), result.is_partial, preview, questions)


def _grid(sample: Sample, caption: str) -> Grid:
    fields, records = sample.fields[:MAX_COLUMNS], sample.records[:MAX_ROWS]
    count = f"The first {len(records)}" if len(sample.records) > len(records) else str(len(records) or "No")
    caption = f"{count} record{'' if len(records) == 1 else 's'} {caption}"
    if len(sample.fields) > len(fields):
        caption += f", with {len(fields)} of {len(sample.fields)} fields"
    return grid_of(caption, fields, records)


def answer(draft: Draft, id: str, settings: str) -> None:
    """Writes the answer to one of a step's questions into the step."""
    try:
        node, given = draft.by_id[id], json.loads(settings)
        given = {name: value for name, value in given.items() if name in TableReadOptions.model_fields}
    except (KeyError, ValueError, AttributeError):
        raise Invalid("This page is out of date. Reload it and try again.") from None
    if "reading" in node.model.model_fields:  # where a call keeps them
        given = {"reading": (node.step.get("reading") or {}) | given}
    step = node.step | given
    parse(node.model, step)
    node.step.update(step)
    draft.save()
