"""Seals finished rows into the chain. Any number of schedulers may do so at once.

A batch is read and digested outside any transaction, so the write that follows is a few small rows.
"""

from collections.abc import Iterator

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from console.audit import chain, retention_cutoff, trail
from console.audit.models import SEAL
from runs.models import Run
from runs.seals import batches, canonical_values
from runs.seals.batches import SealBatch, checksum
from runs.seals.models import Bookmark, Seal
from runs.seals.sealed_tables import RUNS, SEALED_TABLES, SealedTable

MAX_NAMED = 20
DROPPED_AT_ONCE = 50


def seal() -> Iterator[None]:
    """Seals all that is ready, and yields between batches while there is a backlog."""
    chain.link_pending()  # in case a process died just after committing one
    for table in reversed(SEALED_TABLES.values()):
        while _seal_one(table):
            yield


def drop_spent_seals() -> Iterator[None]:
    """Deletes the digests of runs that are all gone, and yields after each batch. The entries stay."""
    if pruned_before := retention_cutoff.current():
        left = Run.objects.filter(id__gte=OuterRef("first"), id__lte=OuterRef("last"))
        spent = Seal.objects.filter(~Exists(left), ledger=RUNS.name, ended__lt=canonical_values.second(pruned_before))
        while entries := list(spent.values_list("pk", flat=True)[:DROPPED_AT_ONCE]):
            Seal.objects.filter(pk__in=entries).delete()
            yield


def _seal_one(table: SealedTable) -> bool:
    """Returns whether more is waiting."""
    bookmark = batches.bookmark_of(table)
    position = batches.position_in(bookmark)
    batch = batches.next_batch(position, table)
    if not (batch.content.sealed or batch.backdated or batch.vanished or batch.is_full):
        return False
    with transaction.atomic():
        chain.lock()
        if batches.bookmark_of(table) != bookmark:
            return False  # another scheduler has just sealed it
        _write(table, batch, bookmark, position.through)
    return batch.is_full


def _write(table: SealedTable, batch: SealBatch, old_bookmark: str, was_through: int) -> None:
    bookmark, content = msgspec.json.encode(batch.position).decode(), msgspec.msgpack.encode(batch.content)
    sealed, now = batch.content.sealed, timezone.now()
    event = trail.event(
        trail.SYSTEM,
        SEAL,
        table.name,
        after={
            "rows": len(sealed),
            "ended": max((ended for _, ended, _ in sealed), default=canonical_values.second(now)),
            "digest": checksum(content),
            "backdated": batch.backdated[:MAX_NAMED] or None,
            "vanished": batch.vanished[:MAX_NAMED] or None,
        },
    )
    event.changes["through"] = {"before": was_through, "after": batch.position.through}
    event.changes["bookmark"] = {"before": checksum(old_bookmark), "after": checksum(bookmark)}
    entry = chain.append(event)
    ids = [*(row[0] for row in sealed), *batch.content.opened] or [0]
    ended = event.changes["ended"]["after"]
    Seal.objects.create(entry=entry.id, ledger=table.name, ended=ended, first=min(ids), last=max(ids), content=content)
    Bookmark(ledger=table.name, place=bookmark).save()
