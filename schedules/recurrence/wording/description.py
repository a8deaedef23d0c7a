"""A whole schedule in one sentence."""

from collections.abc import Iterable
from datetime import datetime

from schedules.recurrence.definition import Definition
from schedules.recurrence.rules.base import RecurrenceRule
from schedules.recurrence.wording import business_day
from schedules.recurrence.wording.phrases import merged
from schedules.recurrence.wording.words import from_text, until_text

CLOSED_DAYS = {
    "skip": "except on closed days",
    "next": "moving to the next open day if closed",
    "previous": "moving to the previous open day if closed",
}


def describe(definition: Definition) -> str:
    """It leaves out the zone, which pages add, and has no full stop."""
    rules = _in_words(definition.rules, definition.from_)
    clauses = [_listed(rules)]
    if definition.on_closed_day in CLOSED_DAYS:
        clauses.append(CLOSED_DAYS[definition.on_closed_day])
    ends = [text(end) for text, end in ((from_text, definition.from_), (until_text, definition.until)) if end]
    if ends and any(rule.kind != "once" for rule in definition.rules):
        clauses.append(" ".join(ends))
    if definition.run_on_start:
        clauses.append("and also when first switched on")
    when = ("; " if rules[1:] else ", ").join(clauses)
    return _sentence("; ".join([when, *business_day.clauses(definition)]))


def describe_rule(rule: RecurrenceRule, start: datetime | None) -> str:
    return _sentence(_listed(_in_words([rule], start)))


def _in_words(rules: Iterable[RecurrenceRule], start: datetime | None) -> list[str]:
    return merged(phrase for rule in rules for phrase in rule.phrases(start))


def _listed(rules: list[str]) -> str:
    return "; ".join([*rules[:-1], f"and {rules[-1]}"]) if rules[1:] else rules[0]


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]
