from typing import Any

from django.db import models
from django.db.models.functions import Lower
from django.db.models.lookups import Exact

from console.common import exactjson


def in_any_case(field: str, text: str) -> Exact:
    """A filter. On SQLite `iexact` is a LIKE, which fails on long text."""
    return Exact(Lower(field), Lower(models.Value(text)))


class JSONTextField(models.Field):
    """JSON kept as text. JSONField won't do: it reads decimals as floats, and on PostgreSQL it reorders keys."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: object, connection: object) -> Any:
        return None if value is None else exactjson.decode(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else exactjson.encode(value).decode()


class EncryptedField(models.TextField):
    """Holds what `console.connections.encryption.encrypt` gave. `rotate_keys` finds secrets by this type."""

    def deconstruct(self) -> Any:
        name, _, args, kwargs = super().deconstruct()
        return name, "django.db.models.TextField", args, kwargs
