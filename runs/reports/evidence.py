"""Reads schedules' revisions and their entries in history, many schedules to a query and in flat memory."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import NullIf

from console.common import exactjson
from console.common.times import EPOCH
from console.db import bulk, columns
from console.db.id_lists import id_list
from console.db.paging import resumed
from console.db.slices import sliced
from console.integrations.models import Deployment
from runs import repeats
from runs.forecast import attempts
from runs.forecast.attempts import Sequel
from runs.models import Run, Status, Trigger
from schedules.expected import ExpectedTimes
from schedules.models import CalendarRevision, Revision, Schedule
from schedules.timetables import follows_start

MAX_SUBJECTS = 5000
MAX_ENTRIES = 50_000

_WHOSE = ["integration_code", "runtime_code", "deployment"]
_TIMING = ["definition", "calendar__definition", "state", "time_zone", "since", "started_at", "runs_on_start"]
# What a `DueTimeEntry`'s defaults stand for
_USUAL = Q(status=Status.SUCCEEDED, last_due_at=F("due_at"), covers=1, reason="", rewound_at=EPOCH)
_USUAL &= Q(waited_until=None, deadline_at=None, release__isnull=True)


class ReportSubject(NamedTuple):
    """An integration on a runtime. Once it is deleted, it has no deployment."""

    integration: str
    runtime: str
    deployment: int | None

    def runs(self) -> Q:
        if self.deployment:
            return Q(deployment=self.deployment)
        return Q(deployment=None, integration_code=self.integration, runtime_code=self.runtime)


class DueTimeEntry(msgspec.Struct, gc=False, order=True):
    """An entry in history for one due time, or for a stretch of them. Entries sort by time, and then by id."""

    due_at: datetime
    id: int
    last_due_at: datetime
    started_at: datetime | None
    status: str = Status.SUCCEEDED.value
    covers: int = 1
    reason: str = ""
    rewound_at: datetime | None = None  # it no longer stands for its times after this
    waited_until: datetime | None = None
    finished_at: datetime | None = None  # given only with a deadline
    sequel: Sequel | None = None  # likewise
    made_good_by: int | None = None  # a retry or resubmit that succeeded
    release: dict[str, str] | None = None  # of the run, or else of a retry or resubmit


class _Original(NamedTuple):
    """The first run for a due time, as opposed to a retry or resubmit."""

    pk: int
    status: str
    original_id: None = None


class _Timing(NamedTuple):
    """All that a revision's due times depend on."""

    definition: str
    calendar: str | None  # its definition
    state: str
    time_zone: str
    since: datetime
    started_at: datetime
    runs_on_start: bool


class Evidence(NamedTuple):
    subject: ReportSubject
    expected: ExpectedTimes
    entries: Iterable[DueTimeEntry]  # in order of time, from any that began before the period and reaches into it
    next_due_at: datetime | None


def gather(subjects: list[ReportSubject], since: datetime, until: datetime) -> Iterator[Evidence]:
    """In the subjects' order. Those that were due alike share their expected times."""
    for some in sliced(subjects, MAX_SUBJECTS):
        early = {subject: entries for subject, entries in _spanning(some, since) if entries}
        timings = _timings(some, since, until, early)
        coming = dict(zip(*columns.read(Schedule.objects.filter(_existing(some)), ["pk", "next_due_at"]), strict=True))
        for subject, entries in _entries(some, _scheduled().filter(due_at__range=(since, until))):
            expected, entries = _expected(*timings[subject]), chain(early.get(subject, ()), entries)
            yield Evidence(subject, expected, entries, coming.get(subject.deployment or 0))


@lru_cache(maxsize=2048)
def _expected(*timings: _Timing) -> ExpectedTimes:
    revisions = []
    for timing in timings:
        calendar = CalendarRevision(definition=exactjson.decode(timing.calendar)) if timing.calendar else None
        decoded = {"definition": exactjson.decode(timing.definition), "calendar": calendar}
        revisions.append(bulk.unsaved(Revision, **timing._asdict() | decoded))
    return ExpectedTimes(revisions)


def _timings(
    subjects: list[ReportSubject], since: datetime, until: datetime, early: Container[Any]
) -> dict[Any, list[_Timing]]:
    """By subject, of the revisions in force during the period. No entry spans two, so none needs another.

    A beginning that has no bearing on the period is left out, so that schedules with the same rules are equal. It does
    bear on the subjects whose entries begin `early`.
    """
    newer = Revision.objects.filter(id__gt=OuterRef("id"), since__lte=since)
    alike = Q(deployment=None, integration_code=OuterRef("integration_code"), runtime_code=OuterRef("runtime_code"))
    found = defaultdict(list)
    for whose, own in [(_existing(subjects), Q(deployment=OuterRef("deployment"))), (_deleted(subjects), alike)]:
        in_force = Revision.objects.filter(whose, ~Exists(newer.filter(own)), since__lte=until).order_by("id")
        rows = zip(*columns.read(in_force, [*_WHOSE, *_TIMING]), strict=True)
        for code, runtime, deployment, definition, calendar, state, zone, began, started_at, runs_on_start in rows:
            subject, anchor = (code, runtime, deployment), started_at or began
            if began < since and subject not in early:
                began, runs_on_start = since, False
            if anchor <= began and not follows_start(definition.encode()):
                anchor = began
            found[subject].append(_Timing(definition, calendar, state, zone, began, anchor, runs_on_start))
    return found


def _spanning(subjects: list[ReportSubject], time: datetime) -> Iterator[tuple[ReportSubject, list[DueTimeEntry]]]:
    """The entries that began before this time and reach it."""
    earlier = _scheduled().filter(due_at__lt=time)
    newest = earlier.filter(deployment=OuterRef("pk")).order_by("-due_at").values("id")[:1]
    [ids] = columns.read(Deployment.objects.filter(pk__in=_deployments(subjects)), [Subquery(newest)])
    candidates = [Run.objects.filter(pk__in=id_list(filter(None, ids))), earlier.filter(_deleted(subjects))]
    return _by_subject(subjects, *(runs.filter(last_due_at__gte=time) for runs in candidates))


def _entries(
    subjects: list[ReportSubject], runs: QuerySet[Run]
) -> Iterator[tuple[ReportSubject, Iterable[DueTimeEntry]]]:
    for group in _grouped(subjects, runs):
        if len(group) == 1:
            yield group[0], _in_chunks(runs.filter(group[0].runs()))
        else:
            yield from _by_subject(group, runs.filter(_existing(group)), runs.filter(_deleted(group)))


def _grouped(subjects: list[ReportSubject], runs: QuerySet[Run]) -> Iterator[list[ReportSubject]]:
    """Groups that have at most MAX_ENTRIES entries in all. A subject with more is a group of its own."""
    sizes: dict[Any, int] = {}
    for whose, key in [(_existing(subjects), "deployment"), (_deleted(subjects), "integration_code")]:
        counted = runs.filter(whose).values(key).annotate(entries=Count("*"))
        sizes.update(zip(*columns.read(counted, [key, "entries"]), strict=True))
    group: list[ReportSubject] = []
    total = 0
    for subject in subjects:
        size = sizes.get(subject.deployment or subject.integration, 0)
        if group and total + size > MAX_ENTRIES:
            yield group
            group, total = [], 0
        group.append(subject)
        total += size
    yield group


def _in_chunks(runs: QuerySet[Run]) -> Iterator[DueTimeEntry]:
    rest = runs = runs.order_by("due_at", "id")
    while chunk := _read(rest, limit=MAX_ENTRIES)[0]:
        yield from chunk
        last = chunk[-1]
        rest = resumed(runs, Q(due_at__gte=last.due_at) & (Q(due_at__gt=last.due_at) | Q(id__gt=last.id)))


def _by_subject(
    subjects: list[ReportSubject], existing: QuerySet[Run], deleted: QuerySet[Run]
) -> Iterator[tuple[ReportSubject, list[DueTimeEntry]]]:
    found: dict[Any, list[DueTimeEntry]] = defaultdict(list)
    for entry, deployment in zip(*_read(columns.in_table_order(existing), "deployment"), strict=True):
        found[deployment].append(entry)
    for entry, code, runtime in zip(*_read(deleted, "integration_code", "runtime_code"), strict=True):
        found[code, runtime, None].append(entry)
    # Each list is sorted, used and freed in one go, while it is in the processor's cache.
    return ((subject, sorted(found.pop(subject.deployment or subject, ()))) for subject in subjects)


def _read(runs: QuerySet[Run], *fields: str, limit: int | None = None) -> list[columns.Column]:
    """The entries, and a column for each of the fields. Only the few that are unusual are read in full."""
    if_unusual = Case(When(_USUAL, then=None), default="id")
    while True:
        ids, due, started, unusual, *asked = columns.read(
            runs, ["id", "due_at", "started_at", if_unusual, *fields], limit
        )
        in_full = _in_full(wanted := list(filter(None, unusual)))
        if len(in_full) == len(wanted):  # or else some were pruned between the two queries
            return [list(map(in_full.get, ids, map(DueTimeEntry, due, ids, due, started))), *asked]


def _in_full(ids: list[int]) -> dict[int, DueTimeEntry]:
    if not ids:
        return {}
    fields: list[Any] = ["due_at", "id", "last_due_at", "started_at", "status", "covers", "reason"]
    fields += [NullIf("rewound_at", Value(EPOCH)), "waited_until"]
    fields += [Case(When(deadline_at__isnull=False, then="finished_at")), "cause", "release"]
    *cells, causes, own = columns.read(Run.objects.filter(pk__in=id_list(ids)), fields)
    entries = {entry.id: entry for entry in map(DueTimeEntry, *cells)}
    unsuccessful = {
        pk: cause for pk, cause in zip(entries, causes, strict=True) if entries[pk].status != Status.SUCCEEDED
    }
    for pk, later in repeats.made_good_by(_Original(pk, entries[pk].status) for pk in unsuccessful).items():
        entries[pk].made_good_by = later
    for pk, sequel in attempts.sequels({pk: c for pk, c in unsuccessful.items() if entries[pk].finished_at}).items():
        entries[pk].sequel = sequel
    again = Run.objects.filter(original_id__in=id_list(unsuccessful), release__isnull=False)
    releases: dict[Any, Any] = dict(again.values_list("original_id", "release"))
    releases |= {pk: exactjson.decode(release) for pk, release in zip(entries, own, strict=True) if release}
    for pk, release in releases.items():
        entries[pk].release = release
    return entries


def _scheduled() -> QuerySet[Run]:
    # Spelt out, SQLite sees that the index's own condition answers it, and counts entries without reading their rows.
    trigger = RawSQL(f"'{Trigger.SCHEDULE}'", [])
    return Run.objects.filter(Q(rewound_at=EPOCH) | Q(rewound_at__gte=F("due_at")), trigger=trigger)


def _deployments(subjects: list[ReportSubject]) -> RawSQL:
    return id_list(subject.deployment for subject in subjects if subject.deployment)


def _existing(subjects: list[ReportSubject]) -> Q:
    return Q(deployment__in=_deployments(subjects))


def _deleted(subjects: list[ReportSubject]) -> Q:
    return Q(deployment=None, integration_code__in=[each.integration for each in subjects if not each.deployment])
