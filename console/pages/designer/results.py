"""What a Try found, as the panel shows it."""

from typing import NamedTuple

from console.common.errors import Forbidden, Invalid
from console.flows.dry_run import Sample
from console.flows.records.values import NUMBERS, as_text
from console.integrations.designer import dry_run, problems
from console.integrations.designer.draft import Draft
from console.integrations.designer.step_paths import StepPath

MAX_ROWS = 20
MAX_COLUMNS = 60
LONGEST_CELL = 200


class Cell(NamedTuple):
    text: str
    is_number: bool  # true of a whole column or of none of it, so that the column lines up


class RecordGrid(NamedTuple):
    caption: str
    heads: list[Cell]
    rows: list[list[Cell]]


class TryResult(NamedTuple):
    failure: str = ""
    blamed: StepPath | None = None
    said: str = ""
    grids: tuple[RecordGrid, ...] = ()
    is_partial: bool = False


def tried(draft: Draft, place: StepPath) -> TryResult:
    """The step's own records or, if it gives none, those that it was given."""
    try:
        trial = dry_run.try_until(draft, place.id)
    except (Invalid, Forbidden) as refusal:
        faults = problems.by_step(draft)
        if blamed := next((each for each in draft.places if each.path in faults), None):
            return TryResult(str(faults[blamed.path][0]), blamed)
        return TryResult(refusal.detail)
    blamed = draft.by_id.get(trial.failed_step)
    shown = blamed or place
    captions = {shown.id: f"from {shown.id}"} if shown.id in trial.samples else {shown.source: f"going into {shown.id}"}
    captions[f"{shown.id}.rejected"] = "set aside"
    grids = [
        _grid(sample, caption)
        for name, caption in captions.items()
        if (sample := trial.samples.get(name)) and (sample.records or not name.endswith(".rejected"))
    ]
    own = {place.id, *(each.id for each in place.inside())}
    lines = [
        f"{report.id}: {text}" if report.id != place.id else text
        for report in trial.steps
        if (report.id in own or not any(grid.rows for grid in grids)) and (text := report.detail or report.message)
    ]
    return TryResult(trial.failure, blamed, "" if trial.failure else "\n".join(lines), tuple(grids), trial.is_partial)


def _grid(sample: Sample, caption: str) -> RecordGrid:
    fields, records = sample.fields[:MAX_COLUMNS], sample.records[:MAX_ROWS]
    count = f"The first {len(records)}" if len(sample.records) > len(records) else str(len(records) or "No")
    caption = f"{count} record{'' if len(records) == 1 else 's'} {caption}"
    if len(sample.fields) > len(fields):
        caption += f", with {len(fields)} of {len(sample.fields)} fields"
    heads = [Cell(name, _are_numbers([record.get(name) for record in records])) for name in fields]
    rows = [[Cell(_shortened(record.get(name)), is_number) for name, is_number in heads] for record in records]
    return RecordGrid(caption, heads, rows)


def _are_numbers(values: list[object]) -> bool:
    given = [value for value in values if value is not None]
    return bool(given) and all(type(value) in NUMBERS for value in given)


def _shortened(value: object) -> str:
    text = as_text(value)
    return f"{text[:LONGEST_CELL]}…" if len(text) > LONGEST_CELL else text
