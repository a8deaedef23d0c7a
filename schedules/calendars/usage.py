"""The schedules that use a calendar, and what an edit would do to them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.models import User
from console.common.errors import Forbidden
from console.common.wording import first_few
from console.db.paging import TruncatedList, first_of
from console.integrations import access, deployments
from console.integrations.models import Deployment
from schedules import revisions
from schedules.models import Calendar, Schedule
from schedules.recurrence.calendars.business_days import BusinessDays
from schedules.recurrence.timetable import Timetable
from schedules.skips import MovedSkip, follow
from schedules.timetables import definition_of, timetable_of


class NextRunChange(NamedTuple):
    """A schedule's next run before and after an edit. One that is not on has neither."""

    schedule: Schedule
    before: datetime | None = None
    after: datetime | None = None
    skips: Sequence[MovedSkip] = ()

    @property
    def ends_it(self) -> bool:
        return self.before is not None and self.after is None


def schedules_using(calendar: Calendar) -> QuerySet[Schedule]:
    schedules = deployments.joined(revisions.with_related().filter(calendar=calendar))
    return schedules.order_by("deployment__integration__name", "pk")


def effects(schedules: Iterable[Schedule], business_days: BusinessDays) -> list[NextRunChange]:
    now = timezone.now()
    return [
        _effect(schedule, business_days, now) if schedule.is_on else NextRunChange(schedule) for schedule in schedules
    ]


def preview(calendar: Calendar, edited: BusinessDays) -> TruncatedList[NextRunChange]:
    """The effects that matter most. When the editor opens nothing has changed, so there is none to look for."""
    schedules = schedules_using(calendar)
    if edited.definition.model_dump(mode="json") == calendar.revision.definition:
        listed = first_of(schedules)
        return TruncatedList(effects(listed.items, edited), listed.total)
    found = effects(schedules, edited)
    return first_of(sorted(found, key=lambda effect: (not effect.ends_it, effect.before == effect.after)))


def require_access(user: User, calendar: Calendar) -> None:
    """A calendar shapes the runs of its schedules, so whoever edits it needs the use of their connections."""
    using = dict(access.by_connections(Deployment.objects.filter(schedule__calendar=calendar)))
    for deployment in access.barred(user, using):
        if reason := access.why_barred(user, deployment):
            named = names(list(schedules_using(calendar).filter(pk=deployment.pk)))
            raise Forbidden(f"Editing this calendar changes when {named} runs. {reason}")


def names(schedules: list[Schedule]) -> str:
    return first_few([f"“{schedule.deployment.name}”" for schedule in schedules], 20)


def _effect(schedule: Schedule, business_days: BusinessDays, now: datetime) -> NextRunChange:
    revision = schedule.revision
    edited = Timetable(
        definition_of(revision),
        revision.started_at or revision.since,
        runtime_zone=ZoneInfo(revision.time_zone),
        business_days=business_days,
        aligned=revision.aligned,
    )
    before = timetable_of(revision).first_from(now)
    return NextRunChange(schedule, before, edited.first_from(now), follow(schedule, edited, now))
