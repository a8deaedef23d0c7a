"""Long lists in parts, since a statement takes only so many values."""

from collections.abc import Iterator
from typing import Any, TypeVar

from django.db.models import prefetch_related_objects

T = TypeVar("T")


def sliced(items: list[T], size: int) -> Iterator[list[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def prefetch(rows: list[Any], *lookups: str) -> None:
    """Django follows a foreign key with an OR for each row, and SQLite takes fewer than 1,000."""
    for part in sliced(rows, 500):
        prefetch_related_objects(part, *lookups)
