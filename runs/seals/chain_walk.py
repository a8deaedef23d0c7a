"""Verify: checks each hash of the audit trail and each sealed row, and then compares the live state with the trail.

It only reads, takes no lock, and works in short steps, so that a page can show its progress.
"""

import time
from collections import defaultdict
from datetime import datetime

from console.audit import chain
from console.audit.models import SEAL, Entry, Head
from console.audit.restores import RESTORE
from console.common import exactjson
from runs.seals import batches, canonical_values
from runs.seals.live import comparing
from runs.seals.live.replay import TrailEvent
from runs.seals.result import MAX_FAULTS, Verification
from runs.seals.row_checks import RowChecker
from runs.seals.sealed_tables import SEALED_TABLES
from schedules.skips import moment

ENTRIES_AT_ONCE = 1000
ROWS_AT_ONCE = 20_000


def verify(verification: Verification, seconds: float = float("inf")) -> Verification:
    """Carries on from where the verification has got to, until it is done or has taken about that long."""
    deadline = time.monotonic() + seconds
    while not verification.is_done:
        _step(verification)
        if time.monotonic() > deadline:
            break
    return verification


def _step(verification: Verification) -> None:
    # Read before the entries: if no entry follows, then these belong to the last one.
    head, bookmarks = Head.objects.first(), {name: batches.bookmark_of(table) for name, table in SEALED_TABLES.items()}
    columns = canonical_values.columns(Entry, ["id", *chain.FIELDS, "hash"])
    following = Entry.objects.filter(id__gt=verification.number).order_by("id").values_list(*columns)
    if entries := list(following[:ENTRIES_AT_ONCE]):
        _check_entries(entries, verification)
    else:
        _check_end(head, verification)
        for name, table in SEALED_TABLES.items():
            RowChecker(table, verification).check_unsealed(bookmarks[name])
        comparing.compare(verification)
    verification.is_done = not entries or len(verification.faults) >= MAX_FAULTS
    verification.faults.sort(key=lambda fault: fault.entry or float("inf"))


def _check_entries(entries: list[tuple[int, str, str, str, str, str, str, str]], verification: Verification) -> None:
    seals: dict[str, list[TrailEvent]] = defaultdict(list)
    rows = 0
    for number, at, actor, address, action, target, changes, its_hash in entries:
        at = f"{at.replace(' ', 'T')}Z"
        if number != verification.number + 1:
            _missing(verification, number - 1)
        elif its_hash != chain.hash_of(verification.hash, number, at, actor, address, action, target, changes):
            verification.fault(number, f"Entry {number} was altered, or the hash of the one before it was.")
        elif action in (SEAL, RESTORE):
            entry = TrailEvent(number, datetime.fromisoformat(at), action, target, exactjson.decode(changes))
            if action == RESTORE:
                _note_restore(entry, verification)
            elif target in SEALED_TABLES:
                seals[target].append(entry)
                rows += entry.after("rows")
        verification.number, verification.hash = number, its_hash
        if its_hash == verification.kept_head:
            verification.kept_head_entry = number
        if rows >= ROWS_AT_ONCE:
            break
    for name, of_table in seals.items():
        RowChecker(SEALED_TABLES[name], verification).check_seals(of_table)


def _note_restore(entry: TrailEvent, verification: Verification) -> None:
    restored, made = moment(entry.at), moment(datetime.fromisoformat(entry.after("made_at")))
    verification.note(
        f"This installation was restored from a backup on {restored} (entry {entry.number}). The backup was made on "
        f"{made}. Whatever happened between those times is in neither the trail nor the history of runs."
    )


def _check_end(head: Head | None, verification: Verification) -> None:
    if head and head.number > verification.number:
        _missing(verification, head.number)
    for number in Entry.objects.filter(id__lte=0).values_list("id", flat=True)[:MAX_FAULTS]:
        verification.fault(number, f"Entry {number} was slipped in before the first.")
    if verification.kept_head and verification.kept_head_entry is None:
        verification.fault(
            None,
            "No entry has the check code that you gave. If it came from this installation, "
            "the trail has since been rewritten or shortened, as restoring an older backup does.",
        )


def _missing(verification: Verification, last: int) -> None:
    first = verification.number + 1
    verification.fault(
        first, f"Entry {first} is missing." if first == last else f"Entries {first} to {last} are missing."
    )
