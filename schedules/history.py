"""What each change did to a schedule, read from its revisions."""

from typing import NamedTuple

from console.audit.differences import ChangedValue
from console.db.paging import Page, page_of
from console.integrations.models import Deployment
from schedules.models import Revision, State
from schedules.recurrence import rhythm
from schedules.timetables import definition_of
from schedules.wording import facts_of

MOVES = {State.STOPPED: "Stopped", State.STARTED: "Started", State.PAUSED: "Paused", State.ENDED: "Reached its end"}
LABELS = {
    "description": "Description",
    "from": "From",
    "until": "Until",
    "calendar": "Business calendar",
    "on_closed_day": "On a closed day",
    "retries": "If a run fails",
    "time_limit": "Time limit",
    "give_up": "Gives up after",
    "deadline": "Deadline",
    "day_starts_at": "The day starts at",
}


class ScheduleChange(NamedTuple):
    revision: Revision
    what: str
    lines: list[ChangedValue]


def page(deployment: Deployment, *, cursor: str | None = None, limit: int = 50) -> Page[ScheduleChange]:
    """Newest first."""
    made = Revision.objects.filter(deployment=deployment.pk or 0).select_related("calendar")
    found = page_of(made, "-id", cursor=cursor, limit=limit)
    earlier = made.filter(pk__lt=found.items[-1].pk).order_by("id").last() if found.next else None
    pairs = zip(found.items, [*found.items[1:], earlier], strict=False)
    return Page([ScheduleChange(new, _what(old, new), _lines(old, new)) for new, old in pairs], found.next)


def _what(old: Revision | None, new: Revision) -> str:
    if old is None:
        return "Added"
    if old.document != new.document:
        return "Edited"
    if old.started_at not in (None, new.started_at) and rhythm.has_rhythm(definition_of(new)):
        return "Started afresh"
    if old.state != new.state:
        return "Resumed" if (old.state, new.state) == (State.PAUSED, State.STARTED) else MOVES[State(new.state)]
    if old.calendar_id != new.calendar_id:
        return "Its business calendar was edited"
    if old.time_zone != new.time_zone:
        return "Its runtime's time zone was changed"
    return "Handed over" if old.run_as_name != new.run_as_name else "Saved with no change"


def _lines(old: Revision | None, new: Revision) -> list[ChangedValue]:
    if old is None:
        return [ChangedValue("Runs", None, new.description), ChangedValue("Time zone", None, new.time_zone)]
    before, after = _worded(old), _worded(new)
    return [ChangedValue(label, before[label], after[label]) for label in after if before[label] != after[label]]


def _worded(revision: Revision) -> dict[str, str | None]:
    facts = facts_of(revision)
    return {
        "Runs": revision.description,
        "Name": revision.definition.get("name"),
        "Time zone": revision.time_zone,
        **{label: facts[name] for name, label in LABELS.items()},
        "Waits for": "; ".join(facts["wait_for"]) or None,
        "If still running": facts["overlap"][0],
        "If times are missed": facts["missed"][0],
        "Run as": revision.run_as_name or None,
    }
