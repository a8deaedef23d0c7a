from zoneinfo import ZoneInfo

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from console.accounts.roles import Ability, allows
from console.errors import Forbidden
from console.fields import JSONTextField


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)


class User(AbstractBaseUser):
    class Theme(models.TextChoices):
        SYSTEM = "system", "Same as this device"
        LIGHT = "light"
        DARK = "dark"

    username = models.CharField(max_length=150, unique=True)
    name = models.CharField(max_length=200, blank=True)
    roles = JSONTextField(default=list)
    locked = models.BooleanField(default=False)
    time_zone = models.CharField(max_length=64, default="UTC")
    theme = models.CharField(max_length=8, choices=Theme, default=Theme.SYSTEM)
    created_at = models.DateTimeField(default=timezone.now)

    objects = UserManager()

    USERNAME_FIELD = "username"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="username_is_unique_in_any_case")]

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

    def __str__(self) -> str:
        return self.name
