"""Ending the waits of runs that their conditions hold back: they go on, or they give up.

A scheduler judges a run first with no lock, as most are still not ready, and then again under its deployment's lock.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from console.common.wording import counted
from console.db import bulk, recovery
from console.db.compiled_query import compiled_query
from console.db.slices import sliced
from console.integrations import deployments
from runs.lifecycle import retries, status, transactions
from runs.models import HELD_BACK, Run, Status
from runs.runtimes import clock
from runs.runtimes.models import Hold
from runs.waiting import conditions, evaluation, file_claims, rechecks
from runs.waiting.models import Recheck
from schedules.models import Revision, State
from schedules.timetables import definition_of

BATCH = 500
AT_ONCE = 25  # how many the worker looks at as it records a success. A scheduler sees to any more
TO_LOCK = "pk", "deployment", "integration_code"
AFTER_PAUSE = timedelta(minutes=15)  # the least that a run has left when a pause ends
IS_PAUSED = Q(deployment__schedule__state=State.PAUSED, submitted_by="")  # what a person asked for goes on regardless


def after_successes(codes: Collection[str]) -> None:
    """In the transaction that records them, so that a chain loses no time between its links."""
    if codes:
        rechecks.ask(codes)
        with recovery.log_and_continue("Waiting runs could not be looked at."), transaction.atomic():
            newest = _lock(_newest_waiting_for(codes, limit=AT_ONCE))
            go_on([run for run in newest if not conditions.lacks_a_file(run)])


def recheck() -> Iterator[None]:
    """Acts on the notes that other transactions have left, and yields between batches."""
    while notes := list(Recheck.objects.order_by("id")[:BATCH]):
        yield from _look_at(rechecks.concerned_by(notes))
        with transactions.serialized():
            Recheck.objects.filter(pk__in=[note.pk for note in notes]).delete()
        if len(notes) < BATCH:
            return
        yield


def recheck_all() -> Iterator[None]:
    """For what leaves no note, such as newer holiday data."""
    yield from _look_at(Run.objects.filter(HELD_BACK).values_list("pk", flat=True))


def go_on(runs: Sequence[Run]) -> None:
    """Lets into their sequences those whose conditions are met. Their deployments are locked."""
    if ready := _ready(runs):
        paused = {pk for (pk,) in _paused([run.pk for run in ready])}
        status.stop_waiting(file_claims.one_for_each_file([run for run in ready if run.pk not in paused]))


def give_up() -> Iterator[None]:
    """Fails the runs that have waited for too long. None gives up during a pause, or just after one."""
    now, error = clock.watch.read()
    nearly = Run.objects.filter(HELD_BACK, gives_up_at__lte=now + AFTER_PAUSE)
    if error or not nearly.exists():
        return
    spared = nearly.filter(IS_PAUSED | Q(runtime_code__in=Hold.objects.on().values("runtime_code")))
    for ids in sliced(list(spared.values_list("pk", flat=True)), BATCH):
        with transactions.serialized():
            extended = lock(spared.filter(pk__in=ids))
            Run.objects.filter(pk__in=[run.pk for run in extended]).update(gives_up_at=now + 2 * AFTER_PAUSE)
        yield
    overdue = nearly.filter(gives_up_at__lte=now).exclude(pk__in=spared.values("pk"))
    for ids in sliced(list(overdue.values_list("pk", flat=True)), BATCH):
        with transactions.serialized():
            go_on(runs := lock(overdue.filter(pk__in=ids)))
            _fail([run for run in runs if run.gives_up_at], now)
        yield


def rewind(now: datetime) -> None:
    """After a clock that was ahead is put right, no run has longer left than its whole limit. All are locked."""
    held = list(Run.objects.filter(HELD_BACK).select_related("revision"))
    for run in held:
        if run.gives_up_at and run.revision:
            run.gives_up_at = min(run.gives_up_at, (run.not_before or now) + definition_of(run.revision).give_up_after)
    bulk.update(held, ["gives_up_at"])
    rechecks.ask({run.integration_code for run in held})


def _fail(runs: Sequence[Run], now: datetime) -> None:
    revisions = Revision.objects.in_bulk({run.revision_id for run in runs})
    for run in runs:
        limit = definition_of(revisions[run.revision_id]).give_up_after
        unmet = conditions.unmet_in_words(conditions.stored(run))
        run.reason, run.waited_until = f"It gave up after {_in_words(limit)} of waiting for {unmet}.", now
    bulk.update(runs, ["conditions", "waited_until"])
    status.end((run, Status.FAILED) for run in runs)
    retries.follow_up(runs)


def _in_words(limit: timedelta) -> str:
    hours, minutes = divmod(total := limit // timedelta(minutes=1), 60)
    return counted(total, "minute") if minutes else counted(hours, "hour")


def _look_at(held: Iterable[int]) -> Iterator[None]:
    for number, ids in enumerate(sliced(sorted(held), BATCH)):
        if number:
            yield
        runs = Run.objects.filter(pk__in=ids).only(*evaluation.NEEDED, "not_before")
        if ready := [run.pk for run in _ready([run for run in runs if not conditions.lacks_a_file(run)])]:
            with transactions.serialized():
                go_on(lock(Run.objects.filter(pk__in=ready)))


def _ready(runs: Sequence[Run]) -> list[Run]:
    """It leaves on each run how its conditions stand. A retry is judged only once its time has come."""
    ready = []
    for run, now in zip(runs, evaluation.current(runs), strict=True):
        run.conditions = conditions.as_json(now)
        if conditions.all_met(now) and not run.not_before:
            ready.append(run)
    return ready


def lock(runs: QuerySet[Run]) -> list[Run]:
    """Those that are still held back. It waits for no lock, and leaves a note for any that it could not get."""
    return _lock(list(runs.values_list(*TO_LOCK)))


def _lock(found: Sequence[tuple[Any, ...]]) -> list[Run]:
    if not found:
        return []
    locked = deployments.lock_all({pk or 0 for _, pk, _ in found}, skip_locked=True)
    rechecks.ask({code for _, pk, code in found if pk not in locked})
    held = _held_back([run for run, pk, _ in found if pk in locked])
    for run in held:
        run.deployment = locked[run.deployment_id or 0]
    return held


@compiled_query
def _newest_waiting_for(codes: Any, *, limit: int) -> QuerySet[Run, tuple[Any, ...]]:
    return rechecks.waiting_for(codes).order_by("-id").values_list(*TO_LOCK)[:limit]


@compiled_query
def _held_back(ids: Any) -> QuerySet[Run]:
    return Run.objects.filter(HELD_BACK, pk__in=ids).order_by("id")


@compiled_query
def _paused(ids: Any) -> QuerySet[Run, tuple[int]]:
    return Run.objects.filter(IS_PAUSED, pk__in=ids).values_list("pk")
