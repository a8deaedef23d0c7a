from typing import Any

from django.db import models
from django.utils import timezone

from console.accounts.models import User
from console.fields import JSONTextField
from console.integrations.models import Deployment


class State(models.TextChoices):
    STOPPED = "stopped"
    STARTED = "started"
    PAUSED = "paused"
    ENDED = "ended"


ON = [State.STARTED, State.PAUSED]  # its times fall due, to be run or skipped
ALIGNED = "aligned"  # a key of a stored definition, so that it is sealed with the rules whose times it changes


class CalendarRevision(models.Model):
    """A business calendar as one edit left it. It never changes, and outlives its calendar."""

    code = models.CharField(max_length=64)
    definition = JSONTextField()
    at = models.DateTimeField(default=timezone.now)
    by = models.CharField(max_length=150)

    def __str__(self) -> str:
        return f"{self.code} at {self.at}"


class Calendar(models.Model):
    code = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    revision = models.ForeignKey(CalendarRevision, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return self.code


class Revision(models.Model):
    """A schedule as one edit or change of state left it. It never changes, and outlives its schedule.

    It holds all that is needed to work out its due times, and applies to those from `since` up to the next
    revision's `since`.
    """

    deployment = models.ForeignKey(Deployment, models.SET_NULL, null=True, related_name="revisions")
    integration_code = models.CharField(max_length=64)
    runtime_code = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)
    by = models.CharField(max_length=150, blank=True)  # empty when the scheduler made the change

    state = models.CharField(max_length=8, choices=State)
    since = models.DateTimeField()
    definition = JSONTextField()
    description = models.TextField()
    time_zone = models.CharField(max_length=64)  # the definition's, or its runtime's at the time
    calendar = models.ForeignKey(CalendarRevision, models.PROTECT, null=True, related_name="+")
    started_at = models.DateTimeField(null=True)  # the anchor, unless the definition has a From
    runs_on_start = models.BooleanField(default=False)  # `since` itself is a due time
    run_as_name = models.CharField(max_length=150, blank=True)

    def __str__(self) -> str:
        return f"{self.integration_code}: {self.description}"

    @property
    def aligned(self) -> bool:
        """See Timetable. It is true from a start, or an edit of the rules, onwards."""
        return ALIGNED in self.definition

    @property
    def document(self) -> dict[str, Any]:
        """The definition as it was entered."""
        return {name: value for name, value in self.definition.items() if name != ALIGNED}


class Schedule(models.Model):
    """The state of a deployment's schedule. Its definition is in its revision."""

    deployment = models.OneToOneField(Deployment, models.CASCADE, primary_key=True, related_name="schedule")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    calendar = models.ForeignKey(Calendar, models.PROTECT, null=True, related_name="schedules")
    state = models.CharField(max_length=8, choices=State, default=State.STOPPED)
    run_as = models.ForeignKey(User, models.SET_NULL, null=True, related_name="schedules")

    next_due_at = models.DateTimeField(null=True, db_index=True)  # every earlier due time is accounted for
    last_due_at = models.DateTimeField(null=True)
    open_entry = models.BigIntegerField(null=True)  # the skipped entry in history that further skips add to
    skips = JSONTextField(default=dict)  # coming due times that are not to run, and who said so

    paused_at = models.DateTimeField(null=True)
    paused_until = models.DateTimeField(null=True, db_index=True)
    pause_reason = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(state__in=[State.STARTED, State.PAUSED]) | models.Q(next_due_at=None),
                name="only_a_schedule_that_is_on_is_due",
            )
        ]

    def __str__(self) -> str:
        return str(self.deployment)

    @property
    def is_on(self) -> bool:
        return self.state in ON

    @property
    def name(self) -> str:
        return self.revision.definition.get("name") or self.deployment.integration.name
