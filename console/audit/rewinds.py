"""The times that schedules were brought back to now. What was recorded before each may be dated too late."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Model, Q

from console.audit.models import Entry
from console.db import periods
from console.db.periods import LEEWAY

REWIND = "clock.rewind"


class Rewind(NamedTuple):
    at: datetime
    wrong_time: datetime  # the latest that had been recorded


def overlapping(since: datetime, until: datetime) -> list[Rewind]:
    """Those whose wrong clock had passed through a part of this period."""
    entries = Entry.objects.filter(action=REWIND).order_by("id")
    found = [Rewind(entry.at, datetime.fromisoformat(entry.changes["time"]["before"])) for entry in entries]
    return [rewind for rewind in found if rewind.at - LEEWAY <= until and since <= rewind.wrong_time + LEEWAY]


def earliest_after(entry: int) -> datetime | None:
    return min(Entry.objects.filter(action=REWIND, id__gt=entry).values_list("at", flat=True), default=None)


def within(model: type[Model], field: str, since: datetime | None, until: datetime | None) -> Q:
    """The rows of a period, which are found by their ids unless a wrong clock has dated some out of order."""
    in_order = not any(overlapping(time, time) for time in (since, until) if time)
    return periods.within(model, field, since, until, in_order=in_order)
