"""Who had which role on a given date, worked out from the trail alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo

from console.audit.models import Entry

USER_ACTIONS = ["user.add", "user.change", "user.delete"]

FIRST_DAY, LAST_DAY = date(1970, 1, 2), date(9998, 12, 31)  # those that can be asked about in every zone


@dataclass
class Tenure:
    """One user's unbroken time in one role, as it stood at the end of the day."""

    username: str
    role: str
    since: datetime
    granted_by: str
    until: datetime | None = None
    ended_by: str | None = None
    locked: bool = False


def on(day: date, zone: tzinfo) -> list[Tenure]:
    """Every role that was held at any moment of that day, however briefly."""
    start, end = (datetime.combine(day, moment, zone) for moment in (time.min, time.max))
    found = [tenure for tenure in _through(end) if not tenure.until or tenure.until >= start]
    return sorted(found, key=lambda tenure: (tenure.username.casefold(), tenure.role, tenure.since))


def _through(end: datetime) -> Iterator[Tenure]:
    held: dict[str, dict[str, Tenure]] = {}  # by user, then role
    locked: dict[str, bool] = {}
    for entry in Entry.objects.filter(action__in=USER_ACTIONS, at__lte=end).order_by("id"):
        name, after = entry.target, {field: change["after"] for field, change in entry.changes.items()}
        tenures = held.setdefault(name, {})
        roles = set(after.get("roles", tenures) or [])
        for role in tenures.keys() - roles:
            ended = tenures.pop(role)
            ended.until, ended.ended_by = entry.at, entry.actor
            yield ended
        tenures |= {role: Tenure(name, role, entry.at, entry.actor) for role in roles - tenures.keys()}
        locked[name] = bool(after.get("locked", locked.get(name)))
        for tenure in tenures.values():
            tenure.locked = locked[name]
    for tenures in held.values():
        yield from tenures.values()
