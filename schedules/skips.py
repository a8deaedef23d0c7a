"""A skip belongs to a run, not to a moment. When a change moves the run, the skip goes with it."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from console.accounts.models import User
from console.audit import trail
from console.common.losses import Loss, Lost
from console.common.times import in_zone, iso
from console.common.wording import clock_and_zone, counted
from schedules.models import Schedule
from schedules.recurrence.counterparts import counterparts
from schedules.recurrence.timetable import Timetable
from schedules.timetables import timetable_of


class MovedSkip(NamedTuple):
    """A coming run that is marked to skip, and where a change puts it: nowhere, if the skip is lost."""

    schedule: Schedule
    due_at: datetime
    by: str
    to: list[datetime]

    @property
    def stays(self) -> bool:
        return self.to == [self.due_at]


def follow(schedule: Schedule, new: Timetable, since: datetime) -> list[MovedSkip]:
    """What becomes of the schedule's coming skips if it has this timetable from `since`. It changes nothing."""
    marked = sorted((datetime.fromisoformat(text), who) for text, who in schedule.skips.items())
    return [
        MovedSkip(schedule, time, who, counterparts(time, timetable_of(schedule.revision), new, since))
        for time, who in marked
        if time >= since
    ]


def marks(skips: Iterable[MovedSkip]) -> dict[str, str]:
    """As a schedule stores them."""
    return {iso(time): skip.by for skip in skips for time in skip.to}


def loss(skips: Iterable[MovedSkip]) -> Loss:
    """It has no keys if every skip finds its run."""
    lost = [
        Lost(
            f"{skip.schedule.pk}@{iso(skip.due_at)}",
            skip.schedule.deployment.name,
            f"{moment(skip.due_at)}, marked by {skip.by}",
        )
        for skip in skips
        if not skip.to
    ]
    heading = f"{counted(len(lost), 'skip')} will be lost, as no run matches {'them' if lost[1:] else 'it'} any more"
    agreement = "Drop these skips" if lost[1:] else "Drop this skip"
    return Loss(lost, heading, agreement, "Undo the skip first, or agree to lose it (in the API, drop_skips).")


def record(skips: Iterable[MovedSkip], by: User | None) -> None:
    for skip in skips:
        if not skip.stays:
            action, after = "schedule.skip" if skip.to else "schedule.unskip", ", ".join(map(iso, skip.to)) or None
            trail.record(by, action, skip.schedule, before={"skipped": iso(skip.due_at)}, after={"skipped": after})


def moment(time: datetime) -> str:
    """A time for a message, in the viewer's zone."""
    return " ".join(clock_and_zone(in_zone(time, timezone.get_current_timezone())))
