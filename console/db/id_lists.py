"""A list of ids of any length as one parameter. The ORM spends longer on each id of a plain list than the database."""

from collections.abc import Iterable

from django.db import connection
from django.db.models.expressions import RawSQL

from console.common import exactjson

_ROWS = {"sqlite": "SELECT value FROM json_each(%s)", "postgresql": "SELECT unnest(%s::bigint[])"}


def id_list(ids: Iterable[int]) -> RawSQL:
    """For the right side of an `in` lookup."""
    listed = list(ids)
    given = exactjson.encode(listed).decode() if connection.vendor == "sqlite" else listed
    return RawSQL(_ROWS[connection.vendor], [given])
