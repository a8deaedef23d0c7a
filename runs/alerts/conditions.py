"""Checks for conditions that last, such as a late run. Each check is made once, however many rules there are."""

import time
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import QuerySet

from console.common.times import EPOCH
from console.db.slices import sliced
from console.integrations.models import Deployment
from runs.alerts import wording
from runs.alerts.wording import AlertDraft, AlertTarget
from runs.models import Run, Status
from runs.runtimes import health, overdue
from runs.upcoming import outlook
from schedules.models import ON, Revision, Schedule, State
from schedules.timetables import timetable_of

MAX_ENDING_DAYS = 90
OF_RUN = ["integration_code", "integration_name", "runtime_code", "pk"]
OF_SCHEDULE = ["deployment__integration__code", "deployment__integration__name", "deployment__runtime__code"]


class Finding(NamedTuple):
    key: int  # the same for as long as the condition lasts
    draft: AlertDraft
    excess: timedelta = timedelta()  # for how long it has held, to be compared with a rule's allowance
    concerns: Collection[str] = ()  # integration codes, if the draft is not about one


def too_long(now: datetime, allowance: timedelta) -> Iterator[Finding]:
    running = Run.objects.filter(status=Status.RUNNING, started_at__lte=now - allowance)
    for started_at, *about in running.values_list("started_at", *OF_RUN):
        yield Finding(about[-1], wording.too_long(AlertTarget(*about), started_at, now), now - started_at)


def late(now: datetime, allowance: timedelta) -> Iterator[Finding]:
    """Deployments whose due time has not been taken up, or whose run has not started, or started late."""
    runs, unfired = overdue.runs(now - allowance).order_by("id"), overdue.schedules(now - allowance)
    for key, due_at, started_at, *about in runs.values_list("deployment", "due_at", "started_at", *OF_RUN):
        yield Finding(key, wording.late(AlertTarget(*about), due_at, started_at, now), (started_at or now) - due_at)
    for key, due_at, *about in unfired.values_list("pk", "next_due_at", *OF_SCHEDULE):
        yield Finding(key, wording.late(AlertTarget(*about), due_at, None, now), now - due_at)


def blocked() -> Iterator[Finding]:
    if skip_reasons := outlook.blocked():
        for key, *about in _on().values_list("pk", *OF_SCHEDULE):
            if key in skip_reasons:
                yield Finding(key, wording.blocked(AlertTarget(*about), skip_reasons[key].reason))


def wrong_clock() -> Iterator[Finding]:
    if not (state := health.check()).clock.is_trusted:
        active = set(Deployment.objects.exclude(version=None).values_list("integration__code", flat=True))
        yield Finding(int(state.clock.is_behind), wording.wrong_clock(state.clock, state.clock_of), concerns=active)


class EndingSchedules:
    """A revision never changes, so where it ends is worked out once, and again only when the horizon draws near."""

    HORIZON = timedelta(days=4 * MAX_ENDING_DAYS)
    BATCH = 500

    def __init__(self) -> None:
        self.last_runs: dict[int, datetime | None] = {}  # by revision; None if there is no end in sight
        self.horizon: datetime | None = None

    def find(self, now: datetime, allowance: timedelta) -> Iterator[Finding]:
        if not self.horizon or self.horizon <= now + timedelta(days=MAX_ENDING_DAYS):
            self.last_runs, self.horizon = {}, now + self.HORIZON
        current = set(_on().values_list("revision", flat=True))
        self.last_runs = {pk: last for pk, last in self.last_runs.items() if pk in current}
        for unknown in sliced(list(current - self.last_runs.keys()), self.BATCH):
            for revision in Revision.objects.select_related("calendar").filter(pk__in=unknown):
                self.last_runs[revision.pk] = _last_run(revision, self.horizon)
                time.sleep(0.0001)  # gives up the GIL, or the scheduler would wait for it after each of its queries
        near = {pk: last for pk, last in self.last_runs.items() if last and last <= now - allowance}
        # Read from the revision, so that a schedule that is edited meanwhile does not seem to have cleared.
        for pk, key, *about in Revision.objects.filter(pk__in=near).values_list("pk", "deployment", *OF_SCHEDULE):
            if key:
                yield Finding(key, wording.ending(AlertTarget(*about), near[pk]), now - near[pk])


class MissingWorkers:
    """A restart of a worker deserves no alert, so a runtime must have been without one for a while."""

    def __init__(self) -> None:
        self.missed_since: dict[int, datetime] = {}  # by runtime

    def find(self, now: datetime, known: Collection[int]) -> Iterator[Finding]:
        """A runtime that is `known` to have none stays so until one comes, or a restarted scheduler would clear it."""
        state = health.check()
        unserved = {each.runtime.pk for each in state.unserved}
        empty = [load.runtime.pk for load in state.workloads if not load.workers]
        self.missed_since = {pk: self.missed_since.get(pk, now) for pk in empty}
        for load in state.workloads:
            runtime = load.runtime
            is_missed = (
                not load.hold
                and now - self.missed_since.get(runtime.pk, now) > health.heartbeat_timeout()
                and Schedule.objects.filter(state=State.STARTED, deployment__runtime=runtime).exists()
            )
            if is_missed or runtime.pk in unserved or (runtime.pk in known and not load.workers):
                active = Deployment.objects.filter(runtime=runtime).exclude(version=None)
                draft = wording.no_workers(runtime.code, runtime.name, load.queued, are_idle=bool(load.workers))
                yield Finding(runtime.pk, draft, concerns=list(active.values_list("integration__code", flat=True)))


def _on() -> QuerySet[Schedule]:
    return Schedule.objects.filter(state__in=ON)


def _last_run(revision: Revision, horizon: datetime) -> datetime | None:
    """None if it goes on beyond the horizon, or runs only once and so is meant to end."""
    timetable = timetable_of(revision)
    if timetable.first_from(horizon):
        return None
    last = timetable.latest(EPOCH, horizon, 2)
    return last[1] if len(last) == 2 else None
