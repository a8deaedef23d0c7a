"""The choices of the fields that say who may use a connection or a table."""

from collections.abc import Mapping, Sequence

from console.accounts.models import User
from console.accounts.roles import HOLDERS, Ability, Role
from console.pages.shared.forms import Form, by_name


def offer_grants(form: Form, granted: Mapping[str, Sequence[str]], *, without: User | None = None) -> None:
    """Fills `roles` and `users`. Only those who can build or run integrations have any use for a grant.

    `without` is left out of the list: whoever adds a table is granted it anyway.
    """
    able = HOLDERS[Ability.OPERATE] - {Role.ADMINISTRATOR}
    roles = [role.value for role in Role if role in able or role in granted.get("roles", ())]
    users = [
        user.username
        for user in User.objects.exclude(pk=without.pk if without else 0).order_by("username")
        if (able.intersection(user.roles) and not user.may(Ability.ADMINISTER))
        or user.username in granted.get("users", ())
    ]
    form.offer("roles", by_name(roles).items())
    form.offer("users", by_name(users).items())
