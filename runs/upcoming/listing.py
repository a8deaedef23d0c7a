"""The runs that are to come. They are worked out when asked for, and never stored."""

from dataclasses import dataclass, field
from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from django.utils import timezone

from console.common.times import EPOCH, iso
from console.db.paging import Page, cut, place_in
from console.integrations import deployments
from runs.policies.skip_reasons import SkipReason
from runs.runtimes.models import Hold
from runs.upcoming import outlook, soonest
from runs.upcoming.outlook import Outlook
from schedules import revisions
from schedules.coming_pairs import AwaitedSchedules, ComingPair
from schedules.models import Schedule, State
from schedules.recurrence import clock
from schedules.recurrence.notes import note_for
from schedules.timetables import business_date_of, deadline_of, definition_of, timetable_of

CURSOR_SALT = "runs.future.listing"  # cursors that were given out are signed with it


@dataclass(slots=True)
class FutureRun:
    due_at: datetime
    outlook: Outlook
    pairs: list[ComingPair] = field(default_factory=list)

    @property
    def schedule(self) -> Schedule:
        return self.outlook.schedule

    @property
    def obstacle(self) -> SkipReason | None:
        """Why it will be skipped."""
        return self.outlook.skip_reason_at(self.due_at)

    @property
    def due_text(self) -> str:
        return iso(self.due_at)

    @property
    def is_due(self) -> bool:
        """It is listed until the scheduler takes it, but can no longer be skipped."""
        return self.due_at <= timezone.now()

    @property
    def local_time(self) -> str:
        """On the schedule's own clock."""
        return f"{self.due_at.astimezone(ZoneInfo(self.schedule.revision.time_zone)):%a %H:%M}"

    @property
    def moved(self) -> str | None:
        """Why a closed day or a clock change has put it where its rule would not."""
        mark = note_for(timetable_of(self.schedule.revision).occurrences, clock.instant_of(self.due_at))
        return mark.text if mark else None

    @property
    def business_date(self) -> date:
        return business_date_of(self.schedule.revision, self.due_at)

    @property
    def deadline_at(self) -> datetime | None:
        return deadline_of(self.schedule.revision, self.due_at)

    @property
    def skipped_by(self) -> str | None:
        return self.schedule.skips.get(self.due_text)  # type: ignore[no-any-return]


def listed() -> QuerySet[Schedule]:
    """The schedules that are started, or will resume by themselves."""
    goes_on = Q(state=State.STARTED) | Q(paused_until__isnull=False)
    return deployments.joined(revisions.with_related().filter(goes_on, next_due_at__isnull=False))


def page(
    schedules: QuerySet[Schedule], *, start: datetime = EPOCH, cursor: str | None = None, limit: int = 50
) -> Page[FutureRun]:
    """The runs of these schedules from `start` on, soonest first. Those of a paused one begin after its pause."""
    last = (start, 0)
    if cursor:
        text, deployment_id = place_in(CURSOR_SALT, cursor)
        last = (datetime.fromisoformat(text), deployment_id)
    times = soonest.after(schedules, last, limit + 1)
    outlooks = outlook.of_all(listed().in_bulk({pk for _, pk in times}).values())
    runs = [FutureRun(due_at, outlooks[pk]) for due_at, pk in times if pk in outlooks]
    _pair([run for run in runs if "wait_for" in run.schedule.revision.definition])
    return cut(CURSOR_SALT, runs, limit, lambda run: [run.due_text, run.schedule.pk])


def _pair(runs: list[FutureRun]) -> None:
    asking = [(run.schedule.deployment.runtime_id, definition_of(run.schedule.revision)) for run in runs]
    awaited = AwaitedSchedules(asking)
    for run, (runtime_id, definition) in zip(runs, asking, strict=True):
        run.pairs = awaited.pairs(runtime_id, definition, ZoneInfo(run.schedule.revision.time_zone), run.due_at)


def coming_up(most: int) -> list[FutureRun]:
    """The next run of each of the schedules that will really run soonest."""
    able = outlook.unblocked(listed())
    holds = list(Hold.objects.on())
    groups = [(able.exclude(deployment__runtime__code__in=[hold.runtime_code for hold in holds]), EPOCH)]
    groups += [(able.filter(deployment__runtime=hold.runtime_id), hold.until) for hold in holds if hold.until]
    # A skip puts a schedule's next run later than its place among the others, so all that have one are looked at.
    ids = set(able.exclude(skips={}).values_list("pk", flat=True))
    for group, start in groups:
        ids |= {pk for _, pk in soonest.after(group.filter(skips={}), (start, 0), most, once_each=True)}
    outlooks = outlook.of_all(listed().in_bulk(ids).values()).values()
    runs = [FutureRun(due_at, each) for each in outlooks if (due_at := each.next_run)]
    return sorted(runs, key=lambda run: (run.due_at, run.schedule.pk))[:most]


def skips_of(ahead: Outlook) -> list[FutureRun]:
    """The coming due times that are marked to skip. A schedule keeps them while it is paused or stopped."""
    runs = [FutureRun(datetime.fromisoformat(text), ahead) for text in sorted(ahead.schedule.skips)]
    return [run for run in runs if not run.is_due]
