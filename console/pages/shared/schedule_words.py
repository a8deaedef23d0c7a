"""Schedules and their times in words, for templates."""

from datetime import date, datetime
from typing import NamedTuple

from django import template
from django.utils import timezone

from schedules import awaited_names, wording
from schedules.coming_pairs import ComingPair
from schedules.proposals import ProposedSchedule
from schedules.recurrence.notes import TimeNote

register = template.Library()
register.filter("zone_name", wording.zone)
register.simple_tag(wording.facts_of)


class PreviewTime(NamedTuple):
    time: datetime
    viewers: datetime | None  # only if the viewer's clock shows something else
    mark: TimeNote | None
    skipped_by: str | None
    pairs: list[ComingPair]
    deadline: datetime | None
    business_date: date | None  # only if it is not the day on which the run is due


@register.filter
def coming(proposal: ProposedSchedule) -> list[PreviewTime]:
    preview = proposal.preview
    viewers = [timezone.localtime(time) for time in preview.times]
    differs = any(time.utcoffset() != seen.utcoffset() for time, seen in zip(preview.times, viewers, strict=True))
    return [
        PreviewTime(
            time,
            seen if differs else None,
            mark,
            proposal.skipped_by(time),
            proposal.pairs(time),
            proposal.deadline(time),
            day if (day := proposal.business_date(time)) != time.date() else None,
        )
        for time, seen, mark in zip(preview.times, viewers, preview.marks, strict=True)
    ]


@register.filter
def proposed_sentence(proposal: ProposedSchedule | None) -> str:
    return awaited_names.put_into(proposal.preview.description, proposal.definition) if proposal else ""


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
