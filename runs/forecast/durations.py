"""How long an integration's runs have lately taken, and waited."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from statistics import median_high
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from console.db import columns
from console.db.id_lists import id_list
from console.integrations.models import Deployment
from runs.forecast.subjects import Subject
from runs.models import Run, Trigger
from runs.repeats import successes_in_sequence

RECENT = 7
FEWEST = 3


class Usual(NamedTuple):
    """Medians of its recent successes. Each is None if there are too few to go by."""

    duration: timedelta | None
    wait: timedelta | None  # from the due time until all that it waited for was there


_known: dict[int, tuple[str, Usual]] = {}  # by deployment, as of its last success


def of(subjects: Collection[Subject]) -> dict[int, Usual]:
    known = dict(_known)
    if stale := [each for each in subjects if each.id not in known or known[each.id][0] != each.last_success]:
        found = _read([each.id for each in stale])
        known |= (fresh := {each.id: (each.last_success, found[each.id]) for each in stale})
        _known.update(fresh)
    return {each.id: known[each.id][1] for each in subjects}


def forget() -> None:
    _known.clear()


def _read(ids: Sequence[int]) -> dict[int, Usual]:
    newest = successes_in_sequence().filter(deployment=OuterRef("pk")).order_by("-id").values("id")
    # One look into the index for each, however long the history is.
    own = Deployment.objects.filter(pk__in=id_list(ids))
    rows = own.values_list(*(Subquery(newest[n : n + 1]) for n in range(RECENT)))
    runs = Run.objects.filter(pk__in=id_list(pk for row in rows for pk in row if pk))
    durations, waits = defaultdict(list), defaultdict(list)
    fields = "deployment", "trigger", "due_at", "waited_until", "started_at", "finished_at"
    for pk, trigger, due_at, waited_until, started_at, finished_at in zip(*columns.read(runs, fields), strict=True):
        durations[pk].append(finished_at - (started_at or finished_at))
        if trigger == Trigger.SCHEDULE:
            waits[pk].append((waited_until or due_at) - due_at)
    return {pk: Usual(_median(durations[pk]), _median(waits[pk])) for pk in ids}


def _median(lengths: Sequence[timedelta]) -> timedelta | None:
    return max(median_high(lengths), timedelta()) if len(lengths) >= FEWEST else None
