"""The hash chain: each event gets the next number, and a hash that covers the entry before it.

One transaction adds to the chain at a time. Changes are recorded while deployments and other rows are locked, so
waiting for the chain there could deadlock. Nobody does: whoever finds it taken commits a `Pending` row with their
change instead, and waits only afterwards, holding nothing.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction
from msgspec import Raw

from console.audit.models import Entry, Event, Head, Pending
from console.common import exactjson
from console.common.times import iso

ORIGIN = "0" * 64  # what comes before the first entry
LOCK = int.from_bytes(b"tw-chain")
FIELDS = ["at", "actor", "address", "action", "target", "changes"]

_batch: ContextVar[list[Pending] | None] = ContextVar("audit_batch", default=None)


def hash_of(
    previous: str, number: int, at: str, actor: str, address: str, action: str, target: str, changes: str
) -> str:
    """Auditors recompute this from exports, so it can never change: see docs/reference/audit.md."""
    line = exactjson.encode([previous, number, at, actor, address, action, target, Raw(changes)])
    return hashlib.sha256(line).hexdigest()


def head() -> Head:
    marked = Head.objects.first() or Head(number=0, hash=ORIGIN)
    beyond = Entry.objects.filter(id__gt=marked.number).values_list("id", "hash").last()
    return Head(number=beyond[0], hash=beyond[1]) if beyond else marked


def add(event: Pending) -> None:
    """Appends the event, or saves it as pending if the chain is locked. It never waits."""
    _add_all([event])


@contextmanager
def batched() -> Iterator[None]:
    """A transaction whose events are added together as it ends, for one that has thousands.

    A part of it that may be rolled back alone must be `batched` too, so that its events go with it.
    """
    events: list[Pending] = []
    with transaction.atomic():
        token = _batch.set(events)
        try:
            yield
        finally:
            _batch.reset(token)
        _add_all(events)


@transaction.atomic(savepoint=False)
def _add_all(events: Sequence[Pending]) -> None:
    if (batch := _batch.get()) is not None:
        batch += events
    elif _advisory_lock("pg_try_advisory_xact_lock"):
        _link_pending()
        _append_all(events)
    else:
        Pending.objects.bulk_create(events)
        transaction.on_commit(link_pending, robust=True)


def link_pending() -> None:
    if Pending.objects.exists():
        with transaction.atomic():
            lock()


def lock() -> None:
    """Waits for the chain, and keeps it until the transaction ends. Call it before taking any other lock."""
    _advisory_lock("pg_advisory_xact_lock")
    _link_pending()


def append(event: Event) -> Entry:
    """The caller holds the chain's lock."""
    return _append_all([event])[0]


def _append_all(events: Sequence[Event]) -> list[Entry]:
    last, entries = head(), []
    for event in events:
        entries.append(entry := _entry(event, last))
        last = Head(id=1, number=entry.id, hash=entry.hash)
    if entries:
        Entry.objects.bulk_create(entries, batch_size=1000)
        last.save()
    return entries


def _entry(event: Event, last: Head) -> Entry:
    # As it will read back, so that an export spells each number as the hash did.
    changes = exactjson.decode(exactjson.encode(event.changes))
    names = (event.actor, event.address, event.action, event.target)
    entry = Entry(id=last.number + 1, **dict(zip(FIELDS, (event.at, *names, changes), strict=True)))
    entry.hash = hash_of(last.hash, entry.id, iso(event.at), *names, exactjson.encode(changes).decode())
    return entry


def _link_pending() -> None:
    for event in Pending.objects.order_by("id"):
        append(event)
        event.delete()


def _advisory_lock(function: str) -> bool:
    if connection.vendor != "postgresql":
        return True  # on SQLite, a transaction is the only writer from its start
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [LOCK])
        return cursor.fetchone()[0] is not False
