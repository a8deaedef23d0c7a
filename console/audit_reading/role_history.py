"""Who had which role on a given date, worked out from the trail alone."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, tzinfo
from typing import Any

from django.utils import timezone

from console.audit.models import Entry
from console.common.errors import Invalid

USER_ACTIONS = ["user.add", "user.change", "user.delete", "user.invite"]

FIRST_DAY = date(1970, 1, 2)  # the first that can be asked about in every zone


@dataclass
class RoleAssignment:
    """An unbroken period in which a user had a role, with the user's details at its end or the day's end."""

    username: str
    role: str
    since: datetime
    granted_by: str
    until: datetime | None = None
    ended_by: str | None = None
    locked: bool = False
    name: str = ""
    service: bool = False
    invitation_unused: bool = False
    # A deleted user's name can be given to someone else, so these go by the whole trail, and not only up to the day.
    holder: int = 1  # 2 for the second user to have this user name
    holders: int = 1
    user_added_at: datetime | None = None
    user_deleted_at: datetime | None = None


@dataclass
class _Account:
    """One user, from being added to being deleted."""

    added_at: datetime
    deleted_at: datetime | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # by the name of RoleAssignment's field
    assignments: list[RoleAssignment] = field(default_factory=list)

    def apply(self, entry: Entry) -> None:
        after = {name: change["after"] for name, change in entry.changes.items()}
        held = {each.role: each for each in self.assignments if not each.until}
        roles = set(after.get("roles", held) or [])
        for role in held.keys() - roles:
            held[role].until, held[role].ended_by = entry.at, entry.actor
        self.assignments += [RoleAssignment(entry.target, role, entry.at, entry.actor) for role in roles - held.keys()]
        self.facts |= {name: after[name] for name in ("locked", "name", "service") if after.get(name) is not None}
        if entry.action == "user.invite" or "password" in after:
            self.facts["invitation_unused"] = entry.action == "user.invite"
        for each in self.assignments:
            if not each.until:
                vars(each).update(self.facts)


def require_known(day: date, zone: tzinfo) -> None:
    today = timezone.localdate(timezone=zone)
    if not FIRST_DAY <= day <= today:
        raise Invalid.at("on", f"Choose a day from {FIRST_DAY} to today, {today}. The trail tells only of the past.")


def on(day: date, zone: tzinfo) -> list[RoleAssignment]:
    """Every role that was held at any moment of that day, however briefly."""
    require_known(day, zone)
    start, end = (datetime.combine(day, moment, zone) for moment in (time.min, time.max))
    found = []
    for accounts in _accounts(end).values():
        for holder, account in enumerate(accounts, start=1):
            for each in account.assignments:
                each.holder, each.holders = holder, len(accounts)
                each.user_added_at, each.user_deleted_at = account.added_at, account.deleted_at
            found += [each for each in account.assignments if not each.until or each.until >= start]
    return sorted(found, key=lambda each: (each.username.casefold(), each.holder, each.role, each.since))


def _accounts(end: datetime) -> dict[str, list[_Account]]:
    """Everyone who ever had each user name, with their roles up to `end`."""
    by_name: dict[str, list[_Account]] = defaultdict(list)
    for entry in Entry.objects.filter(action__in=USER_ACTIONS).order_by("id"):
        accounts = by_name[entry.target.lower()]
        if not accounts or accounts[-1].deleted_at:
            accounts.append(_Account(entry.at))
        if entry.action == "user.delete":
            accounts[-1].deleted_at = entry.at
        if entry.at <= end:
            accounts[-1].apply(entry)
    return by_name
