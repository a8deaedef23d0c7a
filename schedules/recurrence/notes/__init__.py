"""What a preview points out: clock changes, closed days, and whatever else might come as a surprise."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from schedules.recurrence import rhythm
from schedules.recurrence.checks.refusals import fires_again
from schedules.recurrence.clock import DAY
from schedules.recurrence.definition import Definition
from schedules.recurrence.notes import clock_changes, holidays, windows
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.wording.phrases import AT_START
from schedules.recurrence.wording.words import date_text

YEAR = 366 * DAY
MAX_CHANGES = 2


class TimeNote(NamedTuple):
    """Why one time is not quite what its rule says."""

    kind: Literal["clock", "moved"]
    text: str


def note_for(occurrences: Occurrences, instant: int) -> TimeNote | None:
    if text := holidays.mark(occurrences, instant):
        return TimeNote("moved", text)
    text = clock_changes.mark(occurrences, instant)
    return TimeNote("clock", text) if text else None


def notes_on(definition: Definition, occurrences: Occurrences, now: int, shown: list[int]) -> list[str]:
    """Looks a year ahead, or as far as the times shown if that is further."""
    first = max(now, occurrences.anchor.instant)
    ahead = range(first, min(occurrences.last, max([first + YEAR, *shown])) + 1)
    notes = list(_about_rules(definition, occurrences, now))
    if ahead:
        notes += islice(clock_changes.notes(occurrences, ahead), MAX_CHANGES)
        notes += holidays.notes(definition, occurrences, ahead)
    upcoming = next(occurrences.instants(now, occurrences.last), now)
    if upcoming > first + YEAR:
        notes.append(f"The next run by these rules is not until {date_text(occurrences.anchor.date_at(upcoming))}.")
    return list(dict.fromkeys(notes))


def _about_rules(definition: Definition, occurrences: Occurrences, now: int) -> Iterator[str]:
    anchor, several = occurrences.anchor, len(definition.rules) > 1
    for number, rule in enumerate(definition.rules, start=1):
        label = f"Rule {number}: " if several else ""
        yield from (label + note for note in rule.notes(anchor.wall))
        patterns = rule.patterns(anchor)
        parts = [[pattern] for pattern in patterns] if rule.parts > 1 else [patterns]
        for place, part in enumerate(parts, start=1):
            if not fires_again(Occurrences(part, anchor, definition.on_closed_day, occurrences.last), now):
                which = f"Part {place} of the expression" if parts[1:] else "This rule"
                yield f"{label}{which} never runs from now on."
    yield from windows.notes(definition, anchor)
    if counting := rhythm.counting(definition, anchor, now):
        yield counting
    if definition.run_on_start and anchor.instant > now:
        yield "The run on being switched on doesn't wait for From. If nothing may run before then, untick it."
    if not definition.from_ and any(p.worded == AT_START for rule in definition.rules for p in rule.phrases(None)):
        yield (
            "No time of day is given, so it takes the moment of starting. "
            "Give one (in Simple, add Hours and Minutes), or set From."
        )
