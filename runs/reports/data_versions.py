"""Due times depend on the holiday and time zone data that is installed, so the trail notes when that changes."""

from datetime import datetime
from functools import cache
from importlib.metadata import version

from django.db import transaction
from django.utils import timezone

from console.audit import chain, trail
from console.audit.models import Entry

ACTION = "installation.data"
PACKAGES = {"holidays": "holiday", "tzdata": "time zone"}


@cache
def installed() -> dict[str, str]:
    return {name: version(name) for name in PACKAGES}


@transaction.atomic
def record() -> None:
    chain.lock()
    if (known := _recorded()) != installed():
        chain.append(trail.event(trail.SYSTEM, ACTION, "holiday and time zone data", before=known, after=installed()))


def changes_since(time: datetime) -> list[str]:
    """Any later change counts, even after the period: the report works with the data that is installed now."""
    changes = [
        (name, change["before"], change["after"], f"on {timezone.localdate(entry.at):%Y-%m-%d}")
        for entry in Entry.objects.filter(action=ACTION, at__gte=time).order_by("id")
        for name, change in entry.changes.items()
        if change["before"]
    ]
    now = installed()
    changes += [(name, old, now[name], "on this web server") for name, old in _recorded().items() if old != now[name]]
    return [
        f"The {PACKAGES[name]} data changed from version {old} to {new} {when}. Due times are worked out with "
        f"version {now[name]}, so some may differ from those that the scheduler followed."
        for name, old, new, when in changes
    ]


def last_changed_at() -> datetime | None:
    """Now, if no scheduler has noted the data that is installed here yet."""
    if any(old != installed()[name] for name, old in _recorded().items()):
        return timezone.now()
    noted = Entry.objects.filter(action=ACTION).order_by("-id")
    return next((entry.at for entry in noted if any(change["before"] for change in entry.changes.values())), None)


def _recorded() -> dict[str, str]:
    entries = Entry.objects.filter(action=ACTION).order_by("id")
    return {name: change["after"] for entry in entries for name, change in entry.changes.items()}
