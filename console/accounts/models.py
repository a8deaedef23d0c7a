import hashlib
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from console.accounts import throttling
from console.accounts.roles import Ability, allows
from console.common.errors import Forbidden
from console.fields import JSONTextField, in_any_case

SALT = "console.accounts.models"  # a stored format, which must not follow this module if it moves


def digest_of(secret: str) -> str:
    """What is kept of a token or a link. They are random and long, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(in_any_case("username", username or ""))


class User(AbstractBaseUser):
    class Theme(models.TextChoices):
        SYSTEM = "system", "Same as this device"
        LIGHT = "light"
        DARK = "dark"

    username = models.CharField(max_length=150, unique=True)
    name = models.CharField(max_length=200, blank=True)
    roles = JSONTextField(default=list)
    locked = models.BooleanField(default=False)
    times_locked = models.PositiveIntegerField(default=0)
    service = models.BooleanField(default=False)  # a service account, which never signs in
    time_zone = models.CharField(max_length=64, default="UTC")
    theme = models.CharField(max_length=8, choices=Theme, default=Theme.SYSTEM)
    created_at = models.DateTimeField(default=timezone.now)

    access_ends_at: datetime | None = None  # the expiry of the token that a request came with

    objects = UserManager()

    USERNAME_FIELD = "username"

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("username"), name="username_is_unique_in_any_case"),
            models.CheckConstraint(
                condition=models.Q(service=False) | models.Q(password__startswith="!"),
                name="a_service_account_has_no_password",
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("user", args=[self.username])

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        """It covers `times_locked`, so that unlocking a user doesn't revive their old sessions."""
        return salted_hmac(SALT, f"{self.password} {self.times_locked}", secret, algorithm="sha256").hexdigest()

    @property
    def can_sign_in(self) -> bool:
        return self.has_usable_password() and not self.locked

    @property
    def administers(self) -> bool:
        return self.may(Ability.ADMINISTER) and not self.locked

    @cached_property
    def held_back_until(self) -> datetime | None:
        return throttling.held_back([self.username]).get(self.username)

    @property
    def is_active(self) -> bool:  # type: ignore[override]
        return not self.locked

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def may(self, ability: Ability) -> bool:
        return allows(self.roles, ability)

    def require(self, ability: Ability) -> None:
        if not self.may(ability):
            raise Forbidden(f"Your roles don't let you {ability.label}. An administrator can change that.")


class Token(models.Model):
    """An API token. Only its digest is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)  # to within a few minutes

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Link(models.Model):
    """A user's one-time link for choosing a password. Only its digest is kept."""

    user = models.OneToOneField(User, models.CASCADE, related_name="link")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    by = models.ForeignKey(User, models.CASCADE, null=True, related_name="links_made")  # None on the command line

    def __str__(self) -> str:
        return f"the link of {self.user}"

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()
