"""Looking up a row by a unique key."""

from typing import Any, TypeVar

from django.db.models import QuerySet

T = TypeVar("T")


def one_or_none(rows: QuerySet[Any, T], **key: Any) -> T | None:
    """Quicker than `first`, for which Django compiles an ordering against each column that is read."""
    try:
        return rows.get(**key)
    except rows.model.DoesNotExist:
        return None
