"""The pruning horizon, as the chain has it. Only a run that was sealed as ending before it may be absent."""

from collections.abc import Iterator
from datetime import UTC, datetime

from django.db.models import Exists, OuterRef

from console.audit import chain, trail
from console.audit.models import Entry
from console.times import iso
from runs.auditing.ledgers import RUNS
from runs.auditing.models import Seal
from runs.models import Run

PRUNE = "history.prune"
BATCH = 50


def current() -> datetime | None:
    entry = Entry.objects.filter(action=PRUNE).order_by("id").last()
    try:
        return datetime.fromisoformat(entry.changes["horizon"]["after"]).astimezone(UTC) if entry else None
    except (LookupError, TypeError, ValueError):
        return None  # it was edited, which verification reports


def as_stored(time: datetime | None) -> str:
    """For comparing with the times in seals. With no time, nothing is before it."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if time else ""


def move_to(horizon: datetime) -> None:
    """Call this first in the transaction that deletes runs, with a whole second."""
    chain.lock()
    if not (before := current()) or horizon > before:
        was, now = {"horizon": before and iso(before)}, {"horizon": iso(horizon)}
        chain.append(trail.event(trail.SYSTEM, PRUNE, RUNS.name, before=was, after=now))


def drop_spent_seals() -> Iterator[None]:
    """Deletes the digests of runs that are all gone, and yields after each batch. The entries stay."""
    if horizon := current():
        left = Run.objects.filter(id__gte=OuterRef("first"), id__lte=OuterRef("last"))
        spent = Seal.objects.filter(~Exists(left), ledger=RUNS.name, ended__lt=as_stored(horizon))
        while entries := list(spent.values_list("pk", flat=True)[:BATCH]):
            Seal.objects.filter(pk__in=entries).delete()
            yield
