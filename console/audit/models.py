from typing import Any, NoReturn

from django.db import NotSupportedError, models
from django.db.models.functions import Lower
from django.utils import timezone

from console.fields import JSONTextField

SEAL = "history.seal"
APPEND_ONLY = "The audit trail can only be added to."


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise NotSupportedError(APPEND_ONLY)


class Event(models.Model):
    """One thing that somebody did. It holds names, not keys, so it outlives whatever it mentions."""

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=150)
    address = models.CharField(max_length=45, blank=True)
    action = models.CharField(max_length=40)
    target = models.CharField(max_length=300)
    changes = JSONTextField(default=dict)  # {field: {"before": …, "after": …}}

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.target}"


class AppendOnly(models.QuerySet["Entry"]):
    update = delete = _refuse


class Entry(Event):
    """An event in its place in the chain."""

    id = models.BigIntegerField(primary_key=True)  # 1, 2, 3… with no gap, which a sequence would not promise
    hash = models.CharField(max_length=64)

    objects = AppendOnly.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["action", "at"], name="entries_by_action"),
            models.Index(fields=["action", "id"], name="entries_of_action"),
            models.Index(Lower("actor"), "id", name="entries_by_actor"),
            models.Index(fields=["id"], condition=~models.Q(action=SEAL), name="entries_but_for_seals"),
        ]

    def save(self, **kwargs: Any) -> None:
        if not self._state.adding:
            _refuse()
        super().save(force_insert=True, using=kwargs.get("using"))

    delete = _refuse


class Pending(Event):
    """An event that was committed while someone else had the chain locked. It joins a moment later."""


class Head(models.Model):
    """The one row that names the newest entry, so that deleting that entry leaves a gap like any other."""

    id = models.PositiveSmallIntegerField(primary_key=True)
    number = models.BigIntegerField()
    hash = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.hash
