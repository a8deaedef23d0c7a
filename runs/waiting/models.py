from django.db import models

from console.integrations.models import Deployment


class Dependency(models.Model):
    """An index of the schedules' `wait_for`, to find who waits for an integration or a connection."""

    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="+")  # the one that waits
    integration_code = models.CharField(max_length=64, blank=True, db_index=True)
    connection_code = models.CharField(max_length=64, blank=True)
    is_current = models.BooleanField(default=True)  # otherwise only runs from before an edit wait for it

    def __str__(self) -> str:
        return self.integration_code or self.connection_code


class Recheck(models.Model):
    """A note to look again at an integration's waiting runs, and at those that wait for it.

    Two transactions at once can each miss what the other does. A note is read only after its own has committed, so the
    later of two sees both. Notes are only inserted and deleted, so leaving one waits for no lock.
    """

    integration_code = models.CharField(max_length=64)
    event_time = models.DateTimeField(null=True)  # if set, it is only about the integration's own run for that time

    def __str__(self) -> str:
        return self.integration_code
