"""Reads schedules' revisions and their entries in history, many schedules to a query and in flat memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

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

MAX_SUBJECTS = 2000
MAX_ENTRIES = 20_000

_IN_ORDER = attrgetter("due_at", "id")
_WHOSE = ["integration_code", "runtime_code", "deployment"]


class Subject(NamedTuple):
    """An integration on a runtime. Once it is deleted, it has no deployment."""

    integration: str
    runtime: str
    deployment: int | None


class DueTimeEntry(NamedTuple):
    """An entry in history for one due time, or for a stretch of them."""

    id: int
    made_good_by: int | None  # a retry or resubmit that succeeded
    status: str
    due_at: datetime
    last_due_at: datetime
    covers: int
    reason: str
    started_at: datetime | None
    rewound_at: datetime | None  # it no longer stands for its times after this
    waited_until: datetime | None = None
    finished_at: datetime | None = None  # given only with a deadline
    sequel: Sequel | None = None  # likewise
    release: dict[str, str] | None = None  # of the run, or else of a retry or resubmit


class _Original(NamedTuple):
    """The first run for a due time, as opposed to a retry or resubmit."""

    pk: int
    status: str
    original_id: None = None


class Evidence(NamedTuple):
    subject: Subject
    expected: ExpectedTimes
    entries: Iterable[DueTimeEntry]  # in order of time, from any that began before the period and reaches into it
    next_due_at: datetime | None


def gather(subjects: list[Subject], since: datetime, until: datetime) -> Iterator[Evidence]:
    """In the subjects' order."""
    for some in sliced(subjects, MAX_SUBJECTS):
        revisions, early = _revisions(some, since, until), _spanning(some, since)
        coming = dict(zip(*columns.read(Schedule.objects.filter(_existing(some)), ["pk", "next_due_at"]), strict=True))
        for subject, entries in _entries(some, _scheduled().filter(due_at__range=(since, until))):
            expected = ExpectedTimes(revisions[subject])
            yield Evidence(subject, expected, chain(early[subject], entries), coming.get(subject.deployment or 0))


def _revisions(subjects: list[Subject], since: datetime, until: datetime) -> dict[Subject, list[Revision]]:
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
            found[Subject(code, runtime, deployment)].append(revision)
    return found


def _spanning(subjects: list[Subject], time: datetime) -> dict[Subject, list[DueTimeEntry]]:
    """The entries that began before this time and reach it."""
    earlier = _scheduled().filter(due_at__lt=time)
    newest = earlier.filter(deployment=OuterRef("pk")).order_by("-due_at").values("id")[:1]
    ids = Deployment.objects.filter(pk__in=_deployments(subjects)).values_list(Subquery(newest))
    candidates = [Run.objects.filter(pk__in=id_list(pk for (pk,) in ids if pk)), earlier.filter(_deleted(subjects))]
    return _by_subject(runs.filter(last_due_at__gte=time) for runs in candidates)


def _entries(subjects: list[Subject], runs: QuerySet[Run]) -> Iterator[tuple[Subject, Iterable[DueTimeEntry]]]:
    for group in _grouped(subjects, runs):
        if len(group) == 1:
            yield group[0], _in_chunks(runs.filter(_existing(group) | _deleted(group)), group[0])
        else:
            found = _by_subject(runs.filter(whose) for whose in (_existing(group), _deleted(group)))
            yield from ((subject, found[subject]) for subject in group)


def _grouped(subjects: list[Subject], runs: QuerySet[Run]) -> Iterator[list[Subject]]:
    """Groups that have at most MAX_ENTRIES entries in all. A subject with more is a group of its own."""
    sizes: dict[Any, int] = {}
    for whose, key in [(_existing(subjects), "deployment"), (_deleted(subjects), "integration_code")]:
        sizes.update(runs.filter(whose).values_list(key).annotate(entries=Count("*")))
    group: list[Subject] = []
    total = 0
    for subject in subjects:
        size = sizes.get(subject.deployment or subject.integration, 0)
        if group and total + size > MAX_ENTRIES:
            yield group
            group, total = [], 0
        group.append(subject)
        total += size
    yield group


def _in_chunks(runs: QuerySet[Run], subject: Subject) -> Iterator[DueTimeEntry]:
    rest = runs = runs.order_by("due_at", "id")
    while chunk := list(_read(rest, MAX_ENTRIES)):
        yield from (entry for whose, entry in chunk if whose == subject)
        last = chunk[-1][1]
        rest = resumed(runs, Q(due_at__gte=last.due_at) & (Q(due_at__gt=last.due_at) | Q(id__gt=last.id)))


def _by_subject(parts: Iterable[QuerySet[Run]]) -> dict[Subject, list[DueTimeEntry]]:
    found: dict[Any, list[DueTimeEntry]] = defaultdict(list)
    for runs in parts:
        for subject, entry in _read(runs):
            found[subject].append(entry)
    for entries in found.values():
        entries.sort(key=_IN_ORDER)
    return found


def _read(runs: QuerySet[Run], limit: int | None = None) -> Iterator[tuple[tuple[Any, ...], DueTimeEntry]]:
    """Each entry, after what equals its subject."""
    finished_at = Case(When(deadline_at__isnull=False, then="finished_at"))
    fields: list[Any] = [*_WHOSE, "id", "status", "due_at", NullIf("last_due_at", "due_at"), "covers", "reason"]
    fields += ["started_at", NullIf("rewound_at", Value(EPOCH)), "waited_until", finished_at, "cause", "release"]
    codes, runtimes, deployments, ids, statuses, due, last, *rest, causes, own = columns.read(runs, fields, limit)
    succeeded, finished = Status.SUCCEEDED.value, rest[-1]
    unsuccessful = {ids[at]: at for at, status in enumerate(statuses) if status != succeeded}
    made_good = repeats.made_good_by(_Original(pk, statuses[at]) for pk, at in unsuccessful.items())
    sequels = attempts.sequels({pk: causes[at] for pk, at in unsuccessful.items() if finished[at]})
    again = Run.objects.filter(original_id__in=list(unsuccessful), release__isnull=False)
    releases = dict(again.values_list("original_id", "release"))
    releases |= {pk: exactjson.decode(release) for pk, release in zip(ids, own, strict=True) if release}
    last = [last_due_at or due_at for last_due_at, due_at in zip(last, due, strict=True)]
    cells = ids, map(made_good.get, ids), statuses, due, last, *rest, map(sequels.get, ids), map(releases.get, ids)
    entries = map(DueTimeEntry._make, zip(*cells, strict=True))
    return zip(zip(codes, runtimes, deployments, strict=True), entries, strict=True)


def _scheduled() -> QuerySet[Run]:
    # Spelt out, SQLite sees that the index's own condition answers it, and counts entries without reading their rows.
    trigger = RawSQL(f"'{Trigger.SCHEDULE}'", [])
    return Run.objects.filter(Q(rewound_at=EPOCH) | Q(rewound_at__gte=F("due_at")), trigger=trigger)


def _deployments(subjects: list[Subject]) -> RawSQL:
    return id_list(subject.deployment for subject in subjects if subject.deployment)


def _existing(subjects: list[Subject]) -> Q:
    return Q(deployment__in=_deployments(subjects))


def _deleted(subjects: list[Subject]) -> Q:
    return Q(deployment=None, integration_code__in=[each.integration for each in subjects if not each.deployment])
