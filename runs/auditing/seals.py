"""Checks rows against the seals that speak of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from django.db.models import Q

from console.slices import sliced
from runs.auditing import batches, horizon, stored
from runs.auditing.batches import Content, checksum
from runs.auditing.findings import MOST_FAULTS, Findings
from runs.auditing.ledgers import RUNS, Ledger, digest_of
from runs.auditing.models import Seal

MOST_STRANGERS = 10_000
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


def check(ledger: Ledger, claims: Sequence[Claim], findings: Findings) -> None:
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
    pruned_before = horizon.as_stored(horizon.current()) if ledger is RUNS else ""

    strangers = findings.strangers.setdefault(ledger.name, {})
    for claim in claims:
        _check_entry(ledger, claim, pruned_before, findings)
        if content := contents.get(claim.entry):
            _check_rows(ledger, claim.entry, content, digests, pruned_before, findings)
            spoken = {*(row[0] for row in content.sealed), *content.opened}
            unspoken -= spoken
            for pk in spoken.intersection(strangers):
                del strangers[pk]
        else:
            unspoken = {pk for pk in unspoken if not claim.before("through") < pk <= claim.after("through")}
            if claim.entry in stored_seals or claim.after("ended") >= pruned_before:
                findings.fault(claim.entry, f"The seal of entry {claim.entry} was altered or deleted.")
    for pk in sorted(unspoken)[: MOST_STRANGERS - len(strangers)]:
        strangers[pk] = next(claim.entry for claim in claims if pk <= claim.after("through"))


def check_the_rest(ledger: Ledger, bookmark: str, findings: Findings) -> None:
    """After the last entry: the rows that no seal ever spoke of, and those that wait for the next."""
    if checksum(bookmark) != findings.bookmarks.get(ledger.name, NO_BOOKMARK):
        findings.fault(None, f"The bookmark of sealed {ledger.name} was altered, or the newest seals are missing.")
        return
    place = batches.place_in(bookmark)
    coming = batches.after(place, ledger)
    for pk, entry in findings.strangers.get(ledger.name, {}).items():
        if not any(first <= pk <= last for first, last, _ in place.holes):
            _slipped_in(ledger, [pk], entry, findings)
    ids = ledger.all().values_list("id", flat=True)
    newest = list(ids.reverse()[:MOST_FAULTS])  # first, so that the sequence has given out the honest ones
    highest = stored.highest_id_given(ledger.model)
    impossible = [*ids.filter(id__lte=0)[:MOST_FAULTS], *(pk for pk in newest if pk > highest)]
    _slipped_in(ledger, [*impossible, *coming.backdated], None, findings)
    _vanished(ledger, coming.vanished, None, findings)
    if ledger is RUNS:
        findings.unsealed_runs = len(place.open) + ledger.all().filter(id__gt=place.through).count()


def _check_entry(ledger: Ledger, claim: Claim, pruned_before: str, findings: Findings) -> None:
    if claim.before("bookmark") != findings.bookmarks.get(ledger.name, NO_BOOKMARK):
        findings.fault(claim.entry, f"The bookmark of sealed {ledger.name} was altered before entry {claim.entry}.")
    findings.bookmarks[ledger.name] = claim.after("bookmark")
    if claim.after("ended") >= pruned_before:
        _slipped_in(ledger, claim.after("backdated") or [], claim.entry, findings)
        _vanished(ledger, claim.after("vanished") or [], claim.entry, findings)


def _check_rows(
    ledger: Ledger, entry: int, content: Content, digests: dict[int, bytes], pruned_before: str, findings: Findings
) -> None:
    for pk, ended, digest in content.sealed:
        if (found := digests.get(pk)) == digest:
            findings.runs += ledger is RUNS
        elif found:
            _fault(ledger, pk, f"was edited after entry {entry} sealed it", entry, findings)
        elif ended >= pruned_before:
            findings.fault(entry, f"{ledger.noun} {pk} was deleted after entry {entry} sealed it, and not by pruning.")


def _slipped_in(ledger: Ledger, ids: Iterable[int], entry: int | None, findings: Findings) -> None:
    for pk in ids:
        _fault(ledger, pk, "was slipped in: it was not there when the rows of its time were sealed", entry, findings)


def _vanished(ledger: Ledger, ids: Iterable[int], entry: int | None, findings: Findings) -> None:
    for pk in ids:
        findings.fault(entry, f"{ledger.noun} {pk} was deleted before it could be sealed, and not by pruning.")


def _fault(ledger: Ledger, pk: int, what: str, entry: int | None, findings: Findings) -> None:
    findings.fault(entry, f"{ledger.noun} {pk} {what}.", pk if ledger is RUNS and pk > 0 else None)
