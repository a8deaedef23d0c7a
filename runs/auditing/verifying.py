"""Walks the chain from its first entry, in short steps and flat memory. It only reads, and holds nothing up."""

import time
from collections import defaultdict

from console import exactjson
from console.audit import chain
from console.audit.models import SEAL, Entry, Head
from runs.auditing import batches, seals, stored
from runs.auditing.findings import MOST_FAULTS, Findings
from runs.auditing.ledgers import LEDGERS
from runs.auditing.seals import Claim

ENTRIES_AT_ONCE = 1000
ROWS_AT_ONCE = 20_000


def verify(findings: Findings, seconds: float = float("inf")) -> Findings:
    """Carries on from where the findings have got to, until it is done or has taken about that long."""
    deadline = time.monotonic() + seconds
    while not findings.is_done:
        _step(findings)
        if time.monotonic() > deadline:
            break
    return findings


def _step(findings: Findings) -> None:
    # Read before the entries: if no entry follows, then these belong to the last one.
    marked, bookmarks = Head.objects.first(), {name: batches.bookmark_of(ledger) for name, ledger in LEDGERS.items()}
    columns = stored.columns(Entry, ["id", *chain.FIELDS, "hash"])
    following = Entry.objects.filter(id__gt=findings.number).order_by("id").values_list(*columns)
    if entries := list(following[:ENTRIES_AT_ONCE]):
        _check_entries(entries, findings)
    else:
        _check_end(marked, findings)
        for name, ledger in LEDGERS.items():
            seals.check_the_rest(ledger, bookmarks[name], findings)
    findings.is_done = not entries or len(findings.faults) >= MOST_FAULTS
    findings.faults.sort(key=lambda fault: fault.entry or float("inf"))


def _check_entries(entries: list[tuple[int, str, str, str, str, str, str, str]], findings: Findings) -> None:
    claims: dict[str, list[Claim]] = defaultdict(list)
    rows = 0
    for number, at, actor, address, action, target, changes, its_hash in entries:
        at = f"{at.replace(' ', 'T')}Z"
        if number != findings.number + 1:
            _missing(findings, number - 1)
        elif its_hash != chain.hash_of(findings.hash, number, at, actor, address, action, target, changes):
            findings.fault(number, f"Entry {number} was altered, or the hash of the one before it was.")
        elif action == SEAL and target in LEDGERS:
            claims[target].append(claim := Claim(number, exactjson.decode(changes)))
            rows += claim.after("rows")
        findings.number, findings.hash = number, its_hash
        if its_hash == findings.kept_head:
            findings.kept_head_entry = number
        if rows >= ROWS_AT_ONCE:
            break
    for name, some in claims.items():
        seals.check(LEDGERS[name], some, findings)


def _check_end(marked: Head | None, findings: Findings) -> None:
    if marked and marked.number > findings.number:
        _missing(findings, marked.number)
    for number in Entry.objects.filter(id__lte=0).values_list("id", flat=True)[:MOST_FAULTS]:
        findings.fault(number, f"Entry {number} was slipped in before the first.")
    if findings.kept_head and findings.kept_head_entry is None:
        findings.fault(
            None,
            "No entry has the head hash that you gave. If it came from this installation, "
            "the trail has since been rewritten or shortened.",
        )


def _missing(findings: Findings, last: int) -> None:
    first = findings.number + 1
    findings.fault(first, f"Entry {first} is missing." if first == last else f"Entries {first} to {last} are missing.")
