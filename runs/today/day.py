"""Which runs belong to a day, and in what order they are listed."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.utils import timezone

from console.audit import retention_cutoff
from console.common.errors import Invalid
from console.common.times import MICROSECOND
from console.db.paging import Page, cursor_at, place_in
from console.db.slices import sliced
from console.integrations import deployments
from console.integrations.labels import labelling
from runs.dashboard.models import Streak
from runs.forecast import subjects
from runs.forecast.due_runs import DueRun, Standing
from runs.forecast.graph import Forecast
from runs.forecast.plans import DueTime
from runs.forecast.subjects import Subject
from runs.models import Run, Status
from schedules.models import Schedule
from schedules.recurrence.business_dates import ONE_DAY, start_of

YEARS = range(1971, 2200)
CURSOR_SALT = "runs.today"
MAX_RUNS = 3000  # on one page
MAX_LOOKED_AT = 1000  # schedules for one page, since many may turn out not to be due that day
RANKS = {standing: rank for rank, standing in enumerate([*Standing, None])}


@dataclass(eq=False, slots=True)
class DayRow:
    """One integration's runs of the day."""

    subject: Subject
    runs: list[DueRun]
    group: int | None  # the same for rows that dependencies join, and None with neither those nor a deadline


class _Place(NamedTuple):
    id: int
    group: int | None = None


class DayOfRuns:
    """The due times from midnight to midnight on the viewer's clock, and earlier ones whose deadlines reach into it."""

    def __init__(self, on: date | None, zone: tzinfo, *, label: str = "", search: str = "") -> None:
        self.now, self.zone = timezone.now(), zone
        self.today = self.now.astimezone(zone).date()
        self.date = on or self.today
        if self.date.year not in YEARS:
            raise Invalid.at("date", f"The year must be from {YEARS[0]} to {YEARS[-1]}.")
        self.start, self.end = start_of(self.date, zone), start_of(self.date + ONE_DAY, zone) - MICROSECOND
        cutoff = retention_cutoff.current()
        self.is_pruned = bool(cutoff and self.start < cutoff)
        self._cutoff = cutoff if cutoff and cutoff > self.start - 8 * ONE_DAY else None
        self._narrowed = labelling.labelled(label, "deployment__integration")
        if search := search.strip():
            self._narrowed &= Q(deployment__integration__in=deployments.searched(search))
        self._forecast = Forecast(self.now)
        self._joined = self._with_terms()
        self.deadlines = self._with_deadlines()  # the most pressing first
        self.standings = Counter(run.standing for run in self.deadlines)

    def page(self, *, cursor: str | None = None, limit: int = 50) -> Page[DayRow]:
        """Chains and deadlines come first, the most pressing on top, and then the rest, with what is failing on top."""
        first = place_in(CURSOR_SALT, cursor)[0] if cursor else 0
        places = list(islice(self._chains(), first + limit + 1))
        if len(places) <= first + limit and not self.is_pruned:
            places += self._others({place.id for place in places})
        chosen: list[tuple[Subject, list[DueTime], int | None]] = []
        position, runs = first, 0
        for place, subject in self._with_subjects(places[first : first + limit + MAX_LOOKED_AT], limit):
            if len(chosen) == limit or runs >= MAX_RUNS:
                break
            position += 1
            if subject and (times := self._times(subject)):
                chosen.append((subject, times, place.group))
                runs += len(times)
        found = self._forecast.of({subject: times for subject, times, _ in chosen})
        rows = [DayRow(subject, found[subject], group) for subject, times, group in chosen]
        rows.sort(key=lambda row: (0, self.start) if row.group is not None else (1, row.runs[0].due.at))
        return Page(rows, cursor_at(CURSOR_SALT, [position]) if position < len(places) else None)

    def _times(self, subject: Subject) -> list[DueTime]:
        times = subject.plan.during(self.start, self.end)
        return [due for due in times if due.at >= self._cutoff] if self._cutoff else times

    def _schedules(self) -> QuerySet[Schedule]:
        return Schedule.objects.filter(self._narrowed)

    def _with_deadlines(self) -> list[DueRun]:
        wanted = {each: times for each, times in self._joined.items() if each.plan.longest_deadline}
        runs = chain.from_iterable(self._forecast.of(wanted).values())
        return sorted((run for run in runs if run.standing), key=urgency)

    def _with_terms(self) -> dict[Subject, list[DueTime]]:
        """The schedules of the day that may have a deadline or a part in a chain."""
        found = [] if self.is_pruned else self._forecast.subjects
        if self._narrowed and found:
            shown = set(self._schedules().values_list("pk", flat=True))
            found = [each for each in found if each.id in shown]
        return {each: times for each in found if (times := self._times(each))}

    def _chains(self) -> Iterator[_Place]:
        """Each group is put in order only when it is reached."""
        before: dict[Subject, list[Subject]] = {}
        for subject, times in self._joined.items():
            if _has_terms(times[-1]) or _has_terms(times[0]):
                awaited = self._forecast.awaited_by(subject, times[-1])
                before[subject] = [each for each in awaited if each in self._joined]
        for each in list(chain.from_iterable(before.values())):
            before.setdefault(each, [])
        order = chain((run.subject for run in self.deadlines), sorted(before, key=attrgetter("name", "id")))
        for number, group in enumerate(_groups(before, order)):
            group.sort(key=lambda each: (self._joined[each][-1].at, each.name, each.id))
            yield from (_Place(subject.id, number) for subject in _in_order(group, before))

    def _others(self, taken: Collection[int]) -> list[_Place]:
        may_be_due = self._schedules().filter(Q(next_due_at__lte=self.end) | Q(last_due_at__gte=self.start))
        ids = may_be_due.order_by(Lower("deployment__integration__name"), "pk").values_list("pk", flat=True)
        notable: set[int | None] = set()
        if self.date == self.today:
            notable.update(Streak.objects.filter(runs__gt=0).values_list("pk", flat=True))
            notable.update(Run.objects.filter(status=Status.RUNNING).values_list("deployment", flat=True))
        return [_Place(pk) for pk in sorted(ids, key=lambda pk: pk not in notable) if pk not in taken]

    def _with_subjects(self, places: Sequence[_Place], limit: int) -> Iterator[tuple[_Place, Subject | None]]:
        """Read as they are needed. One whose schedule has just been deleted has none."""
        known = {each.id: each for each in self._forecast.subjects}
        for some in sliced(list(places), limit + 10):
            if unread := [place.id for place in some if place.id not in known]:
                known |= {each.id: each for each in subjects.read(Schedule.objects.filter(pk__in=unread))}
            yield from ((place, known.get(place.id)) for place in some)


def urgency(run: DueRun) -> tuple[int, timedelta, datetime]:
    return RANKS[run.standing], run.slack or timedelta(), run.due.at


def _has_terms(due: DueTime) -> bool:
    return bool(due.deadline_at or due.terms.integrations or due.terms.files)


def _groups(before: Mapping[Subject, list[Subject]], order: Iterable[Subject]) -> Iterator[list[Subject]]:
    """The subjects that dependencies join, however indirectly, in the order of each group's first."""
    neighbours: dict[Subject, list[Subject]] = defaultdict(list)
    for subject, awaited in before.items():
        neighbours[subject] += awaited
        for each in awaited:
            neighbours[each].append(subject)
    left = set(before)
    for first in order:
        if first in left:
            left.remove(first)
            group, reached = [], deque([first])
            while reached:
                group.append(subject := reached.popleft())
                reached += (new := left.intersection(neighbours[subject]))
                left -= new
            yield group


def _in_order(group: list[Subject], before: Mapping[Subject, list[Subject]]) -> Iterator[Subject]:
    """As they are given, but each after all that it waits for."""
    seen = set()
    stack = [(each, False) for each in reversed(group)]
    while stack:
        subject, is_ready = stack.pop()
        if is_ready:
            yield subject
        elif subject not in seen:
            seen.add(subject)
            stack += [(subject, True), *((each, False) for each in reversed(before[subject]))]
