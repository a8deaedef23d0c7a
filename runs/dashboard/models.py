"""Running totals and open items, so that the dashboard never reads history itself."""

from django.db import models

from console.integrations.models import Deployment
from runs.models import Run


class Tally(models.Model):
    """How many runs ended one way, or started so late, within a quarter of an hour.

    Workers only add rows, so they never wait for each other. A scheduler merges them later. Quarters, because some
    zones' days begin at a quarter past a UTC hour.
    """

    quarter = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=16)  # a status, or a band of lateness
    number = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.number} {self.kind}"


class Streak(models.Model):
    """A deployment whose latest runs in sequence have all failed or been interrupted.

    One with no runs is from release 0.1.0, and says that its latest run set records aside.
    """

    deployment = models.OneToOneField(Deployment, models.CASCADE, primary_key=True, related_name="+")
    runs = models.PositiveIntegerField(default=0)
    since = models.DateTimeField()
    latest_run = models.BigIntegerField(db_index=True)
    reason = models.TextField()

    def __str__(self) -> str:
        return f"{self.runs} in a row"


class Incident(models.Model):
    """A failure or loss that no later run clears. It stays until it is made good, acknowledged or pruned."""

    class Kind(models.TextChoices):
        FAILED_AD_HOC = "failed_ad_hoc"
        MISSED = "missed"

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, db_constraint=False, related_name="+")
    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="+")
    original_id = models.BigIntegerField(db_index=True)  # what a retry or resubmit of the run has as its original
    kind = models.CharField(max_length=16, choices=Kind)
    at = models.DateTimeField()
    times = models.PositiveIntegerField()  # the runs or due times that it stands for

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"


class Review(models.Model):
    """What one release's checks found in a deployment's active version and schedule."""

    deployment = models.OneToOneField(Deployment, models.CASCADE, primary_key=True, related_name="review")
    release = models.CharField(max_length=64)
    version_id = models.BigIntegerField()
    revision_id = models.BigIntegerField()  # 0 with no schedule
    of_version = models.TextField(blank=True)
    of_schedule = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"review {self.pk}"


class Acknowledgement(models.Model):
    """Someone's word that an item on the Dashboard is in hand. It copies the item, which may then go."""

    item = models.CharField(max_length=100, primary_key=True)
    kind = models.CharField(max_length=16)
    name = models.TextField()
    text = models.TextField()
    url = models.TextField()
    by = models.CharField(max_length=150)
    at = models.DateTimeField(db_index=True)
    note = models.TextField()

    def __str__(self) -> str:
        return self.item
