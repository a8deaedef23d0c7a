"""The link that creates the first administrator. It works only while there is no user at all."""

from django.db import connection, transaction
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from console.accounts import users
from console.accounts.models import User
from console.accounts.roles import Role
from console.common.errors import NotFound

SALT = "console.accounts.setup"  # a stored format, which must not follow this module if it moves


def path() -> str | None:
    return None if User.objects.exists() else reverse("setup", args=[_key()])


def check(key: str) -> None:
    if User.objects.exists() or not constant_time_compare(key, _key()):
        raise NotFound("This link has been used, or is not the one that Tickwell printed when it started.")


@transaction.atomic
def add_first_administrator(key: str, new: users.NewUser) -> User:
    if connection.vendor == "postgresql":
        # There is no row to lock yet, and the link must work once even if it is opened twice.
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {User._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
    check(key)
    return users.add(new.model_copy(update={"roles": [Role.ADMINISTRATOR]}), by=User(username=new.username))


def _key() -> str:
    return salted_hmac(SALT, "first administrator", algorithm="sha256").hexdigest()[:32]
