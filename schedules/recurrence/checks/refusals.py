"""Refuses a schedule that never runs, or whose times are too close, and names the cause."""

from console.common.errors import Invalid
from console.common.wording import counted
from schedules.recurrence import clock
from schedules.recurrence.checks.spacing import too_close
from schedules.recurrence.days import LAST_YEAR
from schedules.recurrence.definition import Definition
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.wording.words import moment_text


def check_spacing(definition: Definition, occurrences: Occurrences, now: int) -> None:
    anchor, rules = occurrences.anchor, enumerate(definition.rules)
    numbers = {pattern: number for number, rule in rules if rule.kind == "ical" for pattern in rule.patterns(anchor)}
    if not (found := too_close(list(numbers), occurrences, now)):
        return
    culprit, clash = found
    first, second = (clock.time_at(instant).astimezone(occurrences.anchor.zone) for instant in clash)
    raise Invalid.at(
        f"rules.{numbers[culprit]}.expression",
        f"iCal times must be at least one minute apart, but {moment_text(first)} is followed "
        f"{counted(clash[1] - clash[0], 'second')} later by {second:%H:%M:%S}. Repeat once a minute at most, and give "
        "every rule the same BYSECOND, such as BYSECOND=0.",
    )


def fires_again(occurrences: Occurrences, now: int) -> bool:
    first = next(occurrences.instants(now, occurrences.last), None)
    if first is None or occurrences.closed_days.policy != "skip":
        return first is not None
    # Christmas Day does not become an open day just because the list of public holidays has run out.
    known = occurrences.anchor.business_days.last_known_year
    if clock.time_at(first).year <= known:
        return True
    return clock.time_at(next(occurrences.without_calendar().instants(now, occurrences.last), first)).year > known


def never_fires(definition: Definition, occurrences: Occurrences, now: int) -> Invalid:
    """The refusal that names the cause, which is found by lifting each limit in turn."""
    anchor, patterns, policy = occurrences.anchor, occurrences.patterns, definition.on_closed_day
    if definition.until and occurrences.last < now:
        return Invalid.at("until", "Until has passed, so this schedule never runs. Choose a later date.")
    if all(rule.kind == "once" for rule in definition.rules) and not fires_again(Occurrences(patterns, anchor), now):
        field, what = ("rules.0.at", "This time") if getattr(definition.rules[0], "at", None) else ("from", "From")
        return Invalid.at(field, f"{what} has passed, so this schedule never runs. Choose a time in the future.")
    if policy != "run" and fires_again(occurrences.without_calendar(), now):
        moves = "" if policy == "skip" else f", with no {policy} open day between From and Until to move to"
        return Invalid.at("on_closed_day", f"This schedule never runs: all its times fall on closed days{moves}.")
    if definition.until and fires_again(Occurrences(patterns, anchor), now):
        return Invalid.at("until", "Until comes before the next run, so this schedule never runs. Choose a later date.")
    field = "rules" if definition.rules[1:] else "rules.0"
    field += ".expression" if field == "rules.0" and definition.rules[0].kind in ("ical", "cron") else ""
    if anchor.instant < now and fires_again(Occurrences(patterns, anchor, until=now), anchor.instant):
        return Invalid.at(field, "All this schedule's times have passed, so it never runs again.")
    return Invalid.at(
        field,
        f"This schedule never runs: no time from its start to the year {LAST_YEAR} fits all its parts. Look for "
        "parts that rule each other out, such as the 30th and February, or for an end that has passed.",
    )
