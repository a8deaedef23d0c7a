"""Long lists in parts, since a statement takes only so many values."""

from collections.abc import Iterator
from typing import TypeVar

T = TypeVar("T")


def sliced(items: list[T], size: int) -> Iterator[list[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
