"""Reads schedules' revisions and their entries in history, many schedules to a query and in flat memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from django.conf import settings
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

MAX_SUBJECTS = 5000
MAX_ENTRIES = 50_000

_IN_ORDER = attrgetter("due_at", "id")
_WHOSE = ["integration_code", "runtime_code", "deployment"]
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


class DueTimeEntry(msgspec.Struct, gc=False):
    """An entry in history for one due time, or for a stretch of them."""

    id: int
    due_at: datetime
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


class Evidence(NamedTuple):
    subject: ReportSubject
    expected: ExpectedTimes
    entries: Iterable[DueTimeEntry]  # in order of time, from any that began before the period and reaches into it
    next_due_at: datetime | None


def gather(subjects: list[ReportSubject], since: datetime, until: datetime) -> Iterator[Evidence]:
    """In the subjects' order."""
    for some in sliced(subjects, MAX_SUBJECTS):
        revisions, early = _revisions(some, since, until), _spanning(some, since)
        coming = dict(zip(*columns.read(Schedule.objects.filter(_existing(some)), ["pk", "next_due_at"]), strict=True))
        for subject, entries in _entries(some, _scheduled().filter(due_at__range=(since, until))):
            expected = ExpectedTimes(revisions[subject])
            yield Evidence(subject, expected, chain(early[subject], entries), coming.get(subject.deployment or 0))


def _revisions(subjects: list[ReportSubject], since: datetime, until: datetime) -> dict[ReportSubject, list[Revision]]:
    """Those in force during the period. An entry that reaches beyond it needs no other, as none spans two revisions."""
    newer = Revision.objects.filter(id__gt=OuterRef("id"), since__lte=since)
    alike = Q(deployment=None, integration_code=OuterRef("integration_code"), runtime_code=OuterRef("runtime_code"))
    found, decoded, calendar = defaultdict(list), cache(exactjson.decode), cache(CalendarRevision.objects.get)
    timing = ["state", "since", "time_zone", "started_at", "runs_on_start"]
    for whose, own in [(_existing(subjects), Q(deployment=OuterRef("deployment"))), (_deleted(subjects), alike)]:
        in_force = Revision.objects.filter(whose, ~Exists(newer.filter(own)), since__lte=until).order_by("id")
        rows = zip(*columns.read(in_force, [*_WHOSE, "definition", "calendar", *timing]), strict=True)
        for code, runtime, deployment, definition, calendar_id, *cells in rows:
            revision = bulk.unsaved(Revision, definition=decoded(definition), **dict(zip(timing, cells, strict=True)))
            if calendar_id:
                revision.calendar = calendar(pk=calendar_id)
            found[ReportSubject(code, runtime, deployment)].append(revision)
    return found


def _spanning(subjects: list[ReportSubject], time: datetime) -> dict[ReportSubject, list[DueTimeEntry]]:
    """The entries that began before this time and reach it."""
    earlier = _scheduled().filter(due_at__lt=time)
    newest = earlier.filter(deployment=OuterRef("pk")).order_by("-due_at").values("id")[:1]
    ids = Deployment.objects.filter(pk__in=_deployments(subjects)).values_list(Subquery(newest))
    candidates = [Run.objects.filter(pk__in=id_list(pk for (pk,) in ids if pk)), earlier.filter(_deleted(subjects))]
    return _by_subject(subjects, *(runs.filter(last_due_at__gte=time) for runs in candidates))


def _entries(
    subjects: list[ReportSubject], runs: QuerySet[Run]
) -> Iterator[tuple[ReportSubject, Iterable[DueTimeEntry]]]:
    for group in _grouped(subjects, runs):
        if len(group) == 1:
            yield group[0], _in_chunks(runs.filter(group[0].runs()))
        else:
            yield from _by_subject(group, runs.filter(_existing(group)), runs.filter(_deleted(group))).items()


def _grouped(subjects: list[ReportSubject], runs: QuerySet[Run]) -> Iterator[list[ReportSubject]]:
    """Groups that have at most MAX_ENTRIES entries in all. A subject with more is a group of its own."""
    sizes: dict[Any, int] = {}
    for whose, key in [(_existing(subjects), "deployment"), (_deleted(subjects), "integration_code")]:
        sizes.update(runs.filter(whose).values_list(key).annotate(entries=Count("*")))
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
) -> dict[ReportSubject, list[DueTimeEntry]]:
    if settings.EMBEDDED:  # SQLite then reads the table in order, and each of its pages once
        existing = Run.objects.filter(pk__in=existing.values("pk"))
    found: dict[Any, list[DueTimeEntry]] = defaultdict(list)
    for entry, deployment in zip(*_read(existing, "deployment"), strict=True):
        found[deployment].append(entry)
    for entry, code, runtime in zip(*_read(deleted, "integration_code", "runtime_code"), strict=True):
        found[code, runtime, None].append(entry)
    return {subject: sorted(found[subject.deployment or subject], key=_IN_ORDER) for subject in subjects}


def _read(runs: QuerySet[Run], *fields: str, limit: int | None = None) -> list[columns.Column]:
    """The entries, and a column for each of the fields. Only the few that are unusual are read in full."""
    if_unusual = Case(When(_USUAL, then=None), default="id")
    while True:
        ids, due, started, unusual, *asked = columns.read(
            runs, ["id", "due_at", "started_at", if_unusual, *fields], limit
        )
        in_full = _in_full(wanted := list(filter(None, unusual)))
        if len(in_full) == len(wanted):  # or else some were pruned between the two queries
            return [list(map(in_full.get, ids, map(DueTimeEntry, ids, due, due, started))), *asked]


def _in_full(ids: list[int]) -> dict[int, DueTimeEntry]:
    if not ids:
        return {}
    fields: list[Any] = ["id", "due_at", "last_due_at", "started_at", "status", "covers", "reason"]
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
