from datetime import datetime
from typing import Self

from django.db import models

from console.audit import retention_cutoff
from console.fields import JSONTextField


class Installation(models.Model):
    """A single row, with the settings of the whole installation."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    payload_days = models.PositiveIntegerField(default=7)
    run_days = models.PositiveIntegerField(default=400)
    key_prints = JSONTextField(default=dict)  # fingerprints of the keys in use, by kind of key

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="there_is_one_installation")]

    def __str__(self) -> str:
        return "installation"

    @property
    def pruned_before(self) -> datetime | None:
        return retention_cutoff.current()

    @classmethod
    def current(cls) -> Self:
        return cls.objects.first() or cls()

    @classmethod
    def locked(cls) -> Self:
        """Locked until the transaction ends."""
        return cls.objects.select_for_update().get_or_create(pk=1)[0]
