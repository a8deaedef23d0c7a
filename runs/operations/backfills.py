"""Runs each due time of a past period, with its own event times, and leaves the live parameters alone."""

import re
from collections import Counter
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice, pairwise, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Count

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common import exactjson
from console.common.errors import Conflict, Invalid, existing
from console.common.times import EPOCH, SECOND, Instant
from console.common.validation import Document
from console.integrations import access, deployments
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from runs.lifecycle import creation, status
from runs.models import LIVE, Backfill, Trigger
from runs.operations.backfill_times import reaching_back
from runs.runtimes import clock
from schedules import revisions
from schedules.models import Revision
from schedules.recurrence.timetable import Timetable
from schedules.timetables import business_date_of, business_days_of, definition_of

MAX_TIMES = 10_000
LOOK_BACK = timedelta(days=370)  # for the due time before the period's first

_EVENT_TIMES = re.compile(rb"business_date|event_time|previous_success_time")


class Period(Document):
    since: Instant
    until: Instant
    reprocess: bool = False


class BackfillPlan(NamedTuple):
    previous: datetime  # the first run's previous event time
    times: list[datetime]
    revision: Revision
    timetable: Timetable

    def events(self) -> list[tuple[datetime, datetime, date]]:
        return [
            (before, time, business_date_of(self.revision, time, self.timetable))
            for before, time in pairwise([self.previous, *self.times])
        ]


def plan(deployment: Deployment, period: Period) -> BackfillPlan:
    """The period's due times, by the schedule as it is now."""
    if not _EVENT_TIMES.search(exactjson.encode(require_active(deployment).definition)):
        raise Conflict(
            "No step uses an event time or the business date, so every run of a backfill would do the same thing. "
            "To send records again, use Submit Now with an earlier parameter, or with Reprocess."
        )
    revision = revisions.required(revisions.schedule_of(deployment)).revision
    if period.since < EPOCH:
        raise Invalid.at("since", "This can't be before 1970.")
    if not period.since <= period.until <= clock.require_trusted():
        raise Invalid.at("until", "This must be in the past, and not before the period's start.")
    timetable = _timetable(revision, period.since)
    within = takewhile(lambda time: time <= period.until, timetable.times_from(period.since))
    times = list(islice(within, MAX_TIMES + 1))
    if not times:
        raise Invalid.at("until", "The schedule has no due time in this period.")
    if len(times) > MAX_TIMES:
        raise Invalid.at("until", f"The period holds more than {MAX_TIMES:,} due times. Backfill it in parts.")
    [previous] = timetable.latest(period.since - LOOK_BACK, times[0] - SECOND, 1) or [period.since]
    return BackfillPlan(previous, times, revision, timetable)


@proposable
def start(deployment: Deployment, period: Period, *, by: User) -> Backfill:
    access.require(by, deployment)
    planned = plan(deployment, period)
    events = planned.events()
    with transaction.atomic():
        locked = deployments.lock(deployment)
        require_active(locked)
        if going := locked.runs.filter(status__in=LIVE, trigger=Trigger.BACKFILL).first():
            raise Conflict(f"Backfill {going.backfill_id} is still going. Wait for it, or abort the rest of it.")
        backfill = Backfill.objects.create(since=period.since, until=period.until)
        runs = creation.backfilled(backfill, locked, planned.revision.pk, events, reprocess=period.reprocess, by=by)
        status.add(runs)
        after = period.model_dump() | {"backfill": backfill.pk, "runs": len(events)}
        trail.record(by, "backfill.start", locked, after=after)
    return backfill


@transaction.atomic
def abort(backfill: Backfill, *, by: User) -> None:
    live = backfill.runs.filter(status__in=LIVE)
    locked = deployments.lock_all(live.values_list("deployment", flat=True)[:1])
    if not (runs := list(live)):
        raise Conflict(f"Backfill {backfill.pk} has finished.")
    status.abort(runs, f"{by} aborted the backfill.", by=by.username)
    trail.record(by, "backfill.abort", *locked.values(), after={"backfill": backfill.pk, "runs": len(runs)})


def numbered(backfill_id: int) -> Backfill:
    return existing(Backfill.objects.filter(pk=backfill_id).first(), f"There is no backfill {backfill_id}.")


def progress(backfill: Backfill) -> Counter[str]:
    """How many of its runs have each status."""
    return Counter(dict(backfill.runs.values_list("status").annotate(Count("id"))))


def _timetable(revision: Revision, since: datetime) -> Timetable:
    """The revision's rules, without its From and Until."""
    definition, zone = definition_of(revision), ZoneInfo(revision.time_zone)
    rules = definition.model_copy(update={"from_": None, "until": None})
    aligned = revision.aligned and not definition.from_

    business_days = business_days_of(revision.calendar)
    anchored_at = partial(Timetable, rules, runtime_zone=zone, business_days=business_days, aligned=aligned)

    anchor = definition.from_.replace(tzinfo=zone) if definition.from_ else revision.started_at or revision.since
    real = anchored_at(anchor)
    earlier = reaching_back(real, anchor, anchored_at, since - LOOK_BACK)
    return earlier or (real if anchor <= since else anchored_at(since))
