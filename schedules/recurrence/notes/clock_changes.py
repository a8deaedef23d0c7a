"""What a change of the clocks does to a schedule, in words."""

from collections.abc import Iterator
from datetime import date

from schedules.recurrence import bits, clock
from schedules.recurrence.clock import DAY, Transition
from schedules.recurrence.fields import clock_text
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.patterns import Pattern
from schedules.recurrence.wording.words import date_text, length


def mark(occurrences: Occurrences, instant: int) -> str | None:
    zone = occurrences.anchor.zone
    day, time = divmod(clock.wall_at(instant, zone), DAY)
    for change in _changes(occurrences, range(instant - 7 * DAY, instant + DAY)):
        since = instant - change.at
        if change.jump <= since < -change.jump:
            which = "first" if since < 0 else "second"
            return f"The clocks go back and show {clock_text(time)} twice. This is the {which}."
        if since < 0:
            continue
        hits = list(_hit(occurrences, change)) if since < change.jump + clock.HOUR and change.jump > 0 else []
        if any(times >> since & 1 for pattern, times in hits if not pattern.all_hours):
            return f"Moved from {clock_text((instant + change.before) % DAY)}, which the clocks skip."
        dropped = [(pattern, times) for pattern, times in hits if pattern.all_hours]
        if dropped and next(occurrences.instants(change.at, instant)) == instant:
            return f"The clocks have just gone forward, so {_effect(change, *dropped[0])}."
        steps = [pattern.elapsed_step for pattern in occurrences.patterns_on(day) if pattern.times(day) >> time & 1]
        if any(since < step and change.jump % step for step in steps) and occurrences.anchor.instant < change.at:
            shift = f"{length(abs(change.jump))} {'later' if change.jump > 0 else 'earlier'}"
            return f"The clocks have just changed and the interval counts elapsed time, so this is {shift}."
    return None


def notes(occurrences: Occurrences, ahead: range) -> Iterator[str]:
    for change in _changes(occurrences, ahead):
        effects = [
            _effect(change, pattern, times) for pattern, times in _hit(occurrences, change) if not pattern.elapsed_step
        ]
        for pattern in occurrences.patterns:
            step = pattern.elapsed_step
            if step > DAY or (step and pattern in occurrences.patterns_on(change.days[0])):
                outcome = "shift on the clock" if change.jump % step else "stay evenly spaced"
                effects.append(f"a repeating interval counts elapsed time, so its runs {outcome}")
        if effects:
            day = date_text(date.fromordinal(change.days[0]))
            moves = f"go {'forward' if change.jump > 0 else 'back'} {length(abs(change.jump))}"
            yield f"On {day} the clocks {moves}: {'; '.join(list(dict.fromkeys(effects))[:3])}."


def _changes(occurrences: Occurrences, instants: range) -> Iterator[Transition]:
    """Those whose skipped or repeated times could move one of these instants."""
    anchor = occurrences.anchor
    years = range(anchor.date_at(instants[0]).year, anchor.date_at(instants[-1]).year + 1)
    for change in dict.fromkeys(change for year in years for change in clock.changes(anchor.zone, year).values()):
        if instants[0] < change.at + abs(change.jump) and change.at + min(change.jump, 0) <= instants[-1]:
            yield change


def _hit(occurrences: Occurrences, change: Transition) -> Iterator[tuple[Pattern, int]]:
    """Each pattern's times among those skipped or repeated, as seconds after the first of them."""
    for day in filter(occurrences.closed_days.keeps, change.days):
        wanted = [(pattern, pattern.times(day)) for pattern in occurrences.patterns_on(day)]
        for pattern, times in wanted + [(pattern, times) for _, pattern, times in occurrences.moved_to(day)]:
            shift = day * DAY - change.walls.start
            if hit := bits.below(times << shift if shift > 0 else times >> -shift, len(change.walls)):
                yield pattern, hit


def _effect(change: Transition, pattern: Pattern, times: int) -> str:
    first, last = (change.walls.start + next(ends(times)) for ends in (bits.rising, bits.falling))
    one = first == last
    start, end = clock_text(first % DAY), clock_text(last % DAY)
    runs = f"the {start} run" if one else f"the runs from {start} to {end}"
    if change.jump < 0:
        return (
            f"{runs} {'happens' if one else 'happen'} {'twice' if pattern.all_hours else 'only the first time round'}"
        )
    if pattern.all_hours:
        return f"{runs} {'is' if one else 'are'} left out"
    if one and change.jump < DAY:
        return f"{runs} happens at {clock_text((first + change.jump) % DAY)}"
    return f"{runs} {'happens' if one else 'happen'} {length(change.jump)} later"
