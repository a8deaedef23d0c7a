"""The retention cutoff, before which runs may have been deleted. It is kept in the chain, where it is verified."""

from datetime import UTC, datetime

from console.audit import chain, trail
from console.audit.models import Entry
from console.common.times import iso

PRUNE = "history.prune"


def current() -> datetime | None:
    """None until a run has been pruned."""
    entry = Entry.objects.filter(action=PRUNE).order_by("id").last()
    try:
        return datetime.fromisoformat(entry.changes["horizon"]["after"]).astimezone(UTC) if entry else None
    except (LookupError, TypeError, ValueError):
        return None  # it was edited, which verification reports


def move_to(cutoff: datetime) -> None:
    """Call this first in the transaction that deletes runs, with a whole second."""
    chain.lock()
    if not (before := current()) or cutoff > before:
        was, now = {"horizon": before and iso(before)}, {"horizon": iso(cutoff)}
        chain.append(trail.event(trail.SYSTEM, PRUNE, "runs", before=was, after=now))
