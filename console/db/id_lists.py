"""A list of ids of any length as one parameter. The ORM spends longer on each id of a plain list than the database."""

from collections.abc import Iterable

from django.db import connection
from django.db.models.expressions import RawSQL

from console.common import exactjson


def id_list(ids: Iterable[int]) -> RawSQL:
    """For the right side of an `in` lookup."""
    listed = exactjson.encode(list(ids)).decode()
    if connection.vendor == "sqlite":
        return RawSQL("SELECT value FROM json_each(%s)", [listed])
    return RawSQL("SELECT unnest(%s::bigint[])", ["{" + listed[1:-1] + "}"])
