"""Sets one schedule's due times against its entries in history."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from runs.auditing import outcomes
from runs.auditing.duetimes import INSTANT, DueTimes, Stretch
from runs.auditing.outcomes import Line, Outcome
from runs.models import Run, Status, Trigger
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
                yield from self._missing(due.stretch(start, first - INSTANT))
                stretch = due.stretch(max(first, start), last)
                coming = due.between(max(start, last + INSTANT), until)
                is_cut = (first, last) != (run.due_at, run.last_due_at)
                adds_up = self._adds_up(run, None if is_cut else due)
                if is_cut and adds_up and not stretch:
                    continue  # it spans the period, or one end of it, between two due times
                line = self._judged(run, stretch, adds_up, made_good_by)
            start = max(start, last + INSTANT)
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

    def _adds_up(self, run: Any, due: DueTimes | None) -> bool:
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

    def _own(self) -> Q:
        return Q(deployment=self.deployment, integration_code=self.integration, runtime_code=self.runtime)

    def _due_times(self, since: datetime, until: datetime) -> DueTimes:
        own = Revision.objects.filter(self._own()).select_related("calendar").order_by("id")
        in_force = own.filter(since__lte=since).values_list("id", flat=True).last() or 0
        return DueTimes(list(own.filter(id__gte=in_force, since__lte=until)), until)

    def _entries(self, since: datetime, until: datetime) -> Iterator[tuple[Any, int | None]]:
        columns = ["id", "due_at", "last_due_at", "covers", "status", "reason", "started_at"]
        own: QuerySet[Run, Any] = Run.objects.filter(self._own(), trigger=Trigger.SCHEDULE)
        own = own.order_by("due_at", "id").values_list(*columns, named=True)
        # A skipped stretch that began earlier may reach into the period.
        if (earlier := own.filter(due_at__lt=since).last()) and earlier.last_due_at and earlier.last_due_at >= since:
            since = earlier.due_at
        rest = own.filter(due_at__range=(since, until))
        while chunk := list(rest[:CHUNK]):
            repeats = outcomes.successful_repeats([run.id for run in chunk if run.status != Status.SUCCEEDED])
            yield from ((run, repeats.get(run.id)) for run in chunk)
            if len(chunk) < CHUNK:
                return
            last = chunk[-1]
            rest = own.filter(due_at__range=(last.due_at, until)).exclude(due_at=last.due_at, id__lte=last.id)
