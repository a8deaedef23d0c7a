"""Sets one schedule's due times against its entries in history."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from console.prepared import prepared
from console.times import MICROSECOND
from runs.models import Run, Status, Trigger
from runs.reports import outcomes
from runs.reports.expected import ExpectedTimes, Stretch
from runs.reports.outcomes import Line, Outcome
from schedules.models import Revision, Schedule

CHUNK = 2000


@dataclass(frozen=True)
class Subject:
    """An integration on a runtime. Once it is deleted, it has no deployment."""

    integration: str
    runtime: str
    deployment: int | None

    def lines(self, since: datetime, until: datetime, noticed_by: datetime) -> Iterator[Line]:
        """In order of time. A time after `noticed_by` that has no entry yet is left out."""
        due = self._due_times(since, until)
        coming, start = due.between(since, until), since  # `start` is just after all that entries have covered
        for run, made_good_by in self._entries(since, until):
            first, last = max(run.due_at, since), min(run.last_due_at or run.due_at, until)
            if first == run.last_due_at == run.due_at and run.covers == 1 and next(coming, None) == first:
                line = self._line(Stretch(first, last, 1), run, *outcomes.of(run, made_good_by))
            else:
                yield from self._missing(due.stretch(start, first - MICROSECOND))
                stretch = due.stretch(max(first, start), last)
                coming = due.between(max(start, last + MICROSECOND), until)
                is_cut = (first, last) != (run.due_at, run.last_due_at)
                adds_up = self._adds_up(run, None if is_cut else due)
                if is_cut and adds_up and not stretch:
                    continue  # it spans the period, or one end of it, between two due times
                line = self._judged(run, stretch, adds_up, made_good_by)
            start = max(start, last + MICROSECOND)
            yield line
        yield from self._missing(due.stretch(start, min(until, noticed_by)))

    def _judged(self, run: Any, stretch: Stretch | None, adds_up: bool, made_good_by: int | None) -> Line:
        if not stretch:
            detail = "The schedule was not due then, or another entry stands for that time."
            return self._line(Stretch(run.due_at, run.last_due_at or run.due_at, 0), run, Outcome.NOT_DUE, detail)
        if not adds_up:
            detail = f"The entry stands for {run.covers:,} due times, which is not what the schedule gives."
            return self._line(stretch, run, Outcome.MISCOUNTED, detail)
        return self._line(stretch, run, *outcomes.of(run, made_good_by))

    def _adds_up(self, run: Any, due: ExpectedTimes | None) -> bool:
        """Judges the whole entry, even where it reaches beyond the period. Only a skipped one stands for several."""
        first, last = run.due_at, run.last_due_at or run.due_at
        whole = (due or self._due_times(first, last)).stretch(first, last)
        return whole == (first, last, run.covers) and (run.covers == 1 or run.status == Status.SKIPPED)

    def _missing(self, stretch: Stretch | None) -> Iterator[Line]:
        if stretch:
            is_waiting = Schedule.objects.filter(pk=self.deployment or 0, next_due_at__lte=stretch.first).exists()
            detail = "No scheduler has dealt with this yet." if is_waiting else "History has no run and no skip."
            yield Line(self.integration, self.runtime, *stretch, Outcome.NO_ENTRY, detail=detail)

    def _line(self, stretch: Stretch, run: Any, outcome: Outcome, detail: str) -> Line:
        return Line(self.integration, self.runtime, *stretch, outcome, run.id, run.started_at, detail)

    def _ask(self, query: Callable[..., list[Any]], *values: Any, **shape: Any) -> list[Any]:
        names = (self.deployment, self.integration, self.runtime)
        return query(*values, *names, is_deleted=self.deployment is None, **shape)

    def _due_times(self, since: datetime, until: datetime) -> ExpectedTimes:
        return ExpectedTimes(self._ask(_revisions, since, until), until)

    def _entries(self, since: datetime, until: datetime) -> Iterator[tuple[Any, int | None]]:
        # A skipped stretch that began earlier may reach into the period.
        for due_at, last_due_at in self._ask(_last_before, since):
            if last_due_at and last_due_at >= since:
                since = due_at
        after = 0
        while chunk := list(map(_Entry._make, self._ask(_scheduled, since, after, until, most=CHUNK))):
            repeats = outcomes.successful_repeats([run.id for run in chunk if run.status != Status.SUCCEEDED])
            yield from ((run, repeats.get(run.id)) for run in chunk)
            if len(chunk) < CHUNK:
                return
            since, after = chunk[-1].due_at, chunk[-1].id


class _Entry(NamedTuple):
    id: int
    due_at: datetime
    last_due_at: datetime | None
    covers: int
    status: str
    reason: str
    started_at: datetime | None


def _own(deployment: Any, integration: Any, runtime: Any, *, is_deleted: bool) -> Q:
    return Q(deployment=None if is_deleted else deployment, integration_code=integration, runtime_code=runtime)


@prepared
def _revisions(since: Any, until: Any, *names: Any, is_deleted: bool) -> QuerySet[Revision]:
    own = Revision.objects.filter(_own(*names, is_deleted=is_deleted)).order_by("id")
    in_force = Coalesce(Subquery(own.filter(since__lte=since).reverse().values("id")[:1]), 0)
    return own.filter(id__gte=in_force, since__lte=until).select_related("calendar")


@prepared
def _last_before(since: Any, *names: Any, is_deleted: bool) -> QuerySet[Run, Any]:
    # By the deployment alone if there is one. Given the names too, PostgreSQL reads all its history and sorts that.
    whose = _own(*names, is_deleted=True) if is_deleted else Q(deployment=names[0])
    own = Run.objects.filter(whose, trigger=Trigger.SCHEDULE, due_at__lt=since)
    return own.order_by("-due_at", "-id").values_list("due_at", "last_due_at")[:1]


@prepared
def _scheduled(since: Any, after: Any, until: Any, *names: Any, is_deleted: bool, most: int) -> QuerySet[Run, Any]:
    own = Run.objects.filter(_own(*names, is_deleted=is_deleted), trigger=Trigger.SCHEDULE)
    rest = own.filter(Q(due_at__gt=since) | Q(id__gt=after), due_at__gte=since, due_at__lte=until)
    return rest.order_by("due_at", "id").values_list(*_Entry._fields)[:most]
