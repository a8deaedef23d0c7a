"""Reads schedules' revisions and their entries in history, many schedules to a query and in flat memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import NullIf

from console.common.times import EPOCH
from console.db.paging import resumed
from console.db.slices import sliced
from console.integrations.models import Deployment
from runs import repeats
from runs.forecast import attempts
from runs.forecast.attempts import Sequel
from runs.models import Run, Status, Trigger
from schedules.expected import ExpectedTimes
from schedules.models import Revision, Schedule

MAX_SUBJECTS = 2000
MAX_ENTRIES = 20_000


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
        coming = dict(Schedule.objects.filter(_existing(some)).values_list("pk", "next_due_at"))
        for subject, entries in _entries(some, _scheduled().filter(due_at__range=(since, until))):
            expected = ExpectedTimes(revisions[subject])
            yield Evidence(subject, expected, chain(early[subject], entries), coming.get(subject.deployment or 0))


def _revisions(subjects: list[Subject], since: datetime, until: datetime) -> dict[Subject, list[Revision]]:
    """Those in force during the period. An entry that reaches beyond it needs no other, as none spans two revisions."""
    newer = Revision.objects.filter(id__gt=OuterRef("id"), since__lte=since)
    alike = Q(deployment=None, integration_code=OuterRef("integration_code"), runtime_code=OuterRef("runtime_code"))
    found = defaultdict(list)
    for whose, own in [(_existing(subjects), Q(deployment=OuterRef("deployment"))), (_deleted(subjects), alike)]:
        in_force = Revision.objects.filter(whose, ~Exists(newer.filter(own)), since__lte=until)
        for revision in in_force.select_related("calendar").defer("at", "calendar__at").order_by("id"):
            found[Subject(revision.integration_code, revision.runtime_code, revision.deployment_id)].append(revision)
    return found


def _spanning(subjects: list[Subject], time: datetime) -> dict[Subject, list[DueTimeEntry]]:
    """The entries that began before this time and reach it."""
    earlier = _scheduled().filter(due_at__lt=time)
    newest = earlier.filter(deployment=OuterRef("pk")).order_by("-due_at").values("id")[:1]
    ids = Deployment.objects.filter(pk__in=_deployments(subjects)).values_list(Subquery(newest))
    candidates = [Run.objects.filter(pk__in=ids), earlier.filter(_deleted(subjects))]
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
    while chunk := _read(rest[:MAX_ENTRIES]):
        yield from (entry for whose, entry in chunk if whose == subject)
        last = chunk[-1][1]
        rest = resumed(runs, Q(due_at__gte=last.due_at) & (Q(due_at__gt=last.due_at) | Q(id__gt=last.id)))


def _by_subject(parts: Iterable[QuerySet[Run]]) -> dict[Subject, list[DueTimeEntry]]:
    found = defaultdict(list)
    for runs in parts:
        for subject, entry in _read(runs.order_by("deployment", "due_at", "id")):
            found[subject].append(entry)
    return found


def _read(runs: QuerySet[Run]) -> list[tuple[Subject, DueTimeEntry]]:
    whose = ["integration_code", "runtime_code", "deployment"]
    columns = ["id", "status", "due_at", "last_due_at", "covers", "reason", "started_at"]
    finished_at = Case(When(deadline_at__isnull=False, then="finished_at"))
    more: list[Any] = [NullIf("rewound_at", Value(EPOCH)), "waited_until", finished_at, "cause", "release"]
    rows = list(runs.values_list(*whose, *columns, *more))
    unsuccessful = [row for row in rows if row[4] != Status.SUCCEEDED]
    made_good = repeats.made_good_by(_Original(row[3], row[4]) for row in unsuccessful)
    sequels = attempts.sequels({row[3]: row[-2] for row in unsuccessful if row[-3]})
    again = Run.objects.filter(original_id__in=[row[3] for row in unsuccessful], release__isnull=False)
    releases = dict(again.values_list("original_id", "release"))
    found = []
    for code, runtime, deployment, pk, status, due_at, last, *rest, _, release in rows:
        fields = (
            pk,
            made_good.get(pk),
            status,
            due_at,
            last or due_at,
            *rest,
            sequels.get(pk),
            release or releases.get(pk),
        )
        found.append((Subject(code, runtime, deployment), DueTimeEntry._make(fields)))
    return found


def _scheduled() -> QuerySet[Run]:
    return Run.objects.filter(Q(rewound_at=EPOCH) | Q(rewound_at__gte=F("due_at")), trigger=Trigger.SCHEDULE)


def _deployments(subjects: list[Subject]) -> list[int]:
    return [subject.deployment for subject in subjects if subject.deployment]


def _existing(subjects: list[Subject]) -> Q:
    return Q(deployment__in=_deployments(subjects))


def _deleted(subjects: list[Subject]) -> Q:
    return Q(deployment=None, integration_code__in=[each.integration for each in subjects if not each.deployment])
