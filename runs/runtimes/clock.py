"""Whether this machine's clock can be trusted. While it can't, no due time is fired and no run starts.

A process judges its clock by the time since the machine started, which nobody can set, and by the latest time that a
scheduler has believed. A clock that has jumped ahead is believed once the jump has lasted, unless a scheduler still
has the old time. One that is behind is trusted when it has caught up, or after `runs.operations.rewinding`.
"""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone

from console.audit import chain, trail
from console.common.errors import Conflict
from console.common.wording import duration
from runs.runtimes.models import ClockRecord

TOLERANCE = timedelta(minutes=2)
BELIEVED_AFTER = timedelta(minutes=5)
LONG_WEEKEND = timedelta(days=5)  # a machine that was off for no longer is believed at once
# Pruning makes up for lost time at this pace, and counts no gap as longer than this.
PRUNING_PACE, PRUNING_STEP = 2, timedelta(hours=12)
NONE = timedelta()


class ClockReading(NamedTuple):
    now: datetime
    error: timedelta = NONE  # how far the clock is ahead of what is believed, or if negative, behind

    @property
    def is_trusted(self) -> bool:
        return not self.error

    @property
    def is_behind(self) -> bool:
        return self.error < NONE

    @property
    def believed(self) -> datetime:
        return self.now - self.error

    @property
    def gap(self) -> str:
        seconds = abs(self.error.total_seconds())
        return f"{round(seconds / 86_400):,} days" if seconds >= 2 * 86_400 else duration(seconds)


class _Mark(NamedTuple):
    """A time, and the machine's uptime at that moment."""

    time: datetime
    uptime: float

    def error_of(self, later: "_Mark") -> timedelta:
        return later.time - self.time - timedelta(seconds=later.uptime - self.uptime)


class Watch:
    """One process's judgement of its clock."""

    def __init__(self) -> None:
        self.boot = _boot()
        self.is_trusted = False
        self.last_trusted: _Mark | None = None
        self.jump: tuple[_Mark, datetime] | None = None  # when it was first seen, and the time on record then

    def read(self) -> ClockReading:
        """Makes no query for as long as a trusted clock runs evenly."""
        mark = _Mark(timezone.now(), uptime())
        if self.is_trusted and self.last_trusted and abs(self.last_trusted.error_of(mark)) <= TOLERANCE:
            return ClockReading(mark.time)
        return self.review()

    def review(self) -> ClockReading:
        return self._judge(*_observe())

    def vouch(self) -> ClockReading:
        """Puts the time on record, if it is trusted. Schedulers do this every few seconds."""
        record, mark = _observe()
        reading, fields = self._judge(record, mark), self._fields(mark)
        if not record:
            ClockRecord.objects.get_or_create(pk=1, defaults=fields | {"pruning_time": mark.time})
        elif reading.is_trusted and mark.time > record.time:
            paced = record.pruning_time + PRUNING_PACE * min(self._time_since(record, mark), PRUNING_STEP)
            with transaction.atomic():
                unchanged = ClockRecord.objects.filter(time=record.time)
                is_written = unchanged.update(**fields, pruning_time=min(paced, mark.time))
                if is_written and self._ahead_of(record, mark) > TOLERANCE:
                    times = {"before": {"time": record.time}, "after": {"time": mark.time}}
                    chain.add(trail.event(trail.SYSTEM, "clock.jump", record, **times))
        return reading

    def accept(self) -> datetime:
        """Puts the time on record because a person says that it is right. Pruning gains nothing by it."""
        mark = _Mark(timezone.now(), uptime())
        ClockRecord.objects.update(**self._fields(mark), pruning_time=pruning_time())
        return mark.time

    def _judge(self, record: Any, mark: _Mark) -> ClockReading:
        error = self._error(record, mark) if record else NONE
        self.is_trusted = not error
        if not error:
            self.last_trusted, self.jump = mark, None
        return ClockReading(mark.time, error)

    def _error(self, record: Any, mark: _Mark) -> timedelta:
        since_record: timedelta = mark.time - record.time
        if since_record < -TOLERANCE:
            return since_record
        ahead = self._ahead_of(record, mark)
        if self.last_trusted:
            ahead = min(since_record, self.last_trusted.error_of(mark))
            # A record from this machine may be newer than the last look that this process took.
            ahead = min(ahead, self._ahead_of(record, mark)) if record.boot == self.boot else ahead
        if ahead <= TOLERANCE:
            return NONE
        jump = self.jump
        if not jump or jump[1] != record.time or abs(jump[0].error_of(mark)) > TOLERANCE:
            jump = self.jump = mark, record.time
        return NONE if mark.uptime - jump[0].uptime >= BELIEVED_AFTER.total_seconds() else ahead

    def _ahead_of(self, record: Any, mark: _Mark) -> timedelta:
        """How much of the time since the record is unexplained. Across machines, the database's clock has to tell."""
        if record.boot == self.boot:
            return _Mark(record.time, record.uptime).error_of(mark)
        ahead: timedelta = mark.time - record.time - (record.age if NONE < record.age <= LONG_WEEKEND else NONE)
        return ahead

    def _time_since(self, record: Any, mark: _Mark) -> timedelta:
        """By the uptime where that can tell, so that a clock which keeps jumping, or races, gains nothing."""
        return timedelta(seconds=mark.uptime - record.uptime) if record.boot == self.boot else mark.time - record.time

    def _fields(self, mark: _Mark) -> dict[str, Any]:
        return {"time": mark.time, "written_at": Now(), "boot": self.boot, "uptime": mark.uptime}


def uptime() -> float:
    """On Linux it includes the time for which the machine slept, so waking is no jump."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()


def _boot() -> str:
    """The same in processes whose uptimes can be compared."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return str(uuid4())


def _observe() -> tuple[Any, _Mark]:
    return ClockRecord.objects.annotate(age=Now() - F("written_at")).first(), _Mark(timezone.now(), uptime())


watch = Watch()


def now() -> datetime:
    """The time, or what it is believed to be while the clock is not trusted. For what can't wait, as a run's end."""
    return watch.read().believed


def require_trusted() -> datetime:
    """Returns the time, for a change that would do harm under a wrong one."""
    reading = watch.review()
    if reading.is_behind:
        raise Conflict(
            f"The clock is {reading.gap} behind what Tickwell has recorded, so nothing was changed. "
            "An administrator must correct the clock or, if it is right, bring schedules back to now."
        )
    if not reading.is_trusted:
        raise Conflict(
            f"The clock has jumped {reading.gap} ahead and is not believed yet, so nothing was changed. "
            "Try again in a few minutes."
        )
    return reading.now


def is_vouched_for() -> bool:
    """Whether a scheduler has put its time on record within its last few heartbeats."""
    return ClockRecord.objects.filter(written_at__range=(Now() - timedelta(seconds=15), Now())).exists()


def pruning_time() -> datetime:
    """The time by which the age of history is judged. It is never later than the clock, and no jump carries it far."""
    return min([timezone.now(), *ClockRecord.objects.values_list("pruning_time", flat=True)])
