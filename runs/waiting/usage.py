"""The runs that depended on a run, for when it is done again."""

from collections import deque
from collections.abc import Iterator, Sequence
from datetime import timedelta

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from console.common.times import EPOCH
from runs import repeats
from runs.models import HELD_BACK, Run, Status, Trigger
from runs.waiting import conditions
from runs.waiting.conditions import Condition, RunCondition
from runs.waiting.models import Dependency

LONGEST_DAY = timedelta(hours=26)
HAD_A_GO = [Status.SUCCEEDED, Status.FAILED, Status.INTERRUPTED]


def dependents_of(runs: Sequence[Run], most: int) -> list[Run]:
    """The finished runs that were paired with these, and so on down the chain, each after one that it depended on.

    It leaves out any that is already waiting to be run again, and stops once it has more than `most`.
    """
    seen = {repeats.original_of(run) for run in runs}
    found: list[Run] = []
    coming = deque(run for run in runs if run.due_at and run.moves_state)
    awaited = set(
        Dependency.objects.filter(is_current=True)
        .exclude(integration_code="")
        .values_list("integration_code", flat=True)
    )
    while coming and len(found) <= most:
        if (run := coming.popleft()).integration_code in awaited:
            new = [each for each in _paired_with(run) if each.pk not in seen]
            seen |= {each.pk for each in new}
            found += new
            coming += new
    waiting = Run.objects.filter(HELD_BACK, original_id__in=[run.pk for run in found])
    again = set(waiting.values_list("original_id", flat=True))
    return [run for run in found if run.pk not in again]


def _paired_with(run: Run) -> Iterator[Run]:
    due_at = run.event_time
    scheduled = Run.objects.filter(trigger=Trigger.SCHEDULE, rewound_at=EPOCH)
    following = scheduled.filter(deployment=run.deployment_id, due_at__gt=due_at).order_by("due_at").first()
    waiters = Dependency.objects.filter(integration_code=run.integration_code, is_current=True)
    near = scheduled.filter(
        deployment__in=waiters.filter(deployment__version__isnull=False).values("deployment"),
        due_at__gte=due_at - LONGEST_DAY,
        runtime_code=run.runtime_code,
        status__in=HAD_A_GO,
    )
    if following and following.due_at:
        by_day = Q(text__contains='"same_day"', due_at__lte=due_at + LONGEST_DAY)
        near = near.alias(text=Cast("conditions", TextField())).filter(
            Q(due_at__range=(due_at, following.due_at)) | by_day
        )
    return (each for each in near.order_by("id") if any(_is_for(run, one) for one in conditions.stored(each)))


def _is_for(run: Run, condition: Condition) -> bool:
    if not (isinstance(condition, RunCondition) and condition.due_at and condition.last_due_at):
        return False
    return condition.integration == run.integration_code and condition.due_at <= run.event_time <= condition.last_due_at
