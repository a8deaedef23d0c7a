"""What a preview points out: clock changes, closed days, and whatever else might come as a surprise."""

from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import Literal, NamedTuple

from schedules.recurrence import bits, clock, days
from schedules.recurrence.business_days import WEEKEND
from schedules.recurrence.checks import fires_again
from schedules.recurrence.clock import DAY, Change
from schedules.recurrence.definition import Definition
from schedules.recurrence.fields import clock_text
from schedules.recurrence.firing import Firing
from schedules.recurrence.patterns import Pattern
from schedules.recurrence.wording.phrases import AT_START
from schedules.recurrence.wording.words import date_text, day_text, joined, length

YEAR = 366 * DAY
MOST_CHANGES = 2
MOST_HOLIDAYS = 3


class Mark(NamedTuple):
    """Why one time is not quite what its rule says."""

    kind: Literal["clock", "moved"]
    text: str


def mark_of(firing: Firing, instant: int) -> Mark | None:
    zone = firing.anchor.zone
    day, time = divmod(clock.wall_at(instant, zone), DAY)
    if sources := sorted({closed for closed, _, times in firing.moved_to(day) if times >> time & 1}):
        merges = any(pattern.times(day) >> time & 1 for pattern in firing.own(day))
        closed = joined(_closed_day(firing, source) for source in sources[:MOST_HOLIDAYS])
        more = " and other closed days" if sources[MOST_HOLIDAYS:] else ""
        return Mark("moved", f"{'Also stands for' if merges else 'Moved from'} {closed}{more}.")
    change = clock.change_on(day, zone)
    if not change or not -abs(change.jump) <= instant - change.at < abs(change.jump):
        return None
    if change.jump < 0:
        which = "first" if instant < change.at else "second"
        return Mark("clock", f"The clocks go back and show {clock_text(time)} twice. This is the {which}.")
    skipped = instant + change.before
    pushed = bits.union(times for pattern, times in _hit(firing, change) if not pattern.all_hours)
    if instant >= change.at and pushed >> instant - change.at & 1:
        return Mark("clock", f"Moved from {clock_text(skipped % DAY)}, which the clocks skip.")
    return None


def notes_on(definition: Definition, firing: Firing, now: int, shown: list[int]) -> list[str]:
    """Looks a year ahead, or as far as the times shown if that is further."""
    first = max(now, firing.anchor.instant)
    ahead = range(first, min(firing.last, max([first + YEAR, *shown])) + 1)
    notes = list(_about_rules(definition, firing, now))
    if ahead:
        notes += islice(_about_clocks(definition, firing, ahead), MOST_CHANGES)
        notes += _about_calendar(definition, firing, ahead)
    upcoming = next(firing.instants(now, firing.last), now)
    if upcoming > first + YEAR:
        notes.append(f"The next run by these rules is not until {date_text(_date_at(firing, upcoming))}.")
    return list(dict.fromkeys(notes))


def _about_rules(definition: Definition, firing: Firing, now: int) -> Iterator[str]:
    anchor, several = firing.anchor, len(definition.rules) > 1
    for number, rule in enumerate(definition.rules, start=1):
        label = f"Rule {number}: " if several else ""
        yield from (label + note for note in rule.notes(anchor.wall))
        patterns = rule.patterns(anchor)
        parts = [[pattern] for pattern in patterns] if rule.parts > 1 else [patterns]
        for place, part in enumerate(parts, start=1):
            if not fires_again(Firing(part, anchor, definition.on_closed_day, firing.last), now):
                which = f"Part {place} of the expression" if parts[1:] else "This rule"
                yield f"{label}{which} never fires from now on."
    if not definition.from_ and any(p.worded == AT_START for rule in definition.rules for p in rule.phrases(None)):
        yield "No time of day is given, so it takes the moment of starting. To fix the time, give one or set From."


def _about_clocks(definition: Definition, firing: Firing, ahead: range) -> Iterator[str]:
    years = range(_date_at(firing, ahead[0]).year, _date_at(firing, ahead[-1]).year + 1)
    changes = dict.fromkeys(change for year in years for change in clock.changes(firing.anchor.zone, year).values())
    steps = [rule.seconds for rule in definition.rules if rule.kind == "interval"]
    for change in changes:
        if change.at + abs(change.jump) <= ahead[0] or change.at - abs(change.jump) > ahead[-1]:
            continue
        effects = [_effect(change, pattern, times) for pattern, times in _hit(firing, change) if pattern.on_the_clock]
        if any(change.jump % step for step in steps):
            effects.append("a repeating interval counts elapsed time, so its runs shift on the clock")
        elif steps:
            effects.append("a repeating interval counts elapsed time, and carries on evenly")
        if effects:
            day = date_text(date.fromordinal(change.days[0]))
            moves = f"go {'forward' if change.jump > 0 else 'back'} {length(abs(change.jump))}"
            yield f"On {day} the clocks {moves}: {'; '.join(list(dict.fromkeys(effects))[:3])}."


def _hit(firing: Firing, change: Change) -> Iterator[tuple[Pattern, int]]:
    """Each pattern's times among those skipped or repeated, as seconds after the first of them."""
    for day in filter(firing.closed_days.keeps, change.days):
        wanted = [(pattern, pattern.times(day)) for pattern in firing.own(day)]
        for pattern, times in wanted + [(pattern, times) for _, pattern, times in firing.moved_to(day)]:
            shift = day * DAY - change.walls.start
            if hit := bits.below(times << shift if shift > 0 else times >> -shift, len(change.walls)):
                yield pattern, hit


def _effect(change: Change, pattern: Pattern, times: int) -> str:
    first, last = (change.walls.start + next(ends(times)) for ends in (bits.rising, bits.falling))
    one = first == last
    runs = (
        f"the {clock_text(first % DAY)} run"
        if one
        else f"the runs from {clock_text(first % DAY)} to {clock_text(last % DAY)}"
    )
    if change.jump < 0:
        return (
            f"{runs} {'happens' if one else 'happen'} {'twice' if pattern.all_hours else 'only the first time round'}"
        )
    if pattern.all_hours:
        return f"{runs} {'is' if one else 'are'} left out"
    if one and change.jump < DAY:
        return f"{runs} happens at {clock_text((first + change.jump) % DAY)}"
    return f"{runs} {'happens' if one else 'happen'} {length(change.jump)} later"


def _about_calendar(definition: Definition, firing: Firing, ahead: range) -> Iterator[str]:
    business_days, policy = firing.anchor.business_days, definition.on_closed_day
    counts_days = any(rule.kind == "simple" and rule.days and rule.days.business for rule in definition.rules)
    if not definition.calendar:
        if policy != "run" or counts_days:
            yield "No calendar is chosen, so only Saturdays and Sundays count as closed."
        return
    holidays = list(islice(_holidays_hit(firing, ahead), MOST_HOLIDAYS + 1))
    for day in holidays[:MOST_HOLIDAYS]:
        outcome = "it runs all the same" if policy == "run" else "nothing runs that day"
        if (landing := firing.closed_days.landing(day)) is not None:
            outcome = f"what is due moves to {day_text(date.fromordinal(landing))}"
        yield f"{_closed_day(firing, day)} is closed, {'but' if policy == 'run' else 'so'} {outcome}."
    if holidays[MOST_HOLIDAYS:]:
        yield "Later holidays are treated in the same way."
    if _date_at(firing, ahead[-1]).year > business_days.last_known_year:
        yield f"Public holidays are known only up to {business_days.last_known_year}."


def _holidays_hit(firing: Firing, ahead: range) -> Iterator[int]:
    business_days = firing.anchor.business_days
    first, last = _date_at(firing, ahead[0]), _date_at(firing, ahead[-1])
    for year in range(first.year, last.year + 1):
        wanted = firing.wanted_days(year) & days.between(first.toordinal(), last.toordinal(), year)
        for day in days.listed(year, wanted and wanted & ~business_days.open_days(year)):
            if business_days.why_closed(date.fromordinal(day)) != WEEKEND:
                yield day


def _closed_day(firing: Firing, day: int) -> str:
    closed = date.fromordinal(day)
    why = firing.anchor.business_days.why_closed(closed)
    return day_text(closed) if why == WEEKEND else f"{day_text(closed)} ({why})"


def _date_at(firing: Firing, instant: int) -> date:
    return clock.time_at(instant).astimezone(firing.anchor.zone).date()
