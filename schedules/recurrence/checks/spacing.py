"""Finds two times that are less than a minute apart, without walking through every time up to the year 2199."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations_with_replacement, islice

from schedules.recurrence import bits, clock, days
from schedules.recurrence.clock import DAY, MINUTE
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.patterns import Pattern

# Fixed times that can clash do so on the first day that they share. Only steps that drift against each other need
# more days than that, and they are followed for this many, shared among all the pairs that could clash.
DAYS_PER_PATTERN = 400


def too_close(patterns: Sequence[Pattern], schedule: Occurrences, first: int) -> tuple[Pattern, tuple[int, int]] | None:
    """A pattern to blame, and two such instants from `first` to the end of the schedule."""
    anchor = schedule.anchor
    first = max(first, anchor.instant)
    if first > schedule.last:
        return None
    span = range(clock.wall_at(first, anchor.zone) // DAY, clock.wall_at(schedule.last, anchor.zone) // DAY + 1)
    possible = {pattern: pattern.possible_times() for pattern in patterns}
    near = {pattern: just_after(times) for pattern, times in possible.items()}
    suspects = []
    for one, other in combinations_with_replacement(patterns, 2):
        if one is not other or one.least_gap < MINUTE:
            suspects += [(one, other, 0)] if near[one] & possible[other] or near[other] & possible[one] else []
            suspects += [(a, b, 1) for a, b in ((one, other), (other, one)) if near[a] >> DAY & possible[b]]
    chosen = cache(lambda pattern, year: pattern.days(year))

    def shared_days(one: Pattern, other: Pattern, overnight: int) -> Iterator[int]:
        for year in range(days.year_of(span[0]), days.year_of(span[-1]) + 1):
            if mine := chosen(one, year):
                theirs = chosen(other, year)
                if overnight:
                    theirs = (theirs | (chosen(other, year + 1) & 1) << len(days.of_year(year))) >> 1
                if both := mine & theirs:
                    yield from days.listed(year, both & days.between(span[0], span[-1], year))

    for one, other, overnight in suspects:
        pair = Occurrences([one] if one is other else [one, other], anchor, until=schedule.last)
        for day in islice(shared_days(one, other, overnight), DAYS_PER_PATTERN * len(patterns) // len(suspects) + 1):
            end = clock.midnight(day + 1, anchor.zone)
            start = max(first, end - MINUTE if overnight else clock.midnight(day, anchor.zone))
            blocks = pair.blocks(start, end + MINUTE if overnight else end - 1)
            times = bits.union(seconds << base - start for base, seconds in blocks)
            if clashes := times & just_after(times):
                second = next(bits.rising(clashes))
                return other, (start + next(bits.falling(bits.below(times, second))), start + second)
    return None


def just_after(times: int) -> int:
    """Every second that is 1 to 59 seconds after one of these."""
    times <<= 1
    for shift in (1, 2, 4, 8, 16, 27):
        times |= times << shift
    return times
