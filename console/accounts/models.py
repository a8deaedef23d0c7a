import hashlib
from datetime import datetime, timedelta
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
from console.fields import EncryptedField, JSONTextField, in_any_case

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
    # Who else last had the means to sign in as this user. They may have kept them, whatever the user has done since.
    password_reset_by = models.CharField(max_length=150, default="")
    password_reset_at = models.DateTimeField(null=True)
    factor_reset_by = models.CharField(max_length=150, default="")
    factor_reset_at = models.DateTimeField(null=True)

    # What the request being served came with: a token through the API, and a sign-in on pages.
    token: "Token | None" = None
    sign_in: "SignIn | None" = None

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
    def has_factor(self) -> bool:
        return hasattr(self, "factor")

    @property
    def acting_person(self) -> str:
        """The name of whoever is really at work. Behind a service account, that is whoever issued its token."""
        return (self.service and self.token and self.token.issued_by) or self.username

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


class Scope(models.TextChoices):
    """How much of its user's rights a token has."""

    FULL = "full", "Everything"
    READ = "read", "Read only"
    SUBMIT = "submit", "Start chosen integrations"


class Token(models.Model):
    """An API token. Only its digest is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)  # to within a few minutes
    issued_by = models.CharField(max_length=150, default="")
    scope = models.CharField(max_length=8, choices=Scope, default=Scope.FULL)
    # Ids by code. The id decides, so that a new integration with the code of a deleted one is out of its reach.
    integrations = JSONTextField(default=dict)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_narrowed(self) -> bool:
        return self.scope != Scope.FULL

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Link(models.Model):
    """A user's one-time link for choosing a password. Only its digest is kept."""

    user = models.OneToOneField(User, models.CASCADE, related_name="link")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    by = models.ForeignKey(User, models.CASCADE, null=True, related_name="links_made")  # None on the command line
    issued_by = models.CharField(max_length=150, default="")  # the person behind `by`

    def __str__(self) -> str:
        return f"the link of {self.user}"

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()


class SecondFactor(models.Model):
    """A user's authenticator app, and the recovery codes that stand in for it."""

    user = models.OneToOneField(User, models.CASCADE, related_name="factor")
    secret = EncryptedField()
    last_step = models.BigIntegerField()  # the 30 seconds of the last code taken. Only a later one will do.
    recovery_digests = JSONTextField(default=list)  # of the codes that are still unused
    failures = models.PositiveIntegerField(default=0)  # wrong codes in a row
    failed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"of {self.user}"

    @property
    def recovery_codes_left(self) -> int:
        return len(self.recovery_digests)

    @property
    def held_back_until(self) -> datetime | None:
        return throttling.after_wrong_codes(self.failures, self.failed_at)


class FactorRole(models.Model):
    """A role whose holders must use a second factor."""

    role = models.CharField(max_length=64, unique=True)

    def __str__(self) -> str:
        return self.role


class SignIn(models.Model):
    """A browser in which a user is signed in. Its session works only while this row stands."""

    class Method(models.TextChoices):
        PASSWORD = "password", "Password"
        LINK = "link", "One-time link"
        SSO = "sso", "Single sign-on"

    user = models.ForeignKey(User, models.CASCADE, related_name="sign_ins")
    session_key = models.CharField(max_length=40, db_index=True)
    method = models.CharField(max_length=8, choices=Method, default=Method.PASSWORD)
    with_factor = models.BooleanField(default=False)
    address = models.CharField(max_length=45)
    browser = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.browser

    @property
    def is_fresh(self) -> bool:
        """Whether what the person signed in with still shows that it is they who are at the browser."""
        return timezone.now() - self.created_at < timedelta(minutes=10)
