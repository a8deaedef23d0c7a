from typing import Any

import msgspec
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from console.accounts.models import User
from console.common import exactjson
from console.fields import JSONTextField
from console.flows.failed_records.items import Place, StoredRecord
from console.integrations.models import Deployment, Version
from runs.models import Run


class ItemState(models.TextChoices):
    OPEN = "open"
    UNKNOWN = "unknown", "Outcome unknown"
    DELIVERED = "delivered"
    DISMISSED = "dismissed"


UNSETTLED = [ItemState.OPEN, ItemState.UNKNOWN]
MATTERS_TO_RUNS = Q(state__in=UNSETTLED) | Q(holds=True)


class Happening(models.TextChoices):
    """What an item's history is made of."""

    SET_ASIDE = "set_aside", "Set aside"
    UNKNOWN = "unknown", "Sent, with no sure answer"
    CHANGED = "changed", "Changed in its source"
    CORRECTED = "corrected", "Corrected"
    RETRIED = "retried", "Retry asked for"
    SEND_AGAIN = "send_again", "Send again asked for"
    NOT_SENT = "not_sent", "Not reached by its Retry"
    DELIVERED = "delivered", "Delivered"
    REPLACED = "replaced", "A newer version was delivered"
    CONFIRMED = "confirmed", "Confirmed as arrived"
    DISMISSED = "dismissed", "Dismissed"


class FailedRecord(models.Model):
    """One record's item. Whoever changes one locks its deployment first."""

    deployment = models.ForeignKey(Deployment, models.CASCADE, db_index=False, related_name="failed_records")
    state = models.CharField(max_length=9, choices=ItemState)
    key = models.CharField(max_length=32)  # the digest of its key, or without one the same as `digest`
    digest = models.CharField(max_length=32)  # of its content as first read
    history = JSONTextField(default=list)
    created_at = models.DateTimeField(default=timezone.now)

    # Its latest failure. The run may have been pruned.
    run = models.ForeignKey(Run, models.DO_NOTHING, db_index=False, db_constraint=False, related_name="+")
    serial = models.PositiveIntegerField()
    version = models.ForeignKey(Version, models.DO_NOTHING, db_index=False, related_name="+")
    step = models.CharField(max_length=64)
    cause = models.TextField()
    detail = models.TextField(blank=True)  # the cause with record values, for those who may see them
    group = models.CharField(max_length=32)  # the same for causes that differ only in what they name
    failed_at = models.DateTimeField()
    failures = models.PositiveIntegerField(default=0)
    delivery = models.TextField(blank=True)  # its entry in the delivery log

    # What it takes to send it on. The values are erased some time after it is settled.
    record = JSONTextField(null=True)  # as its step received it, or as it was corrected
    original = JSONTextField(null=True)  # as it was before it was corrected
    shape = JSONTextField(default=dict)  # the rest of its StoredRecord
    place = JSONTextField(default=dict)
    typed = JSONTextField(default=dict)  # the parameter values that its run was given
    event_time = models.DateTimeField()
    business_date = models.DateField(null=True)
    is_corrected = models.BooleanField(default=False)
    is_forgotten = models.BooleanField(default=False)  # `only_changed` will let it through again

    # What is to become of it
    offer_at = models.DateTimeField(null=True)  # from when runs offer it again
    retry = models.ForeignKey(Run, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+")
    holds = models.BooleanField(default=False)  # it is settled, and runs hold the record back while it stays the same
    settled_at = models.DateTimeField(null=True)
    seen_at = models.DateTimeField(null=True)  # when it was settled, or was last met in its source since

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "serial"], name="one_item_per_failure"),
            models.CheckConstraint(
                condition=Q(state__in=UNSETTLED, settled_at=None) | ~Q(state__in=UNSETTLED) & ~Q(settled_at=None),
                name="an_item_is_unsettled_until_it_is_settled",
            ),
        ]
        indexes = [
            models.Index(fields=["state", "deployment", "id"], name="failed_records_by_state"),
            models.Index(fields=["state", "deployment", "group", "id"], name="failed_records_by_cause"),
            models.Index(fields=["deployment", "key"], name="failed_records_by_key"),
        ]

    def __str__(self) -> str:
        return f"{self.deployment.integration.code} record {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("failed-record", args=[self.pk])

    @property
    def is_settled(self) -> bool:
        return self.state not in UNSETTLED

    @property
    def stored(self) -> StoredRecord:
        return msgspec.convert(self.shape | {"json": exactjson.encode(self.record or {}).decode()}, StoredRecord)

    @stored.setter
    def stored(self, stored: StoredRecord) -> None:
        self.record, self.shape = exactjson.decode(stored.json), {"times": stored.times, "absent": stored.absent}

    @property
    def where(self) -> Place:
        return msgspec.convert(self.place, Place)

    def note(self, happening: Happening, **facts: Any) -> None:
        """Adds to its history. Record values go only in `detail` and `before`."""
        entry = {"at": timezone.now().isoformat(), "what": happening.value}
        self.history = [*self.history, entry | {name: fact for name, fact in facts.items() if fact}]


class Sighting(models.Model):
    """The latest failure of an item that the API has shown to a user. See `sightings.py`."""

    item = models.ForeignKey(FailedRecord, models.CASCADE, db_index=False, db_constraint=False, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    failed_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "user"], name="one_sighting_per_item_and_user")]

    def __str__(self) -> str:
        return f"{self.item_id} as at {self.failed_at}"
