from django.db import models
from django.utils import timezone

from console.fields import JSONTextField


class Entry(models.Model):
    """One thing that somebody did. It holds names, not keys, so it outlives whatever it mentions."""

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=150)
    address = models.CharField(max_length=45, blank=True)
    action = models.CharField(max_length=40)
    target = models.CharField(max_length=300)
    changes = JSONTextField(default=dict)  # {field: {"before": …, "after": …}}

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.target}"
