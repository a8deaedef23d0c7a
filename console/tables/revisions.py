"""Stores a change as a revision. Each has a digest of itself and the one before, by which Verify checks the rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from django.db.models import Max

from console.common import exactjson
from console.common.errors import Invalid
from console.db import bulk
from console.db.slices import sliced
from console.flows.tables.layout import Layout
from console.tables.changes import AT_ONCE, NewVersion
from console.tables.documents import MAX_ROWS
from console.tables.models import Row, Table, TableRevision

TOO_MANY = f"A table can hold at most {MAX_ROWS:,} rows. Keep more in a database, and read them with a query."
VERBS = ("added", "changed", "moved", "deleted")
_ADDED = ("previous", "position", "key", "content", "words", "until")

Version = tuple[int | None, int, str, str]  # the id of the one before, the position, the key and the content


class Prepared(NamedTuple):
    """The next revision, with nothing left to do but store it."""

    revision: TableRevision
    ended: list[int]  # the ids of the versions that it replaces
    added: list[tuple[Any, ...]]  # the `_ADDED` fields of the versions that it brings


def prepare(table: Table, layout: Layout, changes: Sequence[NewVersion], *, by: str, note: str = "") -> Prepared | None:
    """None if nothing would change."""
    last = table.revision if table.pk else None
    if last and last.layout == layout and not changes:
        return None
    counts = Counter(change.verb for change in changes)
    revision = TableRevision(code=table.code, by=by, note=note[:300], definition=msgspec.to_builtins(layout))
    revision.counts = {verb: counts[verb] for verb in VERBS if counts[verb]}
    revision.row_count = (last.row_count if last else 0) + counts["added"] - counts["deleted"]
    if revision.row_count > MAX_ROWS:
        raise Invalid(TOO_MANY)
    if not last:
        earlier = TableRevision.objects.filter(code=table.code).aggregate(last=Max("number"))["last"]
        table.first_number = (earlier or 0) + 1
    number = revision.number = last.number + 1 if last else table.first_number
    versions = [(each.previous and each.previous.id, each.position, each.key, each.content) for each in changes]
    ended = [change.previous.id for change in changes if change.previous]
    revision.digest = _digest(table, last.digest if last else "", revision, versions, ended)
    added = [
        (*version, change.words, None if change.content else number)
        for version, change in zip(versions, changes, strict=True)
    ]
    return Prepared(revision, ended, added)


def write(table: Table, prepared: Prepared | None) -> None:
    """Saves the table, which is locked or new, and is as it was when the revision was prepared."""
    if not prepared:
        table.save()
        return
    revision, ended, added = prepared
    revision.save()
    table.revision = revision
    table.save()
    for ids in sliced(ended, AT_ONCE):
        Row.objects.filter(pk__in=ids).update(until=revision.number)
    bulk.insert_values(Row, _ADDED, added, table=table.pk, since=revision.number)


def digest_of(table: Table) -> str:
    """Worked out afresh from all that is stored. It is empty if a row belongs to no revision."""
    rows = Row.objects.filter(table=table.pk)
    ended = defaultdict(list)
    for id, since, until, content in rows.exclude(until=None).values_list("id", "since", "until", "content").iterator():
        if content or until != since:
            ended[until].append(id)
    columns = "since", "previous", "position", "key", "content"
    added = groupby(rows.order_by("since", "id").values_list(*columns).iterator(), itemgetter(0))
    digest, (number, versions) = "", next(added, (None, iter(())))
    for revision in table.revisions.order_by("number"):
        own = []
        if number == revision.number:
            own = [row[1:] for row in versions]
            number, versions = next(added, (None, iter(())))
        digest = _digest(table, digest, revision, own, ended.pop(revision.number, ()))
    return digest if number is None and not ended and not rows.filter(content="", until=None).exists() else ""


def _digest(table: Table, before: str, revision: TableRevision, added: Sequence[Version], ended: Iterable[int]) -> str:
    """A stored format: the trail holds these."""
    about: list[Any] = [revision.number, revision.at.astimezone(UTC).isoformat(), revision.by, revision.note]
    content = [before, about, revision.definition, revision.row_count, revision.counts, added, sorted(ended)]
    return blake2b(exactjson.encode(content), key=table.salt.encode(), digest_size=16).hexdigest()
