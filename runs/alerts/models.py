from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from console.common.times import EPOCH
from console.connections.models import Connection
from console.fields import JSONTextField
from console.integrations.labels.models import Label
from console.integrations.models import Integration
from console.runtimes import runtime_query


class Condition(models.TextChoices):
    FAILED = "failed"
    RECOVERED = "recovered"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"
    SET_ASIDE = "set_aside", "Records set aside"
    TOO_LONG = "too_long", "Running too long"
    LATE = "late", "Did not start on time"
    USER_LOCKED = "user_locked", "Schedule blocked"
    ENDING = "ending", "Schedule about to end"
    NO_WORKERS = "no_workers", "Runtime without workers"
    CLOCK = "clock", "Clock is wrong"
    DEADLINE_AT_RISK = "deadline_at_risk", "Deadline at risk"
    DEADLINE_MISSED = "deadline_missed", "Deadline missed"
    APPROVAL = "approval", "Change waits for approval"
    EMERGENCY = "emergency", "Change applied in an emergency"
    EMERGENCY_ACCESS = "emergency_access", "Emergency sign-in"


USUAL = [
    *(Condition.FAILED, Condition.RECOVERED, Condition.INTERRUPTED, Condition.SET_ASIDE),
    *(Condition.SKIPPED, Condition.USER_LOCKED, Condition.NO_WORKERS, Condition.CLOCK),
    *(Condition.DEADLINE_AT_RISK, Condition.DEADLINE_MISSED),
    *(Condition.APPROVAL, Condition.EMERGENCY, Condition.EMERGENCY_ACCESS),
]


class Destination(models.Model):
    """Where messages go. Rules that send to the same place share one, so that a storm across them is one message."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="alert_destinations")
    to = JSONTextField(default=list)  # for email
    claimed_until = models.DateTimeField(default=EPOCH)  # a scheduler is sending
    quiet_until = models.DateTimeField(default=EPOCH)  # after a failure, or several messages
    failures = models.PositiveIntegerField(default=0)  # in a row
    problem = models.TextField(blank=True)  # why the last one failed, or whom it missed

    def __str__(self) -> str:
        return str(self.connection)


class Rule(models.Model):
    """Which conditions raise an alert, for which integrations, and where it goes.

    With neither integration nor label it is about all.
    """

    name = models.CharField(max_length=200)
    enabled = models.BooleanField(default=True)
    integration = models.ForeignKey(Integration, models.CASCADE, null=True, related_name="alert_rules")
    label = models.ForeignKey(Label, models.PROTECT, null=True, related_name="alert_rules")
    conditions = JSONTextField(default=list)
    failures_in_a_row = models.PositiveSmallIntegerField()
    running_minutes = models.PositiveSmallIntegerField()
    late_minutes = models.PositiveSmallIntegerField()
    ending_days = models.PositiveSmallIntegerField()
    # Deleting the connection of a rule is refused by runs.operations.connections, which names the rules.
    destination = models.ForeignKey(Destination, models.DO_NOTHING, related_name="rules")

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(integration=None) | Q(label=None), name="an_alert_rule_has_one_scope")
        ]

    def __str__(self) -> str:
        return self.name

    def document(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "enabled": self.enabled,
            "integration": self.integration.code if self.integration else None,
            "label": self.label.name if self.label else None,
            "conditions": self.conditions,
            **{number: getattr(self, number) for number in NUMBERS.values()},
            "connection": self.destination.connection.code,
            "to": self.destination.to,
        }

    def allowance(self, condition: Condition) -> timedelta:
        """How long a condition must have held to raise an alert. Negative for an end, which alerts in advance."""
        match condition:
            case Condition.TOO_LONG:
                return timedelta(minutes=self.running_minutes)
            case Condition.LATE:
                return timedelta(minutes=self.late_minutes)
            case Condition.ENDING:
                return -timedelta(days=self.ending_days)
        return timedelta()


NUMBERS = {
    Condition.FAILED: "failures_in_a_row",
    Condition.TOO_LONG: "running_minutes",
    Condition.LATE: "late_minutes",
    Condition.ENDING: "ending_days",
}


class AlertState(models.TextChoices):
    WAITING = "waiting"
    HELD = "held", "Held for a summary"
    SENDING = "sending"
    RETRYING = "retrying", "Trying again"
    SENT = "sent"
    NOT_SENT = "not_sent", "Not sent"


# Alerts and episodes are written while runs are being recorded, so they have no constraint on their rule:
# deleting it at that moment would fail the commit.


class Alert(models.Model):
    rule = models.ForeignKey(Rule, models.CASCADE, db_index=False, db_constraint=False, related_name="alerts")
    condition = models.CharField(max_length=16, choices=Condition)
    raised_at = models.DateTimeField(default=timezone.now, db_index=True)
    integration_code = models.CharField(max_length=64, blank=True)
    runtime_code = models.CharField(max_length=64)
    run_id = models.BigIntegerField(null=True)
    subject = models.TextField()
    text = models.TextField()
    is_change = models.BooleanField(db_default=False, default=False)  # of state, so it is never held as a repeat

    state = models.CharField(max_length=8, choices=AlertState, default=AlertState.WAITING)
    due_at = models.DateTimeField(null=True, default=timezone.now)  # empty once nothing more will be tried
    attempts = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    outcome = models.TextField(blank=True)  # of the last attempt

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="alerts_to_send"),
            models.Index(fields=["rule", "sent_at"], name="alerts_of_rule"),
            models.Index(fields=["rule", "id"], name="alerts_by_rule"),
            models.Index(fields=["state", "id"], name="alerts_by_state"),
        ]

    def __str__(self) -> str:
        return self.subject

    @property
    def path(self) -> str:
        """The page that shows what it is about."""
        if self.run_id:
            return reverse("run", args=[self.run_id])
        if self.condition in (Condition.APPROVAL, Condition.EMERGENCY):
            return reverse("approvals")
        if self.condition == Condition.CLOCK:
            return reverse("home")
        if self.condition == Condition.EMERGENCY_ACCESS:
            return reverse("audit", query={"action": "access.emergency"})
        if self.integration_code:
            return reverse("schedule", args=[self.integration_code], query=runtime_query(self.runtime_code))
        return reverse("runs", query={"status": "queued"})


class Episode(models.Model):
    """An open incident of a rule: a lasting condition, or failures in a row."""

    rule = models.ForeignKey(Rule, models.CASCADE, db_constraint=False, related_name="episodes")
    kind = models.CharField(max_length=16)  # a condition, or one of `streaks.KINDS`
    key = models.BigIntegerField()  # the id of a deployment, a run or a runtime, or a deployment with a due time
    failures = models.PositiveIntegerField(db_default=0)
    is_alarming = models.BooleanField(db_default=False)  # so its end is a recovery

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "key", "rule"], name="one_episode_at_a_time")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"
