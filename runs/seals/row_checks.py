"""Finds the rows that were edited, deleted or inserted outside Tickwell, by comparing them with their seals."""

from collections.abc import Iterable, Sequence

import msgspec
from django.db.models import Q

from console.audit import retention_cutoff
from console.audit_reading import names
from console.db.slices import sliced
from runs.seals import batches, canonical_values
from runs.seals.batches import SealContent, checksum
from runs.seals.live.replay import TrailEvent
from runs.seals.models import Seal
from runs.seals.result import MAX_FAULTS, Fault, Verification
from runs.seals.sealed_tables import RUNS, SealedTable

MAX_UNLISTED = 10_000
NO_BOOKMARK = checksum("")
SLIPPED_IN = "was slipped in: it was not there when the rows of its time were sealed"


class RowChecker:
    """Checks one table, and adds the faults that it finds to the verification."""

    def __init__(self, table: SealedTable, verification: Verification) -> None:
        self.table, self.verification = table, verification
        self.unlisted = verification.unlisted.setdefault(table.name, {})

    def check_seals(self, entries: Sequence[TrailEvent]) -> None:
        """Takes the entries of consecutive seals, so that many small ones cost no more queries than one large one."""
        stored = dict(Seal.objects.filter(pk__in=[each.number or 0 for each in entries]).values_list("pk", "content"))
        contents = {
            entry.number: msgspec.msgpack.decode(packed, type=SealContent)
            for entry in entries
            if isinstance(packed := stored.get(entry.number or 0), bytes) and checksum(packed) == entry.after("digest")
        }
        start, end = entries[0].before("through"), entries[-1].after("through")
        earlier = [pk for content in contents.values() for pk, _, _ in content.sealed if pk <= start]
        digests = {row[0]: self.table.digest_of(row) for row in self.table.rows(Q(id__gt=start, id__lte=end))}
        unlisted = set(digests)
        for ids in sliced(earlier, batches.SIZE):
            digests |= {row[0]: self.table.digest_of(row) for row in self.table.rows(Q(id__in=ids))}
        # Read after the rows, as pruning may be going on.
        pruned_before = canonical_values.second(retention_cutoff.current()) if self.table is RUNS else ""

        for entry in entries:
            self._check_entry(entry, pruned_before)
            if content := contents.get(entry.number):
                self._check_digests(entry.number, content, digests, pruned_before)
                listed = {*(row[0] for row in content.sealed), *content.opened}
                unlisted -= listed
                for pk in listed.intersection(self.unlisted):
                    del self.unlisted[pk]
            else:
                unlisted = {pk for pk in unlisted if not entry.before("through") < pk <= entry.after("through")}
                if entry.number in stored or entry.after("ended") >= pruned_before:
                    self.verification.fault(entry.number, f"The seal of entry {entry.number} was altered or deleted.")
        for pk in sorted(unlisted)[: MAX_UNLISTED - len(self.unlisted)]:
            self.unlisted[pk] = next(entry.number for entry in entries if pk <= entry.after("through"))

    def check_unsealed(self, bookmark: str) -> None:
        """After the last entry: the rows that no seal lists, and those that wait for the next one."""
        table, verification = self.table, self.verification
        if checksum(bookmark) != verification.bookmarks.get(table.name, NO_BOOKMARK):
            detail = f"The note of which {table.name} are sealed was altered, or the newest seals are gone."
            verification.fault(None, detail)
            return
        position = batches.position_in(bookmark)
        coming = batches.next_batch(position, table)
        for pk, entry in self.unlisted.items():
            if not any(first <= pk <= last for first, last, _ in position.holes):
                self._report([pk], SLIPPED_IN, entry)
        ids = table.all().values_list("id", flat=True)
        newest = list(ids.reverse()[:MAX_FAULTS])  # first, so that the sequence has given out the genuine ones
        highest = canonical_values.highest_id_given(table.model)
        impossible = [*ids.filter(id__lte=0)[:MAX_FAULTS], *(pk for pk in newest if pk > highest)]
        self._report([*impossible, *coming.backdated], SLIPPED_IN, None)
        self._report_deleted(coming.vanished, None)
        if table is RUNS:
            verification.unsealed_runs = len(position.open) + table.all().filter(id__gt=position.through).count()

    def _check_entry(self, entry: TrailEvent, pruned_before: str) -> None:
        name, number, bookmarks = self.table.name, entry.number, self.verification.bookmarks
        if entry.before("bookmark") != bookmarks.get(name, NO_BOOKMARK):
            self.verification.fault(number, f"The note of which {name} are sealed was altered before entry {number}.")
        bookmarks[name] = entry.after("bookmark")
        if entry.after("ended") >= pruned_before:
            self._report(entry.after("backdated") or [], SLIPPED_IN, number)
            self._report_deleted(entry.after("vanished") or [], number)

    def _check_digests(self, entry: int | None, content: SealContent, digests: dict[int, bytes], pruned: str) -> None:
        for pk, ended, digest in content.sealed:
            if (found := digests.get(pk)) == digest:
                self.verification.runs += self.table is RUNS
            elif found:
                self._report([pk], f"was edited after entry {entry} sealed it", entry)
            elif ended >= pruned:
                self._report_deleted([pk], entry, f"after entry {entry} sealed it")

    def _report_deleted(self, ids: Iterable[int], entry: int | None, when: str = "before it could be sealed") -> None:
        for pk in ids:
            self.verification.fault(entry, f"{self.table.noun} {pk} was deleted {when}, and not by pruning.")

    def _report(self, ids: Iterable[int], what: str, entry: int | None) -> None:
        """For rows that are still there, whose integration can be named."""
        table, path = self.table, self.table.integration
        for pk in ids:
            if len(self.verification.faults) >= MAX_FAULTS:
                return
            code = table.all().filter(pk=pk).values_list(path, flat=True).first() if path else None
            whose = f" It belongs to “{_name_of(code, entry)}”." if code else ""
            run = pk if table is RUNS and pk > 0 else None
            self.verification.add(Fault(entry, f"{table.noun} {pk} {what}.{whose}", run, code))


def _name_of(code: str, entry: int | None) -> str:
    try:
        return names.NameHistory(names.INTEGRATION, [code]).of(code, entry)
    except msgspec.DecodeError:
        return code  # the entry of its deletion was edited too
