"""Rules whose days depend on the anchor, such as “every 2 weeks”. Pages call this a schedule's rhythm."""

from collections.abc import Iterator
from datetime import timedelta

from schedules.recurrence.clock import DAY
from schedules.recurrence.definition import Definition
from schedules.recurrence.patterns import Anchor
from schedules.recurrence.rules import AnyRule
from schedules.recurrence.rules.ical import ICal
from schedules.recurrence.rules.ical.expansion import lacks_days
from schedules.recurrence.rules.ical.reading import PERIODS
from schedules.recurrence.rules.simple import Simple
from schedules.recurrence.wording import words


def has_rhythm(definition: Definition) -> bool:
    """Whether a new anchor would shift its days. Never with From, which is the anchor at every start."""
    return not definition.from_ and any(_steps(definition))


def takes_days_from_start(definition: Definition) -> bool:
    """Whether every rule's days depend on the day on which the schedule is started."""

    def takes(rule: AnyRule) -> bool:
        if isinstance(rule, ICal):
            return all(recur.total or recur.interval > 1 or lacks_days(recur) for recur in rule.recurs)
        if not isinstance(rule, Simple):
            return False
        counts = any(row and (row.every or 1) > 1 for row in (rule.days, rule.weeks, rule.months))
        if rule.repeat:
            return counts or rule.repeat.seconds > DAY
        return counts or bool((rule.weeks or rule.months) and not rule.days)

    return all(map(takes, definition.rules))


def counting(definition: Definition, anchor: Anchor, now: int) -> str | None:
    """Where “every 2 weeks” counts from, and why. None if no rule passes over days in that way."""
    if not (step := next(((number, unit) for number, unit in _steps(definition) if number > 1), None)):
        return None
    day, unit = anchor.wall.date(), step[1]
    week_start = next((recur.wkst for recur in definition.recurs if recur.freq == "WEEKLY" and recur.interval > 1), 0)
    origin = {
        "day": words.day_text(day),
        "week": f"the week of {words.day_text(day - timedelta(days=(day.weekday() - week_start) % 7))}",
        "month": f"{words.month_name(day.month)} {day.year}",
        "year": str(day.year),
    }[unit]
    rule = f"“{words.every(*step).capitalize()}” counts from {origin}"
    if definition.from_:
        return f"{rule}, as set by From."
    when = "starts" if anchor.instant >= now else "was first started"
    return f"{rule}, when the schedule {when}. To count from another {unit}, set From."


def _steps(definition: Definition) -> Iterator[tuple[int, str]]:
    for rule in definition.rules:
        if isinstance(rule, ICal):
            yield from ((recur.interval, PERIODS[recur.freq]) for recur in rule.recurs if recur.freq in PERIODS)
        elif isinstance(rule, Simple):
            rows = {"month": rule.months, "week": rule.weeks, "day": rule.days}
            yield from ((row.every, unit) for unit, row in rows.items() if row and row.every)
            if not rule.repeat or rule.repeat.seconds >= DAY:  # it may take its weekday or its time from the anchor
                yield 1, "day"
