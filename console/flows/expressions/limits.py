"""Bounds that keep one expression from using up a worker."""

from collections.abc import Iterable
from typing import Any

from console.flows.errors import RecordError

MAX_TEMPLATE = 100_000
MAX_EXPRESSION = 4_000
MAX_DEPTH = 50
MAX_SIZE = 10_000_000

OUT_OF_RANGE = "The time falls outside the years 1 to 9999."


def check_size(size: int) -> None:
    """Applied to a batch's results together. One that is refused is halved until it fits, or one record is to blame."""
    if size > MAX_SIZE:
        raise RecordError(f"The result is too large: the most is {MAX_SIZE:,} characters or items.")


def bounded(results: Iterable[Any]) -> list[Any]:
    """Gathers text or lists, stopping as soon as there is too much."""
    column, size = [], 0
    for result in results:
        if type(result) in (str, list, dict):
            size += len(result)
            if size > MAX_SIZE:
                check_size(size)
        column.append(result)
    return column
