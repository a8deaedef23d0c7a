"""Checks rows against the seals that speak of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from django.db.models import Q

from console.audit import names, retention_cutoff
from console.db.slices import sliced
from runs.seals import batches, canonical_values
from runs.seals.batches import Content, checksum
from runs.seals.models import Seal
from runs.seals.result import MAX_FAULTS, Fault, Verification
from runs.seals.sealed_tables import RUNS, SealedTable, digest_of

MAX_STRANGERS = 10_000
NO_BOOKMARK = checksum("")


@dataclass(frozen=True)
class Claim:
    """A seal's entry, whose hash has been checked."""

    entry: int
    changes: dict[str, Any]

    def before(self, field: str) -> Any:
        return self.changes[field]["before"]

    def after(self, field: str) -> Any:
        return self.changes.get(field, {}).get("after")


def check(ledger: SealedTable, claims: Sequence[Claim], verification: Verification) -> None:
    """Takes consecutive seals of one ledger, so that many small ones cost no more queries than one large one."""
    stored_seals = dict(Seal.objects.filter(pk__in=[claim.entry for claim in claims]).values_list("pk", "content"))
    contents = {
        claim.entry: msgspec.msgpack.decode(packed, type=Content)
        for claim in claims
        if isinstance(packed := stored_seals.get(claim.entry), bytes) and checksum(packed) == claim.after("digest")
    }
    start, end = claims[0].before("through"), claims[-1].after("through")
    earlier = [pk for content in contents.values() for pk, _, _ in content.sealed if pk <= start]
    digests = {row[0]: digest_of(row) for row in ledger.rows(Q(id__gt=start, id__lte=end))}
    unspoken = set(digests)
    for ids in sliced(earlier, batches.SIZE):
        digests |= {row[0]: digest_of(row) for row in ledger.rows(Q(id__in=ids))}
    # Read after the rows, as pruning may be going on.
    pruned_before = canonical_values.second(retention_cutoff.current()) if ledger is RUNS else ""

    strangers = verification.strangers.setdefault(ledger.name, {})
    for claim in claims:
        _check_entry(ledger, claim, pruned_before, verification)
        if content := contents.get(claim.entry):
            _check_rows(ledger, claim.entry, content, digests, pruned_before, verification)
            spoken = {*(row[0] for row in content.sealed), *content.opened}
            unspoken -= spoken
            for pk in spoken.intersection(strangers):
                del strangers[pk]
        else:
            unspoken = {pk for pk in unspoken if not claim.before("through") < pk <= claim.after("through")}
            if claim.entry in stored_seals or claim.after("ended") >= pruned_before:
                verification.fault(claim.entry, f"The seal of entry {claim.entry} was altered or deleted.")
    for pk in sorted(unspoken)[: MAX_STRANGERS - len(strangers)]:
        strangers[pk] = next(claim.entry for claim in claims if pk <= claim.after("through"))


def check_the_rest(ledger: SealedTable, bookmark: str, verification: Verification) -> None:
    """After the last entry: the rows that no seal ever spoke of, and those that wait for the next."""
    if checksum(bookmark) != verification.bookmarks.get(ledger.name, NO_BOOKMARK):
        verification.fault(
            None, f"The note of which {ledger.name} are sealed was altered, or the newest seals are gone."
        )
        return
    place = batches.place_in(bookmark)
    coming = batches.after(place, ledger)
    for pk, entry in verification.strangers.get(ledger.name, {}).items():
        if not any(first <= pk <= last for first, last, _ in place.holes):
            _slipped_in(ledger, [pk], entry, verification)
    ids = ledger.all().values_list("id", flat=True)
    newest = list(ids.reverse()[:MAX_FAULTS])  # first, so that the sequence has given out the honest ones
    highest = canonical_values.highest_id_given(ledger.model)
    impossible = [*ids.filter(id__lte=0)[:MAX_FAULTS], *(pk for pk in newest if pk > highest)]
    _slipped_in(ledger, [*impossible, *coming.backdated], None, verification)
    _vanished(ledger, coming.vanished, None, verification)
    if ledger is RUNS:
        verification.unsealed_runs = len(place.open) + ledger.all().filter(id__gt=place.through).count()


def _check_entry(ledger: SealedTable, claim: Claim, pruned_before: str, verification: Verification) -> None:
    if claim.before("bookmark") != verification.bookmarks.get(ledger.name, NO_BOOKMARK):
        verification.fault(
            claim.entry, f"The note of which {ledger.name} are sealed was altered before entry {claim.entry}."
        )
    verification.bookmarks[ledger.name] = claim.after("bookmark")
    if claim.after("ended") >= pruned_before:
        _slipped_in(ledger, claim.after("backdated") or [], claim.entry, verification)
        _vanished(ledger, claim.after("vanished") or [], claim.entry, verification)


def _check_rows(
    ledger: SealedTable,
    entry: int,
    content: Content,
    digests: dict[int, bytes],
    pruned_before: str,
    verification: Verification,
) -> None:
    for pk, ended, digest in content.sealed:
        if (found := digests.get(pk)) == digest:
            verification.runs += ledger is RUNS
        elif found:
            _fault(ledger, pk, f"was edited after entry {entry} sealed it", entry, verification)
        elif ended >= pruned_before:
            verification.fault(
                entry, f"{ledger.noun} {pk} was deleted after entry {entry} sealed it, and not by pruning."
            )


def _slipped_in(ledger: SealedTable, ids: Iterable[int], entry: int | None, verification: Verification) -> None:
    for pk in ids:
        _fault(
            ledger, pk, "was slipped in: it was not there when the rows of its time were sealed", entry, verification
        )


def _vanished(ledger: SealedTable, ids: Iterable[int], entry: int | None, verification: Verification) -> None:
    for pk in ids:
        verification.fault(entry, f"{ledger.noun} {pk} was deleted before it could be sealed, and not by pruning.")


def _fault(ledger: SealedTable, pk: int, what: str, entry: int | None, verification: Verification) -> None:
    if len(verification.faults) >= MAX_FAULTS:
        return
    code = ledger.all().filter(pk=pk).values_list(ledger.integration, flat=True).first() if ledger.integration else None
    whose = f" It belongs to “{_name_of(code, entry)}”." if code else ""
    verification.add(
        Fault(entry, f"{ledger.noun} {pk} {what}.{whose}", pk if ledger is RUNS and pk > 0 else None, code)
    )


def _name_of(code: str, entry: int | None) -> str:
    try:
        return names.NameHistory(names.INTEGRATION, [code]).of(code, entry)
    except msgspec.DecodeError:
        return code  # the entry of its deletion was edited too
