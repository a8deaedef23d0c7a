from itertools import count
from typing import Any

from django.db import models
from django.db.models.functions import Lower
from django.db.models.lookups import Exact

from console.common import exactjson


def in_any_case(field: str, text: str) -> Exact:
    """A filter. On SQLite `iexact` is a LIKE, which fails on long text."""
    return Exact(Lower(field), Lower(models.Value(text)))


def numbered_if_taken(code: str, rows: models.QuerySet[Any]) -> str:
    """The code, or the first of code_2, code_3 and so on that none of the rows has in any letter case."""
    taken = set(map(str.lower, rows.filter(code__istartswith=code).values_list("code", flat=True).distinct()))
    return next(each for n in count(1) if (each := f"{code}_{n}" if n > 1 else code).lower() not in taken)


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
