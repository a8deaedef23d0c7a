"""The choices of the fields that say who may use a connection or a table."""

from collections.abc import Mapping, Sequence

from django import forms

from console.accounts.models import User
from console.accounts.roles import HOLDERS, Ability, Role


def offer_grants(fields: Mapping[str, forms.Field], granted: Mapping[str, Sequence[str]]) -> None:
    """Fills `roles` and `users`. Only those who can build or run integrations have any use for a grant."""
    able = HOLDERS[Ability.OPERATE] - {Role.ADMINISTRATOR}
    roles = [role.value for role in Role if role in able or role in granted.get("roles", ())]
    users = [
        user.username
        for user in User.objects.order_by("username")
        if (able.intersection(user.roles) and not user.may(Ability.ADMINISTER))
        or user.username in granted.get("users", ())
    ]
    for name, choices in [("roles", roles), ("users", users)]:
        fields[name].choices = [(choice, choice) for choice in choices]  # type: ignore[attr-defined]
