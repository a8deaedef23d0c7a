"""Running totals, so that the dashboard never reads history itself."""

from django.db import models

from console.integrations.models import Deployment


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

    With no such runs, its latest one succeeded but set records aside.
    """

    deployment = models.OneToOneField(Deployment, models.CASCADE, primary_key=True, related_name="+")
    runs = models.PositiveIntegerField(default=0)
    since = models.DateTimeField()
    latest_run = models.BigIntegerField(db_index=True)
    reason = models.TextField()

    def __str__(self) -> str:
        return f"{self.runs} in a row"
