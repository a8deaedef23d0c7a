from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from console.accounts.models import User
from console.common.times import EPOCH
from console.fields import JSONTextField
from console.integrations.models import Deployment, Version
from console.runtimes import DEFAULT_RUNTIME, Runtime
from schedules.models import Revision


class Status(models.TextChoices):
    WAITING = "waiting"  # behind another run, for its time to retry, or for its conditions
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    ABORTED = "aborted"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"


NOT_BEGUN = [Status.WAITING, Status.QUEUED]
HAS_TURN = [Status.QUEUED, Status.RUNNING]
LIVE = [Status.WAITING, Status.QUEUED, Status.RUNNING]


class Trigger(models.TextChoices):
    SCHEDULE = "schedule", "Schedule"
    SUBMIT = "submit", "Submit Now"
    ADHOC = "adhoc", "Ad hoc request"
    RETRY = "retry", "Retry"
    RESUBMIT = "resubmit", "Resubmit"
    BACKFILL = "backfill", "Backfill"
    CHAIN = "chain", "Another run"
    RECORDS = "records", "Retry of failed records"


class Cause(models.TextChoices):
    """Why something was skipped."""

    OVERLAP = "overlap"
    OUTAGE = "outage"
    PAUSE = "pause"
    HOLD = "hold", "Pause all"
    REQUEST = "request", "Skipped on request"
    USER_LOCKED = "user_locked", "Run-as user locked"
    USER_DELETED = "user_deleted", "Run-as user deleted"
    LOST_ACCESS = "lost_access"
    NOT_NEEDED = "not_needed", "Retry not needed"
    NOT_RUNNABLE = "not_runnable", "Could not be started"


# A query can use a partial index only if it repeats the index's condition.
UNSCHEDULED = ~Q(trigger=Trigger.SCHEDULE)
ELSEWHERE = ~Q(runtime_code=DEFAULT_RUNTIME)
EXPLAINED = ~Q(reason="")
HELD_BACK = Q(gives_up_at__isnull=False)


class WorkerQuerySet(models.QuerySet["Worker"]):
    def living(self) -> "WorkerQuerySet":
        return self.filter(heartbeat_at__gte=Now() - timedelta(seconds=settings.LEASE_SECONDS))


class Worker(models.Model):
    """A living worker's lease. When the heartbeat lapses, a scheduler interrupts its runs and deletes this row."""

    name = models.CharField(max_length=200)
    runtime = models.ForeignKey(Runtime, models.CASCADE, related_name="workers")
    slots = models.PositiveIntegerField()
    started_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField()  # by the database's clock

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class Backfill(models.Model):
    """A request to run each due time of a past period. Its runs go one at a time, apart from the sequence."""

    since = models.DateTimeField()
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"backfill {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("backfill", args=[self.pk])


class Run(models.Model):
    """One execution, or one entry for a stretch of due times that did not run.

    Only `runs.lifecycle` creates one or changes its status. It keeps its own copy of the names that it refers to, so
    history outlives a deleted integration or user.
    """

    deployment = models.ForeignKey(Deployment, models.SET_NULL, null=True, db_index=False, related_name="runs")
    integration_code = models.CharField(max_length=64)
    integration_name = models.CharField(max_length=200)
    runtime_code = models.CharField(max_length=64)
    version = models.ForeignKey(Version, models.DO_NOTHING, null=True, db_index=False, related_name="+")
    revision = models.ForeignKey(Revision, models.DO_NOTHING, null=True, db_index=False, related_name="+")

    # What was asked for
    trigger = models.CharField(max_length=8, choices=Trigger)
    created_at = models.DateTimeField(default=timezone.now)
    run_as = models.ForeignKey(
        User, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+"
    )
    run_as_name = models.CharField(max_length=150)
    submitted_by = models.CharField(max_length=150, blank=True)
    typed = JSONTextField(default=dict)  # parameter values that hold for this run only
    reprocess = models.BooleanField(default=False)
    in_sequence = models.BooleanField(default=True)  # takes its turn, and so may write the memory
    moves_state = models.BooleanField(default=True)  # success changes parameters and event times

    # The due times that it stands for
    due_at = models.DateTimeField(null=True)
    last_due_at = models.DateTimeField(null=True)
    covers = models.PositiveIntegerField(default=1)
    catch_up = models.BooleanField(default=False)
    # Set if a clock that was ahead recorded it: its due times after this moment were released, to fall due again.
    rewound_at = models.DateTimeField(default=EPOCH, db_default=EPOCH)
    event_time = models.DateTimeField()
    # Read from the deployment when the run starts, unless it was given its own.
    previous_event_time = models.DateTimeField(null=True)
    previous_success_time = models.DateTimeField(null=True)
    business_date = models.DateField(null=True)
    deadline_at = models.DateTimeField(null=True)
    backfill = models.ForeignKey(Backfill, models.DO_NOTHING, null=True, db_index=False, related_name="runs")

    # The run that this one retries, resubmits or was chained from
    parent = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="children"
    )
    original_id = models.BigIntegerField(null=True)
    attempt = models.PositiveSmallIntegerField(default=1)
    not_before = models.DateTimeField(null=True)  # a retry's time; cleared when that comes

    # What its schedule's `wait_for` asks of it; see `runs.waiting`
    conditions = JSONTextField(null=True)
    gives_up_at = models.DateTimeField(null=True)  # set only while they hold it back
    waited_until = models.DateTimeField(null=True)  # when they stopped holding it back, if they ever did
    release = JSONTextField(null=True)  # {by, reason}, if a person let it go on without them

    # What became of it
    status = models.CharField(max_length=12, choices=Status)
    cause = models.CharField(max_length=12, choices=Cause, blank=True)
    reason = models.TextField(blank=True)
    reason_detail = models.TextField(blank=True)  # the reason with record values, for those who may see them
    faulty_connection = models.CharField(max_length=64, blank=True)
    summary = models.TextField(blank=True)
    aborted_by = models.CharField(max_length=150, blank=True)
    worker = models.ForeignKey(
        Worker, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="runs"
    )
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    parameters_before = JSONTextField(null=True)
    parameters_after = JSONTextField(null=True)
    steps = JSONTextField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["deployment", "due_at", "rewound_at"],
                condition=Q(trigger=Trigger.SCHEDULE),
                name="one_run_per_due_time",
            ),
            models.UniqueConstraint(
                fields=["deployment"], condition=Q(in_sequence=True, status__in=HAS_TURN), name="one_run_at_a_time"
            ),
            models.UniqueConstraint(
                fields=["deployment"],
                condition=Q(trigger=Trigger.BACKFILL, status__in=HAS_TURN),
                name="one_backfill_run_at_a_time",
            ),
            models.CheckConstraint(
                condition=Q(status__in=LIVE, finished_at=None) | (~Q(status__in=LIVE) & Q(finished_at__isnull=False)),
                name="a_run_is_live_until_it_has_finished",
            ),
        ]
        indexes = [
            models.Index(fields=["status", "id"], name="runs_by_status"),
            models.Index(fields=["deployment", "status", "in_sequence", "id"], name="runs_of_deployment"),
            models.Index(fields=["backfill"], condition=Q(backfill__isnull=False), name="runs_of_backfill"),
            models.Index(fields=["integration_code", "id"], name="runs_by_integration"),
            models.Index(fields=["parent"], condition=Q(parent__isnull=False), name="runs_by_parent"),
            models.Index(fields=["original_id"], condition=Q(original_id__isnull=False), name="runs_by_original"),
            models.Index(fields=["integration_name"], condition=Q(deployment=None), name="runs_of_deleted_by_name"),
            models.Index(fields=["deadline_at"], condition=Q(deadline_at__isnull=False), name="runs_by_deadline"),
            models.Index(fields=["gives_up_at", "run_as"], condition=HELD_BACK, name="runs_held_back"),
            models.Index(fields=["not_before"], condition=Q(not_before__isnull=False), name="retries_to_come"),
            # For the filters of history. An ordinary scheduled success enters only the first.
            models.Index(fields=["run_as_name", "id"], name="runs_by_user"),
            models.Index(fields=["trigger", "id"], condition=UNSCHEDULED, name="runs_by_trigger"),
            models.Index(fields=["runtime_code", "id"], condition=ELSEWHERE, name="runs_by_runtime"),
            models.Index(fields=["id"], condition=EXPLAINED, name="runs_with_a_reason"),
        ]

    def __str__(self) -> str:
        return f"{self.integration_code} run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def is_live(self) -> bool:
        return self.finished_at is None

    @property
    def seconds(self) -> float | None:
        if not self.started_at:
            return None
        return max(0.0, ((self.finished_at or timezone.now()) - self.started_at).total_seconds())


class Payload(models.Model):
    """A chunk of records that a run kept: a traced sample. Release 0.1.0 kept those that were set aside too."""

    class Kind(models.TextChoices):
        RECEIVED = "received", "What it received"
        SENT = "sent", "What it sent"
        SET_ASIDE = "set_aside", "Records set aside"

    run = models.ForeignKey(Run, models.CASCADE, related_name="payloads")
    step = models.CharField(max_length=64)
    kind = models.CharField(max_length=9, choices=Kind)
    records = models.TextField()  # JSON Lines

    def __str__(self) -> str:
        return f"{self.step} {self.kind}"
