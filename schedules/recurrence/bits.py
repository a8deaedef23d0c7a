"""Sets of small numbers held as the bits of an integer: the days of a year, or the seconds of a day.

Joining, moving or counting a whole day's times is then one operation, however often the rule fires.
"""

from collections.abc import Iterable, Iterator


def of(numbers: Iterable[int]) -> int:
    return union(1 << number for number in numbers)


def union(sets: Iterable[int]) -> int:
    joined = 0
    for bits in sets:
        joined = joined | bits if joined else bits
    return joined


def span(first: int, stop: int) -> int:
    """From `first` up to but not including `stop`, less whatever is below zero."""
    first = max(first, 0)
    return ((1 << stop - first) - 1) << first if stop > first else 0


def below(bits: int, stop: int) -> int:
    return bits if stop >= bits.bit_length() else bits & span(0, stop)


def at_least(bits: int, first: int) -> int:
    return bits >> first << first if first > 0 else bits


def repeated(bits: int, stride: int, width: int) -> int:
    while stride < width:
        bits |= bits << stride
        stride *= 2
    return below(bits, width)


def rising(bits: int) -> Iterator[int]:
    if not bits:
        return
    if bits == 1 << (top := bits.bit_length() - 1):  # once a day, which is the commonest
        yield top
        return
    # Most callers want only the first, which is found without spelling out the rest.
    rest = bits & bits - 1
    yield (bits ^ rest).bit_length() - 1
    digits = f"{rest:b}"
    position = len(digits)
    while (position := digits.rfind("1", 0, position)) >= 0:
        yield len(digits) - 1 - position


def falling(bits: int) -> Iterator[int]:
    while bits:
        yield (top := bits.bit_length() - 1)
        bits ^= 1 << top
