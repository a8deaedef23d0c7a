"""What connections and tables have in common: only administrators may use one, and those to whom it is granted."""

from functools import cached_property
from typing import Any

from django.db import models

from console.accounts import users
from console.accounts.models import User
from console.accounts.roles import Ability, Role
from console.common.errors import not_found_at
from console.common.validation import Document
from console.fields import JSONTextField


class Grants(Document):
    """Who may use it, besides administrators."""

    roles: list[Role] = []
    users: list[str] = []


class Resource(models.Model):
    code = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    granted_roles = JSONTextField(default=list)
    granted_users = models.ManyToManyField(User, related_name="+")

    class Meta:
        abstract = True

    @cached_property
    def granted_user_ids(self) -> set[int]:
        return {user.pk for user in self.granted_users.all()}

    def granted_to(self) -> dict[str, Any]:
        return {"roles": self.granted_roles, "users": sorted(user.username for user in self.granted_users.all())}

    def is_granted(self, user: User) -> bool:
        return (
            user.may(Ability.ADMINISTER)
            or any(role in self.granted_roles for role in user.roles)
            or user.pk in self.granted_user_ids
        )

    def grant(self, grants: Grants) -> None:
        """Replaces the grants of one that has been saved."""
        with not_found_at("granted_to.users"):
            self.granted_users.set([users.named(name) for name in grants.users])
        vars(self).pop("granted_user_ids", None)
        self.granted_roles = [role.value for role in Role if role in grants.roles]
        self.save(update_fields=["granted_roles"])
