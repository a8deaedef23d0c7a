"""Gives new runs the conditions of their schedules, and holds back those whose conditions are not met."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from django.db.models import Window
from django.db.models.functions import RowNumber
from msgspec.structs import replace

from console.flows.errors import StepError
from runs.models import HELD_BACK, Run, Status, Trigger
from runs.policies import timing
from runs.policies.skip_reasons import OVERLAP
from runs.waiting import conditions, evaluation, patterns, rechecks
from runs.waiting.conditions import Condition, FileCondition, RunCondition
from schedules.models import Revision
from schedules.recurrence.dependencies import AwaitedIntegration
from schedules.timetables import business_date_of, business_days_of, definition_of


def has_dependencies(revision: Revision) -> bool:
    return "wait_for" in revision.definition


def hold_back(new: Iterable[tuple[Run, Revision]]) -> None:
    """For unsaved runs that stand for due times, before `status.add`. It makes no query unless one has dependencies."""
    if not (new := [(run, revision) for run, revision in new if has_dependencies(revision) and not run.cause]):
        return
    for run, revision in new:
        run.revision_id, run.conditions = revision.pk, conditions.as_json(conditions_for(run, revision))
    for (run, revision), now in zip(new, evaluation.current([run for run, _ in new]), strict=True):
        run.conditions = conditions.as_json(now)
        if run.not_before or not conditions.all_met(now):
            run.gives_up_at = (run.not_before or run.created_at) + definition_of(revision).give_up_after
    _skip_overlaps([(run, revision) for run, revision in new if run.gives_up_at and _is_on_time(run)])
    rechecks.ask_about(run for run, _ in new)


def conditions_for(run: Run, revision: Revision) -> Iterator[Condition]:
    """As yet unchecked. A repeat waits for no file that its original had, since that run may have moved it."""
    before = conditions.stored(run.parent) if run.parent and run.parent.started_at else []
    had = {each.identity: each for each in before if each.met and isinstance(each, FileCondition)}
    day = run.business_date or business_date_of(revision, run.event_time)
    for dependency in definition_of(revision).wait_for or ():
        if isinstance(dependency, AwaitedIntegration):
            yield RunCondition(dependency.integration, dependency.match)
            continue
        try:
            calendar = business_days_of(revision.calendar)
            pattern = patterns.filled_in(dependency.pattern, run.event_time, day, revision.time_zone, calendar)
        except StepError as error:
            yield FileCondition(dependency.connection, dependency.pattern, reason=error.message, is_watched=False)
        else:
            wanted = FileCondition(dependency.connection, pattern)
            found = had.get(wanted.identity)
            yield replace(found, is_watched=False) if found else wanted


def _is_on_time(run: Run) -> bool:
    return run.trigger == Trigger.SCHEDULE and not run.catch_up


def _skip_overlaps(new: Sequence[tuple[Run, Revision]]) -> None:
    """Due times of one day that wait for the very same things would all start at once, so `overlap` applies to them."""
    alike: dict[object, timing.Ahead] = defaultdict(timing.Ahead)
    held = Run.objects.filter(HELD_BACK, deployment__in={run.deployment_id for run, _ in new}, status=Status.WAITING)
    # Those that are alike are consecutive, and two are as many as any policy keeps.
    newest = held.filter(trigger=Trigger.SCHEDULE).alias(
        age=Window(RowNumber(), partition_by="deployment", order_by="-id")
    )
    for run in Run.objects.filter(pk__in=list(newest.filter(age__lte=2).values_list("pk", flat=True))).order_by("id"):
        alike[_likeness(run)] = alike[_likeness(run)].with_one_more(catch_up=run.catch_up)
    for run, revision in new:
        if timing.admits(definition_of(revision).overlap, ahead := alike[_likeness(run)]):
            alike[_likeness(run)] = ahead.with_one_more(catch_up=False)
        else:
            run.cause, run.reason = OVERLAP
            run.conditions = run.gives_up_at = None


def _likeness(run: Run) -> object:
    return run.deployment_id, run.business_date, tuple(each.identity for each in conditions.stored(run))
