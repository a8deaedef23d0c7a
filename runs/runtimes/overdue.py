"""Runs that should have started by now, for the Dashboard and alerts. Those held by Pause all don't count."""

from datetime import datetime

from django.db.models import QuerySet

from runs.models import LIVE, Run, Trigger
from runs.runtimes.models import Hold
from schedules.models import Schedule, State


def runs(due_by: datetime) -> QuerySet[Run]:
    """The scheduled runs that have not finished. One that waited for its conditions was due when that wait ended."""
    live = Run.objects.filter(status__in=LIVE, trigger=Trigger.SCHEDULE, due_at__lte=due_by, gives_up_at=None)
    live = live.exclude(waited_until__gt=due_by)
    return live.exclude(runtime_code__in=Hold.objects.on().values("runtime_code"))


def schedules(due_by: datetime) -> QuerySet[Schedule]:
    """Those with a due time that no scheduler has taken up."""
    unfired = Schedule.objects.filter(state=State.STARTED, next_due_at__lte=due_by)
    return unfired.exclude(deployment__runtime__code__in=Hold.objects.on().values("runtime_code"))
