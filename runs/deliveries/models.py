from django.db import models

from console.fields import JSONTextField
from console.integrations.models import Deployment


class DeliveryState(models.TextChoices):
    INTENDED = "intended"  # its run has not told the outcome
    DELIVERED = "delivered"
    UNKNOWN = "unknown"


class Delivery(models.Model):
    """An effect that is not safe to repeat, or one part of an effect that has many records.

    One that did not arrive is deleted at once, and one that did when a later success has made it needless.
    """

    deployment = models.ForeignKey(Deployment, models.CASCADE, db_index=False, related_name="+")
    effect = models.CharField(max_length=36)
    part = models.PositiveIntegerField()
    step = models.CharField(max_length=64)
    target = models.TextField()
    state = models.CharField(max_length=9, choices=DeliveryState)
    identities = models.BinaryField()  # digests, never values
    is_resumable = models.BooleanField()  # it left with its id as an idempotency key
    resent_by = models.BigIntegerField(default=0)  # the last run to send it again under that key
    about = models.CharField(max_length=16, blank=True)
    answers = JSONTextField(default=dict)  # by position, whether a record arrived, where that is not as for the whole

    # The last run to come to its end without meeting some of the records, and their identities, which its success keeps
    spared_by = models.BigIntegerField(default=0)
    spared = models.BinaryField(default=b"")

    # Record values. The first is kept only until there is an outcome.
    rejections = models.BinaryField()
    reply = models.TextField(blank=True)
    is_reply_erased = models.BooleanField(default=False)

    # Of its run, which may be pruned before it is. `scopes.py` says which runs it binds.
    run_id = models.BigIntegerField()
    original_id = models.BigIntegerField()
    request = models.CharField(max_length=32, blank=True)
    of_sequence = models.BooleanField()
    is_sent_again = models.BooleanField()
    event_time = models.DateTimeField()
    sent_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["effect", "part"], name="one_row_per_part_of_an_effect")]
        indexes = [models.Index(fields=["deployment", "target", "id"], name="deliveries_by_target")]

    def __str__(self) -> str:
        return self.effect
