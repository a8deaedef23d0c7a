"""The runs that history holds for due times, and the first success that did each one's work."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from console.common.times import EPOCH
from console.db.id_lists import id_list
from console.integrations.models import Deployment
from runs.models import Run, Status
from runs.repeats import successes_in_sequence
from runs.waiting.outcomes import REPLACEABLE, scheduled_runs


class Attempt(NamedTuple):
    """The columns of a run that matter here."""

    id: int
    deployment_id: int
    original_id: int | None
    due_at: datetime
    covers: int
    status: str
    cause: str
    started_at: datetime | None
    finished_at: datetime | None
    not_before: datetime | None
    gives_up_at: datetime | None


class Sequel(NamedTuple):
    """What followed an entry that did not succeed."""

    repeats: list[Attempt]  # retries and resubmits in sequence, oldest first
    replacement: Attempt | None  # the success that covers a skip for an overlap or an outage

    def latest(self, due_at: datetime) -> Attempt | None:
        return next((each for each in reversed(self.repeats) if each.due_at == due_at), None)

    def success(self, due_at: datetime) -> Attempt | None:
        own = (each for each in self.repeats if each.due_at == due_at and each.status == Status.SUCCEEDED)
        return min(filter(None, [next(own, None), self.replacement]), default=None)


def scheduled(periods: Mapping[int, tuple[datetime, datetime]]) -> Iterator[Attempt]:
    """Each deployment's entries that begin in its period, and perhaps others of the same days."""
    alike = defaultdict(list)
    for pk, (first, last) in periods.items():
        alike[first.date(), last.date()].append(pk)
    for ids in alike.values():
        period = min(periods[pk][0] for pk in ids), max(periods[pk][1] for pk in ids)
        yield from _read(scheduled_runs().filter(deployment__in=id_list(ids), due_at__range=period))


def stretches_into(moments: Mapping[int, datetime]) -> Iterator[Attempt]:
    """For each deployment, the skipped stretch that began before its moment and reaches it, if there is one."""
    alike = defaultdict(list)
    for pk, moment in moments.items():
        alike[moment].append(pk)
    for moment, ids in alike.items():
        earlier = scheduled_runs().filter(deployment=OuterRef("pk"), due_at__lt=moment)
        newest = earlier.order_by("-due_at").values("id")[:1]
        found = Deployment.objects.filter(pk__in=id_list(ids)).values_list(Subquery(newest))
        yield from _read(Run.objects.filter(pk__in=found, last_due_at__gte=moment))


def sequels(causes: Mapping[int, str]) -> dict[int, Sequel]:
    """By the id of each entry, given the cause of its skip or none."""
    if not causes:
        return {}
    repeats: dict[int | None, list[Attempt]] = defaultdict(list)
    for repeat in sorted(_read(Run.objects.filter(original_id__in=id_list(causes), moves_state=True))):
        repeats[repeat.original_id].append(repeat)
    replaceable = [pk for pk in causes if REPLACEABLE & {causes[pk], *(each.cause for each in repeats[pk][-1:])}]
    replacements = _replacements(replaceable) if replaceable else {}
    return {pk: Sequel(repeats[pk], replacements.get(pk)) for pk in causes}


def _replacements(ids: Collection[int]) -> dict[int, Attempt]:
    successes = successes_in_sequence().filter(rewound_at=EPOCH)
    later = successes.filter(
        deployment=OuterRef("deployment"), pk__gt=OuterRef("pk"), event_time__gte=OuterRef("event_time")
    )
    first = Subquery(later.values("id")[:1])
    pairs = dict(Run.objects.filter(pk__in=id_list(ids)).values_list("pk", first))
    attempts = {each.id: each for each in _read(Run.objects.filter(pk__in=id_list(filter(None, pairs.values()))))}
    return {pk: attempts[success] for pk, success in pairs.items() if success in attempts}


def _read(runs: QuerySet[Run]) -> Iterable[Attempt]:
    return map(Attempt._make, runs.values_list(*Attempt._fields))
