"""Keeps rows in the order in which they were given, while moving as few as can be, since a move is stored."""

from bisect import bisect_left
from collections.abc import Sequence

GAP = 2**32


def placed(old: Sequence[int | None]) -> list[int]:
    """Rising positions for rows that had these, or none."""
    staying = _longest_rising(old)
    positions: list[int] = []
    waiting = 0
    for index, position in enumerate(old):
        if position is None or index not in staying or (positions and position - positions[-1] <= waiting):
            waiting += 1
            continue
        step = (position - positions[-1]) // (waiting + 1) if positions else GAP
        positions += range(position - waiting * step, position + 1, step)
        waiting = 0
    last = positions[-1] if positions else 0
    return positions + list(range(last + GAP, last + GAP * waiting + 1, GAP))


def _longest_rising(numbers: Sequence[int | None]) -> set[int]:
    """The indexes of a longest increasing subsequence."""
    ends: list[int] = []  # by length, the least number that ends one
    indexes: list[int] = []
    before: dict[int, int] = {}
    for index, number in enumerate(numbers):
        if number is not None:
            length = bisect_left(ends, number)
            before[index] = indexes[length - 1] if length else -1
            ends[length : length + 1], indexes[length : length + 1] = [number], [index]
    found, index = set(), indexes[-1] if indexes else -1
    while index >= 0:
        found.add(index)
        index = before[index]
    return found
