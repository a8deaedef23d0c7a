"""How runs' conditions stand now. It only reads, and leaves files as a worker last saw them."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from console.db.compiled_query import compiled_query
from console.integrations.models import Deployment
from runs.models import Run
from runs.waiting import conditions, outcomes
from runs.waiting.conditions import Condition, RunCondition
from runs.waiting.outcomes import Awaited, AwaitedOutcome
from schedules import pairing
from schedules.models import Revision, State
from schedules.pairing import Pair
from schedules.recurrence.dependencies import Match
from schedules.timetables import definition_of

NEEDED = ["conditions", "runtime_code", "revision", "event_time"]  # the columns of a run that are read


class _Question(NamedTuple):
    """Many runs ask the same one, which is answered once."""

    integration: str
    runtime: str
    match: Match
    start: datetime  # for `latest`, both are the due time that waits
    end: datetime


class _Other(NamedTuple):
    id: int
    name: str
    version: int | None
    state: str | None
    next_due_at: datetime | None


def current(runs: Sequence[Run]) -> list[list[Condition]]:
    """Each run's conditions, in the order of the runs."""
    listed = [conditions.stored(run) for run in runs]
    by_day = {
        run.revision_id
        for run, own in zip(runs, listed, strict=True)
        if any(isinstance(each, RunCondition) and each.match == "same_day" for each in own)
    }
    revisions = {revision.pk: revision for revision in _revisions(by_day)}

    def question(run: Run, condition: RunCondition) -> _Question:
        span = run.event_time, run.event_time
        if condition.match == "same_day":
            revision = revisions[run.revision_id or 0]
            span = day_around(run.event_time, ZoneInfo(revision.time_zone), definition_of(revision).day_start)
        return _Question(condition.integration, run.runtime_code, condition.match, *span)

    day_around = cache(pairing.day_around)
    asked = [
        [question(run, each) if isinstance(each, RunCondition) else each for each in own]
        for run, own in zip(runs, listed, strict=True)
    ]
    answers = _answers({each for own in asked for each in own if isinstance(each, _Question)})
    return [[answers[each] if isinstance(each, _Question) else each for each in own] for own in asked]


def shown(runs: Sequence[Run]) -> dict[int, list[Condition]]:
    """By id: as they stand now for a run that they hold back, and for any other as they stood when its wait ended."""
    held = [run for run in runs if run.gives_up_at]
    fresh = dict(zip((run.pk for run in held), current(held), strict=True))
    return {run.pk: fresh.get(run.pk) or conditions.stored(run) for run in runs}


def unmet(runs: Sequence[Run]) -> dict[int, list[Condition]]:
    """By id, for the runs that are held back."""
    held = shown([run for run in runs if run.gives_up_at])
    return {pk: [each for each in own if not each.met] for pk, own in held.items()}


def _answers(questions: set[_Question]) -> dict[_Question, RunCondition]:
    if not questions:
        return {}
    rows = _deployments({each.integration for each in questions})
    others = {row[:2]: _Other(*row[2:]) for row in rows}
    schedules = pairing.schedules_of([other.id for other in others.values()])
    answers, recorded = {}, {}
    for question in questions:
        if not (other := others.get(question[:2])):
            gone = "It has been deleted, or was never put on this runtime."
            answers[question] = RunCondition(question.integration, question.match, reason=gone)
            continue
        schedule = schedules[other.id]
        pair = schedule.latest(question.end) if question.match == "latest" else schedule.on_day(*question[-2:])
        if outcome := _without_history(question.match, other, pair):
            answers[question] = _answer(question, other, pair, outcome)
        elif pair.times:
            recorded[question] = other, pair, Awaited(other.id, pair.times)
    found = outcomes.of({awaited for _, _, awaited in recorded.values()})
    return answers | {
        question: _answer(question, other, pair, found[awaited])
        for question, (other, pair, awaited) in recorded.items()
    }


@compiled_query
def _deployments(codes: Any) -> QuerySet[Deployment, tuple[Any, ...]]:
    return Deployment.objects.filter(integration__code__in=codes).values_list(
        *("integration__code", "runtime__code"),
        *("pk", "integration__name", "version", "schedule__state", "schedule__next_due_at"),
    )


@compiled_query
def _revisions(ids: Any) -> QuerySet[Revision]:
    return Revision.objects.filter(pk__in=ids).only("definition", "time_zone")


def _without_history(match: Match, other: _Other, pair: Pair) -> AwaitedOutcome | None:
    if pair.is_stopped:
        if not other.version:
            return AwaitedOutcome(met=False, reason="It is not active.")
        if not other.state:
            return AwaitedOutcome(met=False, reason="It has no schedule.")
        is_still = other.state == State.STOPPED
        return AwaitedOutcome(
            met=False, reason=f"Its schedule {'is stopped' if is_still else 'was stopped at that time'}."
        )
    if pair.is_edited_away:
        return AwaitedOutcome(
            met=False, reason="Its time was changed to one that had passed, so it has no run that day."
        )
    if not pair.times:
        if match == "same_day":
            return AwaitedOutcome(met=True, reason="It was not due that day.")
        return AwaitedOutcome(met=False, reason="It had never been due by then.")
    if other.next_due_at and other.next_due_at <= pair.times.last:
        if other.state == State.PAUSED:
            return AwaitedOutcome(met=False, reason="Its schedule is paused.")
        return AwaitedOutcome(
            met=False, reason=f"{'Its last run of the day' if pair.times.times > 1 else 'It'} is not due yet."
        )
    return None


def _answer(question: _Question, other: _Other, pair: Pair, outcome: AwaitedOutcome) -> RunCondition:
    first, last = pair.times[:2] if pair.times else (None, None)
    return RunCondition(question.integration, question.match, other.name, first, last, *outcome)
