"""Schedules and their times in words, for templates."""

from datetime import datetime
from typing import Any, NamedTuple

from django import template
from django.utils import timezone

from console.pages.schedules.editor import wording
from console.pages.schedules.editor.proposals import Proposal
from schedules.models import Revision
from schedules.recurrence.definition import RUNTIME, Definition
from schedules.recurrence.description import describe_rule
from schedules.recurrence.preview import TimeNote
from schedules.recurrence.rules import AnyRule
from schedules.recurrence.rules.advanced import SCALES
from schedules.recurrence.wording import words
from schedules.timetables import definition_of

register = template.Library()
register.filter("zone_name", wording.zone)


class RuleFacts(NamedTuple):
    kind: str
    sentence: str
    typed: list[tuple[str, str]]


class Coming(NamedTuple):
    time: datetime
    viewers: datetime | None  # only if the viewer's clock shows something else
    mark: TimeNote | None
    skipped_by: str | None


@register.simple_tag
def facts_of(revision: Revision) -> dict[str, Any]:
    definition, calendar = definition_of(revision), revision.calendar
    delay = (
        f", {wording.length(definition.retry_delay_minutes)} later" if definition.retry_delay_minutes else " at once"
    )
    return {
        "description": definition.description,
        "rules": [_rule_facts(rule, definition) for rule in definition.rules],
        "from": words.moment_text(definition.from_) if definition.from_ else wording.FROM_START,
        "until": words.moment_text(definition.until) if definition.until else wording.NO_END,
        "follows_runtime": definition.time_zone == RUNTIME,
        "calendar": calendar.definition.get("name") or calendar.code if calendar else wording.NO_CALENDAR,
        "on_closed_day": wording.ON_CLOSED_DAY[definition.on_closed_day],
        "overlap": wording.OVERLAP[definition.overlap],
        "missed": wording.MISSED[definition.missed],
        "retries": wording.RETRIES[definition.retries] + (delay if definition.retries else ""),
        "time_limit": wording.length(definition.time_limit_minutes),
    }


@register.filter
def coming(proposal: Proposal) -> list[Coming]:
    preview = proposal.preview
    viewers = [timezone.localtime(time) for time in preview.times]
    differs = any(time.utcoffset() != seen.utcoffset() for time, seen in zip(preview.times, viewers, strict=True))
    return [
        Coming(time, seen if differs else None, mark, proposal.skipped_by(time))
        for time, seen, mark in zip(preview.times, viewers, preview.marks, strict=True)
    ]


@register.filter
def city_of(zone: str) -> str:
    return wording.zone(zone if zone.startswith("Etc/") else zone.rpartition("/")[2])


@register.filter
def day_of(time: datetime) -> str:
    """The day in the time's own zone, where Django's filter would turn it into the viewer's."""
    return f"{time:%a} {time.day} {time:%b %Y}"


@register.filter
def clock_of(time: datetime) -> str:
    return f"{time:%H:%M:%S}".removesuffix(":00")


def _rule_facts(rule: AnyRule, definition: Definition) -> RuleFacts:
    fields = rule.model_dump()
    typed = [("", fields["expression"].strip())] if "expression" in fields else []
    if fields["kind"] == "advanced":
        typed = [(scale.label, fields[name]) for name, scale in SCALES.items()]
    return RuleFacts(wording.KINDS[fields["kind"]], describe_rule(rule, definition.from_), typed)
