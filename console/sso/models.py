from hashlib import sha256
from typing import Any, Self

from django.db import models

from console.accounts.models import User
from console.fields import EncryptedField, JSONTextField

USUAL_SCOPES = "openid profile email"


class Provider(models.Model):
    """A single row: the OpenID Connect provider that people sign in with, and what follows from its claims."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    name = models.CharField(max_length=200, default="single sign-on")  # after “Sign in with”
    issuer = models.CharField(max_length=500, blank=True)
    client_id = models.CharField(max_length=500, blank=True)
    secrets = EncryptedField(blank=True)
    scopes = models.CharField(max_length=500, default=USUAL_SCOPES)
    trusted_certificate = models.TextField(blank=True)
    tested_at = models.DateTimeField(null=True)  # with the settings above as they are now

    roles_claim = models.CharField(max_length=200, blank=True)  # without one, roles are given in Tickwell
    role_map = JSONTextField(default=dict)  # for each role, the claim's values that give it

    enabled = models.BooleanField(default=False)
    required = models.BooleanField(default=False)
    emergency_administrators = models.ManyToManyField(User, related_name="+")

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(id=1), name="there_is_one_provider"),
            models.CheckConstraint(
                condition=models.Q(enabled=True) | models.Q(required=False), name="a_required_provider_is_enabled"
            ),
        ]

    def __str__(self) -> str:
        return "single sign-on"

    @classmethod
    def current(cls) -> Self:
        return cls.objects.first() or cls()

    @property
    def is_set_up(self) -> bool:
        return bool(self.issuer and self.client_id and self.secrets)

    @property
    def client(self) -> str:
        """Differs when any setting does that decides how the provider is asked."""
        asked_with = [self.issuer, self.client_id, self.secrets, self.scopes, self.trusted_certificate]
        return sha256("\n".join(asked_with).encode()).hexdigest()

    def document(self) -> dict[str, Any]:
        """Every setting but the secret."""
        names = ["name", "issuer", "client_id", "scopes", "trusted_certificate", "roles_claim", "role_map"]
        return {name: getattr(self, name) for name in [*names, "enabled", "required"]} | {
            "emergency_administrators": sorted(self.emergency_administrators.values_list("username", flat=True))
        }


class Account(models.Model):
    """Someone at a provider. Names and email addresses change hands, so only these two say who it is."""

    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_%(class)s_for_a_subject")]

    def __str__(self) -> str:
        return self.subject


class Identity(Account):
    """The account with which a user signs in."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    role_loss = JSONTextField(default=dict)  # see `role_losses`


class Applicant(Account):
    """Someone whom the provider vouched for, and who waits for an administrator to link or add them."""

    username = models.CharField(max_length=200, blank=True)
    name = models.CharField(max_length=200, blank=True)
    email = models.CharField(max_length=200, blank=True)
    roles = JSONTextField(default=list)  # that the map gave
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return self.username or self.subject
