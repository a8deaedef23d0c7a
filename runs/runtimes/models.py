from datetime import datetime

from django.db import models
from django.db.models import Q
from django.utils import timezone

from console.audit.trail import COMMAND_LINE
from console.fields import JSONTextField
from console.runtimes import Runtime


class HoldQuerySet(models.QuerySet["Hold"]):
    def lasting_beyond(self, time: datetime) -> "HoldQuerySet":
        return self.filter(Q(until=None) | Q(until__gt=time))

    def on(self) -> "HoldQuerySet":
        return self.lasting_beyond(timezone.now())


class Hold(models.Model):
    """One use of Pause all. It covers the due times from `since` up to, but not including, `until`.

    No schedule is changed by it, so it is as quick for ten thousand as for one, and no process has to end it on time.
    """

    runtime = models.ForeignKey(Runtime, models.SET_NULL, null=True, related_name="holds")
    runtime_code = models.CharField(max_length=64)
    reason = models.TextField()
    by = models.CharField(max_length=150)
    since = models.DateTimeField()
    until = models.DateTimeField(null=True)
    ended_by = models.CharField(max_length=150, blank=True)  # empty if it ends by itself
    after_run = models.BigIntegerField()  # what it skips has a higher id, which spares reading older history

    # The answer to the offer to run what was skipped
    answered_by = models.CharField(max_length=150, blank=True)
    runs_made = models.PositiveIntegerField(default=0)

    objects = HoldQuerySet.as_manager()

    def __str__(self) -> str:
        return self.runtime_code

    @property
    def is_on(self) -> bool:
        return self.until is None or self.until > timezone.now()

    @property
    def follows_restore(self) -> bool:
        return self.by == COMMAND_LINE  # no other command pauses all


class Heartbeat(models.Model):
    """A scheduler's latest heartbeat. Only health checks read it."""

    name = models.CharField(max_length=200)
    started_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField()  # by the database's clock
    stalled = JSONTextField(default=list)  # the runtimes whose workers have free slots and yet take nothing
    clock_error = models.FloatField(default=0)  # in seconds, while it waits because its clock is ahead or behind

    def __str__(self) -> str:
        return self.name


class ClockRecord(models.Model):
    """A single row, with the latest time that a scheduler has believed. `clock.py` judges every clock by it."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    time = models.DateTimeField()
    written_at = models.DateTimeField()  # by the database's clock
    boot = models.CharField(max_length=64, blank=True)  # of that scheduler's machine
    uptime = models.FloatField(default=0)
    pruning_time = models.DateTimeField()  # follows `time` at a limited pace
    rewound_through = models.BigIntegerField(default=0)  # the newest run when schedules were last brought back to now

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="there_is_one_clock_record")]

    def __str__(self) -> str:
        return "clock"
