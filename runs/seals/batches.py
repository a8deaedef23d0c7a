"""Finds the rows that are ready to be sealed, with no mark on the rows themselves.

Ids only rise, so it is enough to remember the highest that was seen, the rows below it that could still change, and
the holes below it, where a transaction may yet commit. None of those holds up the rest.
"""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime

import msgspec
from django.db.models import Q
from django.utils import timezone

from console.audit import retention_cutoff, rewinds
from console.db.periods import LEEWAY
from console.db.slices import sliced
from runs.seals import canonical_values
from runs.seals.models import Bookmark, Seal
from runs.seals.sealed_tables import Row, SealedTable

SIZE = 1000
MAX_HOLES = 200


class Position(msgspec.Struct):
    """How far sealing has got, as a Bookmark stores it. Times are as stored, so that they compare as text."""

    through: int = 0  # the highest id seen
    open: dict[int, str] = {}  # the rows that may still change, and when each was made
    holes: list[tuple[int, int, str]] = []  # gaps in the ids: first, last, when noticed
    nothing_before: str = ""  # a row that turns up with an earlier date was not made by Tickwell


class SealContent(msgspec.Struct, array_like=True):
    """The rows that a Seal lists."""

    sealed: list[tuple[int, str, bytes]] = []  # id, when it ended, digest
    opened: list[int] = []  # seen for the first time, and left for a later seal


@dataclass
class SealBatch:
    position: Position
    content: SealContent = field(default_factory=SealContent)
    backdated: list[int] = field(default_factory=list)
    vanished: list[int] = field(default_factory=list)
    is_full: bool = False


def bookmark_of(table: SealedTable) -> str:
    return Bookmark.objects.filter(ledger=table.name).values_list("place", flat=True).first() or ""


def position_in(bookmark: str) -> Position:
    return msgspec.json.decode(bookmark, type=Position) if bookmark else Position()


def checksum(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def next_batch(old: Position, table: SealedTable) -> SealBatch:
    """This only reads."""
    now = timezone.now()
    long_ago = canonical_values.second(now - LEEWAY)
    batch = SealBatch(Position(old.through, dict(old.open), nothing_before=old.nothing_before))
    _revisit_open(batch, table)

    in_holes = Q(*(Q(id__range=hole[:2]) for hole in old.holes), _connector=Q.OR)
    late = list(table.rows(in_holes, table.may_change())) if old.holes else []
    beyond = Q(id__gt=old.through, id__lte=canonical_values.highest_id_given(table.model))
    new = list(table.rows(beyond, table.may_change())[:SIZE])
    earliest = min(old.nothing_before, long_ago)  # the clock may have been put back
    if any(str(row[1]) < earliest for row in new) and (rewound := _rewound_since_last_seal(table)):
        earliest = batch.position.nothing_before = min(earliest, canonical_values.second(rewound - LEEWAY))
    for *row, may_change in [*late, *new]:
        if str(row[1]) < earliest:
            batch.backdated.append(row[0])
        if may_change:
            batch.position.open[row[0]] = str(row[1])
            batch.content.opened.append(row[0])
        else:
            _seal(batch, table, row)

    holes = [hole for hole in old.holes if hole[2] > long_ago]
    if new:
        batch.position.through = new[-1][0]
        holes.append((old.through + 1, new[-1][0], canonical_values.second(now)))
    batch.position.holes = _without(holes, [row[0] for row in [*late, *new]])[-MAX_HOLES:]
    if len(new) == SIZE:
        batch.is_full = True
    else:
        batch.position.nothing_before = long_ago
    return batch


def _rewound_since_last_seal(table: SealedTable) -> datetime | None:
    """If so, that seal was made by a clock that was ahead, and genuine rows since then have earlier dates."""
    last_seal = Seal.objects.filter(ledger=table.name).order_by("entry").values_list("entry", flat=True).last()
    return rewinds.earliest_after(last_seal or 0)


def _revisit_open(batch: SealBatch, table: SealedTable) -> None:
    spared = table.surely_open() if len(batch.position.open) > SIZE else set()
    for chunk in sliced(sorted(batch.position.open.keys() - spared), SIZE):
        present = dict(table.all().filter(id__in=chunk).values_list("id", table.may_change()))
        for row in table.rows(Q(id__in=[pk for pk, may_change in present.items() if not may_change])):
            del batch.position.open[row[0]]
            _seal(batch, table, row)
        if gone := {pk: batch.position.open.pop(pk) for pk in chunk if pk not in present}:
            pruned_before = canonical_values.second(retention_cutoff.current())
            batch.vanished += [pk for pk, made in gone.items() if made >= pruned_before]


def _seal(batch: SealBatch, table: SealedTable, row: Row) -> None:
    batch.content.sealed.append((row[0], table.ended(row), table.digest_of(row)))


def _without(holes: list[tuple[int, int, str]], ids: list[int]) -> list[tuple[int, int, str]]:
    left = []
    for first, last, noticed in holes:
        for pk in [*(pk for pk in ids if first <= pk <= last), last + 1]:
            if pk > first:
                left.append((first, pk - 1, noticed))
            first = pk + 1
    return left
