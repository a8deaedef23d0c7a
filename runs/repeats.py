"""A run's repeats are the retries and resubmits of the same original. A failure is made good by a repeat's success.

That is worked out when it is asked for, since a run that has ended is sealed and never changes.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

from django.db.models import Q, QuerySet

from console.db.id_lists import id_list
from runs.models import LIVE, Run, Status

_NOT_TO_MAKE_GOOD = {Status.SUCCEEDED, *LIVE}


class RunLike(Protocol):
    @property
    def pk(self) -> int: ...

    @property
    def original_id(self) -> int | None: ...

    @property
    def status(self) -> str: ...


def original_of(run: RunLike) -> int:
    return run.original_id or run.pk


def family(runs: Iterable[Run]) -> QuerySet[Run]:
    """These runs' originals and all their repeats, oldest first."""
    originals = {original_of(run) for run in runs}
    return Run.objects.filter(Q(pk__in=originals) | Q(original_id__in=originals)).order_by("id")


def made_good_by(runs: Iterable[RunLike]) -> dict[int, int]:
    """By the id of each run that was made good, the repeat that did it. Of a skipped stretch it ran the last time."""
    runs = list(runs)
    unsuccessful = [run for run in runs if run.status not in _NOT_TO_MAKE_GOOD]
    successes = defaultdict(list)
    # Not filtered by status, or SQLite might use the index on status and read every success.
    repeats = Run.objects.filter(original_id__in=id_list({original_of(run) for run in runs}))
    for pk, original, status in sorted(repeats.values_list("pk", "original_id", "status")):
        if status == Status.SUCCEEDED:
            successes[original].append(pk)
    return {
        run.pk: later
        for run in unsuccessful
        if (later := next((pk for pk in successes[original_of(run)] if pk > run.pk), None))
    }


def successes_in_sequence() -> QuerySet[Run]:
    """Those that moved their deployment's state, oldest first. `__in` lets SQLite look the flag up in the index."""
    return Run.objects.filter(status=Status.SUCCEEDED, in_sequence__in=[True], moves_state=True).order_by("id")


def later_success(runs: Sequence[Run]) -> Run | None:
    """A run in sequence that succeeded after one of these did not. It may have taken the same records."""
    since: dict[int, int] = {}
    for run in sorted(runs, key=lambda run: run.pk):
        if run.deployment_id and run.moves_state and run.status != Status.SUCCEEDED:
            since.setdefault(run.deployment_id, run.pk)
    later = (
        successes_in_sequence().filter(deployment=deployment, pk__gt=pk).first() for deployment, pk in since.items()
    )
    return next(filter(None, later), None)


def makes_good_latest_failure(success: Run, *, moves_state: bool) -> bool:
    """Whether it repeats its deployment's latest failure, among the runs that move state or among the others."""
    if not success.original_id:
        return False
    failures = Run.objects.filter(
        deployment=success.deployment_id, status__in=[Status.FAILED, Status.INTERRUPTED], moves_state=moves_state
    )
    latest = failures.only("original_id").order_by("finished_at", "id").last()
    return latest is not None and original_of(latest) == success.original_id
