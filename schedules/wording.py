"""A schedule's settings in words, for the editor, the schedule's page and its history."""

from typing import Any, NamedTuple

from console.common.times import MONTH_NAMES, WEEKDAY_NAMES
from console.common.wording import counted
from schedules import awaited_names
from schedules.models import Revision
from schedules.recurrence.business_dates import MIDNIGHT
from schedules.recurrence.clock import DAY, MINUTE
from schedules.recurrence.definition import RUNTIME, Definition
from schedules.recurrence.dependencies import GIVE_UP_MINUTES
from schedules.recurrence.fields import WEEKDAY_CODES
from schedules.recurrence.rules import AnyRule
from schedules.recurrence.rules.advanced import SCALES
from schedules.recurrence.wording import business_day, words
from schedules.recurrence.wording.description import describe_rule
from schedules.timetables import definition_of

KINDS = {
    "once": "Only Once",
    "simple": "Simple",
    "ical": "iCal",
    "interval": "Repeating interval",
    "calendar": "Fixed times",
    "advanced": "Advanced",
    "cron": "cron",
}
FROM_START = "When schedule starts"
NO_END = "Never (repeat indefinitely)"
NO_CALENDAR = "None: open Monday to Friday"
ON_CLOSED_DAY = {
    "run": "Run as usual",
    "skip": "Don't run",
    "next": "Run on the next open day",
    "previous": "Run on the previous open day",
}
OVERLAP = {
    "wait": ("Wait, then run", "One run waits its turn. Any more that fall due meanwhile are skipped."),
    "skip": ("Skip the new run", "The schedule carries on from its next time."),
}
MISSED = {
    "latest": ("Catch up with one run", "The latest missed time runs, and the earlier ones are skipped."),
    "all": ("Catch up with every run", "They run in order, up to 1,000 of them."),
    "skip": ("Don't catch up", "The schedule carries on from its next time."),
}
RETRIES = {0: "Don't try again", 1: "Try again once"} | {n: f"Try again up to {n} times" for n in (2, 3, 4, 5)}

WEEKDAYS: dict[str, str] = dict(zip(WEEKDAY_CODES, WEEKDAY_NAMES, strict=True))
MONTHS = dict(enumerate(MONTH_NAMES, start=1))


def short(names: dict[str, str] | dict[int, str]) -> dict[str, str]:
    return {str(value): name[:3] for value, name in names.items()}


def place(number: int | str) -> str:
    """A day or week of the month, counted from either end."""
    number = int(number)
    return str(number) if number > 0 else "Last" if number == -1 else f"{words.nth(-number)}-to-last"


def places(first: int, last: int) -> dict[int, str]:
    return {number: place(number) for number in (*range(1, first + 1), *range(-1, -last - 1, -1))}


def length(minutes: int | str) -> str:
    days, rest = divmod(int(minutes) * MINUTE, DAY)
    return counted(days, "day") if days > 1 and not rest else words.length(int(minutes) * MINUTE)


def zone(name: str) -> str:
    return "The runtime's zone" if name == RUNTIME else name.replace("_", " ")


class RuleFacts(NamedTuple):
    kind: str
    sentence: str
    typed: list[tuple[str, str]]


def facts_of(revision: Revision) -> dict[str, Any]:
    definition, calendar = definition_of(revision), revision.calendar
    delay = f", {length(definition.retry_delay_minutes)} later" if definition.retry_delay_minutes else " at once"
    return {
        "description": definition.description,
        "rules": [_rule_facts(rule, definition) for rule in definition.rules],
        "from": words.moment_text(definition.from_) if definition.from_ else FROM_START,
        "until": words.moment_text(definition.until) if definition.until else NO_END,
        "follows_runtime": definition.time_zone == RUNTIME,
        "calendar": calendar.definition.get("name") or calendar.code if calendar else NO_CALENDAR,
        "on_closed_day": ON_CLOSED_DAY[definition.on_closed_day],
        "overlap": OVERLAP[definition.overlap],
        "missed": MISSED[definition.missed],
        "retries": RETRIES[definition.retries] + (delay if definition.retries else ""),
        "time_limit": length(definition.time_limit_minutes),
        "wait_for": [business_day.awaited(each) for each in awaited_names.named(definition)],
        "give_up": length(definition.give_up_after_minutes or GIVE_UP_MINUTES) if definition.wait_for else None,
        "deadline": business_day.deadline(definition.deadline) if definition.deadline else None,
        "day_starts_at": definition.day_starts_at if definition.day_start != MIDNIGHT else None,
    }


def _rule_facts(rule: AnyRule, definition: Definition) -> RuleFacts:
    fields = rule.model_dump()
    typed = [("", fields["expression"].strip())] if "expression" in fields else []
    if fields["kind"] == "advanced":
        typed = [(scale.label, fields[name]) for name, scale in SCALES.items()]
    return RuleFacts(KINDS[fields["kind"]], describe_rule(rule, definition.from_), typed)
