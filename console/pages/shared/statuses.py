"""How each status of a run or schedule looks, wherever it is shown."""

from datetime import datetime
from functools import cache
from itertools import takewhile

from django import template
from django.utils import timezone
from django.utils.safestring import SafeString

from console.flows.registry import STEPS
from console.pages.shared.components import badge, icon
from runs.history import progress
from runs.models import Cause, Run, Trigger
from runs.policies.timing import MAX_CATCH_UPS
from runs.reports.outcomes import Outcome
from schedules import awaited_names, wording
from schedules.models import Revision
from schedules.timetables import definition_of

register = template.Library()
register.filter("progress", progress.of_run)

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
    "met": ("good", "check"),
    "not_met": ("warn", "triangle-alert"),
    "stopped": ("quiet", "square"),
    "started": ("good", "play"),
    "paused": ("warn", "pause"),
    "ended": ("quiet", "check"),
}
OUTCOME_LOOKS = LOOKS | {"late": ("warn", "clock"), "unfinished": LOOKS["waiting"]}
UPCOMING_CAUSE_NAMES = {
    Cause.PAUSE: "Paused",
    Cause.HOLD: "Paused with all",
    Cause.LOST_ACCESS: "Run-as user has no access",
}


@register.simple_tag
def status(name: str) -> SafeString:
    return badge(status_name(name), *LOOKS[name])


@register.simple_tag
@cache
def outcome_badge(outcome: Outcome) -> SafeString:
    return badge(outcome.label, *OUTCOME_LOOKS.get(outcome, ("bad", "triangle-alert")))


@register.filter
def status_name(name: str) -> str:
    return name.replace("_", " ").capitalize()


@register.simple_tag
def status_icon(name: str) -> SafeString:
    return icon(LOOKS[name][1])


@register.filter
def cause_name(cause: Cause) -> str:
    """Why a due time will be skipped, in a few words."""
    return UPCOMING_CAUSE_NAMES.get(cause) or cause.label


@register.filter
def zone_note(revision: Revision) -> str:
    """What follows a schedule's sentence, if its times are not on the viewer's clock."""
    is_viewers = revision.time_zone == timezone.get_current_timezone_name()
    return "" if is_viewers else f" ({wording.zone(revision.time_zone)} time)"


@register.filter
def description(revision: Revision) -> str:
    """Most schedules wait for nothing, and their definitions need not be read."""
    stored = revision.description
    return awaited_names.put_into(stored, definition_of(revision)) if "; waits " in stored else stored


@register.filter
def sentence(revision: Revision | None) -> str:
    return description(revision) + zone_note(revision) if revision else ""


@register.filter
def first_missed(catch_up: Run) -> datetime | None:
    """The earliest due time that was lost to the same outage. All of them were found missing at one moment."""
    earlier = Run.objects.filter(deployment=catch_up.deployment_id or 0, trigger=Trigger.SCHEDULE)
    rows = earlier.filter(due_at__lt=catch_up.due_at).order_by("-due_at").values_list("due_at", "created_at")
    missed = [due_at for due_at, _ in takewhile(lambda row: row[1] == catch_up.created_at, rows[: 2 * MAX_CATCH_UPS])]
    return missed[-1] if missed else catch_up.due_at


@register.filter
def tone(name: str) -> str:
    return LOOKS[name][0]


@register.filter
def step_title(step_type: str) -> str:
    """What the designer calls it."""
    return STEPS[step_type].title
