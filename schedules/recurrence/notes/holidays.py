"""What the business calendar does to a schedule, in words."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby, islice

from schedules.recurrence import bits, clock, days
from schedules.recurrence.calendars.business_days import WEEKEND
from schedules.recurrence.clock import DAY
from schedules.recurrence.definition import Definition
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.wording.words import day_text, joined

MAX_HOLIDAYS = 3


def mark(occurrences: Occurrences, instant: int) -> str | None:
    day, time = divmod(clock.wall_at(instant, occurrences.anchor.zone), DAY)
    origins = groupby(closed for closed, _, times in occurrences.moved_to(day) if times >> time & 1)
    if not (sources := sorted(closed for closed, _ in islice(origins, MAX_HOLIDAYS + 1))):
        return None
    merges = any(pattern.times(day) >> time & 1 for pattern in occurrences.patterns_on(day))
    closed = [_closed_day(occurrences, source) for source in sources[:MAX_HOLIDAYS]]
    closed += ["other closed days"] if sources[MAX_HOLIDAYS:] else []
    return f"{'Also stands for' if merges else 'Moved from'} {joined(closed)}."


def notes(definition: Definition, occurrences: Occurrences, ahead: range) -> Iterator[str]:
    business_days, policy = occurrences.anchor.business_days, definition.on_closed_day
    counts_days = any(rule.kind == "simple" and rule.days and rule.days.business for rule in definition.rules)
    if not definition.calendar:
        if policy != "run" or counts_days:
            yield "No calendar is chosen, so only Saturdays and Sundays count as closed."
        return
    holidays = list(islice(_holidays_hit(occurrences, ahead), MAX_HOLIDAYS + 1))
    for day in holidays[:MAX_HOLIDAYS]:
        outcome = "it runs all the same" if policy == "run" else "nothing runs that day"
        if (landing := _coming_landing(occurrences, day, ahead)) is not None:
            outcome = f"what is due moves to {day_text(date.fromordinal(landing))}"
        yield f"{_closed_day(occurrences, day)} is closed, {'but' if policy == 'run' else 'so'} {outcome}."
    if holidays[MAX_HOLIDAYS:]:
        yield "Later holidays are treated in the same way."
    if occurrences.anchor.date_at(ahead[-1]).year > business_days.last_known_year:
        yield f"Public holidays are known only up to {business_days.last_known_year}."


def _holidays_hit(occurrences: Occurrences, ahead: range) -> Iterator[int]:
    """The holidays that still affect the schedule: a time on one, or moved off one, is yet to come."""
    business_days, unmoved = occurrences.anchor.business_days, occurrences.without_calendar()
    first, last = occurrences.anchor.date_at(ahead[0]), occurrences.anchor.date_at(ahead[-1])
    for year in range(first.year, last.year + 1):
        wanted = occurrences.wanted_days(year) & days.between(first.toordinal(), last.toordinal(), year)
        for day in days.listed(year, wanted and wanted & ~business_days.open_days(year)):
            if business_days.why_closed(date.fromordinal(day)) == WEEKEND:
                continue
            if _fires_on(unmoved, day, ahead) or _coming_landing(occurrences, day, ahead):
                yield day


def _fires_on(occurrences: Occurrences, day: int, ahead: range) -> bool:
    opens, closes = (clock.midnight(edge, occurrences.anchor.zone) for edge in (day, day + 1))
    return any(occurrences.blocks(max(opens, ahead[0]), closes - 1))


def _coming_landing(occurrences: Occurrences, day: int, ahead: range) -> int | None:
    """The open day to which a closed one's times move, unless they have all passed there, or come after Until."""
    if (landing := occurrences.closed_days.landing(day)) is None:
        return None
    first, last = (clock.wall_at(end, occurrences.anchor.zone) - landing * DAY for end in (ahead[0], occurrences.last))
    moved = bits.union(times for closed, _, times in occurrences.moved_to(landing) if closed == day)
    return landing if moved & bits.span(first, min(last + 1, DAY)) else None


def _closed_day(occurrences: Occurrences, day: int) -> str:
    closed = date.fromordinal(day)
    why = occurrences.anchor.business_days.why_closed(closed)
    return day_text(closed) if why == WEEKEND else f"{day_text(closed)} ({why})"
