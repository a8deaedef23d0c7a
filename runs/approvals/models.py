from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from console.accounts.models import User
from console.fields import EncryptedField, JSONTextField


class ChangeState(models.TextChoices):
    UNSENT = "unsent", "Not sent"  # a page is still asking for the reason
    PENDING = "pending", "Waiting for approval"
    APPROVED = "approved"
    EMERGENCY = "emergency", "Applied in an emergency"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"
    LAPSED = "lapsed"


class ChangeQuerySet(models.QuerySet["Change"]):
    def sent(self) -> "ChangeQuerySet":
        return self.exclude(state=ChangeState.UNSENT)

    def pending(self) -> "ChangeQuerySet":
        return self.filter(state=ChangeState.PENDING)

    def unreviewed(self) -> "ChangeQuerySet":
        return self.filter(state=ChangeState.EMERGENCY, reviewed_at=None)

    def brief(self) -> "ChangeQuerySet":
        return self.defer("content", "effects", "bases")


class Change(models.Model):
    """A proposal to change what a runtime with approval does, and what became of it."""

    state = models.CharField(max_length=9, choices=ChangeState, default=ChangeState.UNSENT)
    title = models.TextField()
    runtimes = JSONTextField(default=list)  # codes
    integrations = JSONTextField(default=list)  # the codes of those that it bears on
    reason = models.TextField(blank=True)
    ticket = models.CharField(max_length=200, blank=True)
    notes = JSONTextField(default=list)  # for the proposer: what became of the rest of their request

    proposer = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    proposed_by = models.CharField(max_length=150)
    proposed_at = models.DateTimeField(default=timezone.now)
    roles = JSONTextField(default=list)  # the proposer's, at the time
    editors = JSONTextField(default=list)  # who wrote the versions that it activates

    content = EncryptedField(blank=True)  # the operations, and values of records. Emptied once it is decided
    effects = JSONTextField(default=list)  # what it would do, as `effects.Effect`
    bases = JSONTextField(default=list)  # what it was made from, as `bases.Pinned`

    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)
    comment = models.TextField(blank=True)  # or why it lapsed
    reviewed_by = models.CharField(max_length=150, blank=True)
    reviewed_at = models.DateTimeField(null=True)
    review = models.TextField(blank=True)

    objects = ChangeQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["state", "id"], name="changes_by_state")]
        constraints = [
            models.CheckConstraint(
                condition=Q(state__in=[ChangeState.UNSENT, ChangeState.PENDING]) | Q(content=""),
                name="a_decided_change_holds_no_secret",
            )
        ]

    def __str__(self) -> str:
        return f"change {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("change", args=[self.pk])

    @property
    def is_pending(self) -> bool:
        return self.state == ChangeState.PENDING

    @property
    def needs_review(self) -> bool:
        return self.state == ChangeState.EMERGENCY and not self.reviewed_at
