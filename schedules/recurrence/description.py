"""A whole schedule in one sentence."""

from schedules.recurrence.definition import Definition
from schedules.recurrence.wording.phrases import merged
from schedules.recurrence.wording.words import until_text

CLOSED_DAYS = {
    "skip": "except on closed days",
    "next": "moving to the next open day if closed",
    "previous": "moving to the previous open day if closed",
}


def describe(definition: Definition) -> str:
    """It leaves out the zone and From, which pages show beside it, and has no full stop."""
    rules = merged(phrase for rule in definition.rules for phrase in rule.phrases(definition.from_))
    clauses = ["; ".join([*rules[:-1], f"and {rules[-1]}"]) if rules[1:] else rules[0]]
    if definition.on_closed_day in CLOSED_DAYS:
        clauses.append(CLOSED_DAYS[definition.on_closed_day])
    if definition.until and any(rule.kind != "once" for rule in definition.rules):
        clauses.append(until_text(definition.until))
    if definition.run_on_start:
        clauses.append("and also when first switched on")
    sentence = ("; " if rules[1:] else ", ").join(clauses)
    return sentence[0].upper() + sentence[1:]
