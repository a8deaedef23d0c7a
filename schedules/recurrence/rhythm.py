"""Rules that are counted in days, weeks, months or years, and so have a rhythm that a new anchor would shift."""

from collections.abc import Iterator
from datetime import timedelta

from schedules.recurrence.clock import DAY
from schedules.recurrence.definition import Definition
from schedules.recurrence.firing import Firing
from schedules.recurrence.rules.ical import ICal
from schedules.recurrence.rules.simple import Simple
from schedules.recurrence.wording import words

UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}


def has_rhythm(definition: Definition) -> bool:
    """With From there is nothing to keep, as From is the anchor however often the schedule is started."""
    return not definition.from_ and any(_steps(definition))


def has_count(definition: Definition) -> bool:
    return any(recur.total for rule in definition.rules if isinstance(rule, ICal) for recur in rule.recurs)


def explained(definition: Definition, firing: Firing, now: int) -> str | None:
    """Where “every 2 weeks” counts from, and the run that comes of it. None if no rule passes over days that way."""
    step = next(((number, unit) for number, unit in _steps(definition) if number > 1), None)
    if not step or (first := next(firing.instants(now, firing.last), None)) is None:
        return None
    anchor, unit = firing.anchor, step[1]
    day = anchor.wall.date()
    origin = {
        "day": words.day_text(day),
        "week": f"the week of {words.day_text(day - timedelta(days=(day.weekday() - _week_start(definition)) % 7))}",
        "month": f"{words.month_name(day.month)} {day.year}",
        "year": str(day.year),
    }[unit]
    is_new = anchor.instant >= now
    why = "which holds From" if unit != "day" else "which is From"
    if not definition.from_:
        why = "when the schedule starts" if is_new else "when the schedule was first started"
    return (
        f"“{words.every(*step).capitalize()}” counts from {origin}, {why}, so the {'first' if is_new else 'next'} run "
        f"is on {words.day_text(anchor.date_at(first))}. To count from another {unit}, set From."
    )


def _steps(definition: Definition) -> Iterator[tuple[int, str]]:
    for rule in definition.rules:
        if isinstance(rule, ICal):
            yield from ((recur.interval, UNITS[recur.freq]) for recur in rule.recurs if recur.freq in UNITS)
        elif isinstance(rule, Simple):
            rows = {"month": rule.months, "week": rule.weeks, "day": rule.days}
            yield from ((row.every, unit) for unit, row in rows.items() if row and row.every)
            if not rule.repeat or rule.repeat.seconds >= DAY:  # it may take its weekday or its time from the anchor
                yield 1, "day"


def _week_start(definition: Definition) -> int:
    recurs = (recur for rule in definition.rules if isinstance(rule, ICal) for recur in rule.recurs)
    return next((recur.wkst for recur in recurs if recur.freq == "WEEKLY" and recur.interval > 1), 0)
