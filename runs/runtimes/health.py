"""Health checks: whether anything keeps runs from happening. Pages, alerts and metrics all ask here."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.db.models import F
from django.db.models.functions import Now

from console.runtimes import Runtime
from runs.runtimes import clock, workload
from runs.runtimes.clock import ClockReading
from runs.runtimes.models import Heartbeat, Hold
from runs.runtimes.workload import Workload

MIN_TIMEOUT_SECONDS = 15  # three of a scheduler's heartbeats
CACHE_SECONDS = 3

T = TypeVar("T")

_started_at = 0.0
_cache: dict[Callable[[], Any], tuple[float, Any]] = {}


class Unserved(NamedTuple):
    """A runtime whose queued runs no worker takes."""

    runtime: Runtime
    queued: int
    has_workers: bool  # they are alive and have free slots, as when their broker connection has gone silent


@dataclass(frozen=True)
class Health:
    scheduler_is_silent: bool
    scheduler_heard_at: datetime | None
    unserved: list[Unserved]
    workloads: list[Workload]
    clock: ClockReading  # this process's, or if that is trusted, that of a scheduler whose clock is not
    clock_of: str  # that scheduler's name

    @property
    def holds(self) -> list[Hold]:
        return [load.hold for load in self.workloads if load.hold]

    @property
    def held_codes(self) -> set[str]:
        return {hold.runtime_code for hold in self.holds}


def check() -> Health:
    """An installation's processes start together, so none counts as missing just after this one starts."""
    has_settled = time.monotonic() - _started_at > heartbeat_timeout().total_seconds()
    schedulers = list(Heartbeat.objects.annotate(age=Now() - F("heartbeat_at")))
    living = [scheduler for scheduler in schedulers if scheduler.age <= heartbeat_timeout()]
    stalled = {code for scheduler in living for code in scheduler.stalled}
    loads = list(workload.of_all().values())
    reading, clock_of = clock.watch.review(), ""
    if reading.is_trusted and (odd := next((each for each in living if each.clock_error), None)):
        error = timedelta(seconds=odd.clock_error)
        reading, clock_of = ClockReading(reading.now + error, error), odd.name
    return Health(
        scheduler_is_silent=has_settled and not living,
        scheduler_heard_at=max((scheduler.heartbeat_at for scheduler in schedulers), default=None),
        unserved=[
            Unserved(load.runtime, load.queued, bool(load.workers))
            for load in loads
            if _is_overdue(load, reading) and (load.runtime.code in stalled if load.workers else has_settled)
        ],
        workloads=loads,
        clock=reading,
        clock_of=clock_of,
    )


def recent() -> Health:
    """The check as it was at most a few seconds ago, which costs most pages no query."""
    return lately(check)


def lately(query: Callable[[], T]) -> T:
    """Its result, cached in this process for a few seconds."""
    known, now = _cache.get(query), time.monotonic()
    if not known or now - known[0] >= CACHE_SECONDS:
        known = _cache[query] = now, query()
    return known[1]


def forget() -> None:
    """Clears the cache, after a change that the next page must show."""
    _cache.clear()


def start_afresh() -> None:
    global _started_at
    _started_at, clock.watch = time.monotonic(), clock.Watch()
    forget()


def heartbeat_timeout() -> timedelta:
    """How long a process may be silent, or a queued run go unclaimed, before that counts as a fault."""
    return timedelta(seconds=max(settings.LEASE_SECONDS, MIN_TIMEOUT_SECONDS))


def _is_overdue(load: Workload, reading: ClockReading) -> bool:
    queued_at = load.oldest_queued_at
    return bool(reading.is_trusted and not load.hold and queued_at and reading.now - queued_at > heartbeat_timeout())
