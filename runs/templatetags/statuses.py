"""How each status of a run or schedule looks, wherever it is shown."""

from datetime import datetime

from django import template
from django.utils.safestring import SafeString

from console.flows.registry import STEPS
from console.templatetags.components import badge, icon
from console.times import SECOND, iso
from runs.future.listing import first_from
from schedules.models import Schedule

register = template.Library()

LOOKS = {
    "waiting": ("quiet", "hourglass"),
    "queued": ("info", "clock"),
    "running": ("busy", "loader"),
    "succeeded": ("good", "circle-check"),
    "failed": ("bad", "circle-x"),
    "aborted": ("warn", "ban"),
    "interrupted": ("bad", "unplug"),
    "skipped": ("quiet", "skip-forward"),
    "made_good": ("good", "rotate-ccw"),
    "stopped": ("quiet", "square"),
    "started": ("good", "play"),
    "paused": ("warn", "pause"),
    "ended": ("quiet", "check"),
}


@register.simple_tag
def status(name: str) -> SafeString:
    return badge(name.replace("_", " ").capitalize(), *LOOKS[name])


@register.simple_tag
def status_icon(name: str) -> SafeString:
    return icon(LOOKS[name][1])


@register.filter
def next_run(schedule: Schedule) -> datetime | None:
    """Its next due time that nobody has asked to skip."""
    time = schedule.next_due_at
    while time and iso(time) in schedule.skips:
        time = first_from(schedule, time + SECOND)
    return time


@register.filter
def tone(name: str) -> str:
    return LOOKS[name][0]


@register.filter
def step_title(step_type: str) -> str:
    """What the designer calls it."""
    return STEPS[step_type].title
