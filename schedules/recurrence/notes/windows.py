"""iCal steps that don't land on the start of the hours that their rule names."""

from collections.abc import Iterator

from schedules.recurrence import bits
from schedules.recurrence.clock import DAY, MINUTE
from schedules.recurrence.definition import Definition
from schedules.recurrence.fields import clock_text
from schedules.recurrence.patterns import Anchor
from schedules.recurrence.rules.ical.alignment import aligned, has_window
from schedules.recurrence.rules.ical.expansion import endless, with_zeros
from schedules.recurrence.rules.ical.reading import UNITS
from schedules.recurrence.wording.words import length


def notes(definition: Definition, anchor: Anchor) -> Iterator[str]:
    for recur in filter(has_window, map(with_zeros, definition.recurs)):
        step = recur.interval * UNITS[recur.freq]
        if DAY % step and step % DAY:
            yield f"A day doesn't divide evenly by {length(step)}, so the times differ each day."
            continue
        actual, expected = (
            next(bits.rising(endless(recur, aligned(recur, origin)).possible_times()), None)
            for origin in (anchor, anchor._replace(shared_second=0))
        )
        if actual is not None and expected is not None and actual // MINUTE != expected // MINUTE:
            origin = "From" if definition.from_ else "the moment at which the schedule was started"
            remedy = f"set From's time to {clock_text(expected)}" if definition.from_ else "stop and start it afresh"
            yield (
                f"The steps count from {origin}, so the day's first run is at {clock_text(actual)}. "
                f"To begin at {clock_text(expected)}, {remedy}."
            )
