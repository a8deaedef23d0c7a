"""Matches the records of one run with the items that were there before it, so that each record has only one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count

from console.flows.errors import Fate, StepError
from console.flows.failed_records.items import MAX_OPEN, FailedRecords, ItemFindings, KnownItem, Rejection
from console.flows.failed_records.routes import Route
from console.flows.records.batches import Batch
from console.flows.records.first_read import FirstRead, digests_of

CHUNK = 1000
CHUNK_BYTES = 500_000

_Index = defaultdict[str, dict[int, KnownItem]]


class Ledger:
    def __init__(self, store: FailedRecords) -> None:
        self.store = store
        self.known = {item.id: item for item in (store.known() if store.exist else ())}
        self.steps = {item.step for item in self.known.values()}
        self.serials = count(1)
        self.postponed: set[int] = set()
        self.held_deliveries: set[str] = set()  # those of the items whose records were held back
        self._open = sum(item.is_open for item in self.known.values())
        self._unclaimed_by_digest = self._index(lambda item: item.digest)
        self._unclaimed_by_key = self._index(lambda item: item.key)
        self._unmet_by_digest = self._index(lambda item: f"{item.step} {item.digest}")
        self._unmet_by_key = self._index(lambda item: f"{item.step} {item.key}")
        self._by_delivery = self._index(lambda item: item.delivery)
        self._must_digest = {
            each.step for each in self.known.values() if each.state != "open" or each.key == each.digest
        }
        self._met: set[int] = set()  # the source gave them again
        self._replayed: set[int] = set()
        self._outdated: set[int] = set()  # the source gave their key
        self._overtaking: set[int] = set()  # those of them that have yet to be stored as overtaken
        self._claimed: set[int] = set()  # they were held back, or failed again
        self._failed_keys: set[str] = set()
        self._waiting: list[Rejection] = []
        self._waiting_bytes = 0

    def _index(self, by: Callable[[KnownItem], str]) -> _Index:
        index: _Index = defaultdict(dict)
        for item in self.known.values():
            index[by(item)][item.id] = item
        return index

    # Records that come again

    def screen(
        self, route: Route, batch: Batch, first_read: FirstRead | None, *, holds: bool = True
    ) -> dict[int, KnownItem]:
        """Notes which of the records have items at this step. Gives, by position, those that are to be held back."""
        step, keys = route.step.id, route.keys(batch)
        positions = range(len(batch)) if step in self._must_digest else None
        matching = [index for index, key in enumerate(keys) if key and f"{step} {key}" in self._unmet_by_key]
        for index in matching if self.store.reads_latest else ():
            self._outdated.update(older := self._unmet_by_key[f"{step} {keys[index]}"])
            self._overtaking.update(older)
            older.clear()
        held = {}
        digests = digests_of(batch if positions else batch.take(matching), first_read)
        for index, digest in zip(positions or matching, digests, strict=True):
            if alike := self._unmet_by_digest.get(f"{step} {digest}"):
                _, item = alike.popitem()
                self._met.add(item.id)
                is_final = not (item.is_open or self.store.sends_again or route.obstacle)
                if holds and (is_final or item.state == "unknown"):
                    self._claim(item)
                    self.held_deliveries.add(item.delivery)
                    held[index] = item
        return held

    def store_overtaken(self) -> None:
        """Call before newer versions leave, since the run may not live to say that they did."""
        newer, self._overtaking = self._overtaking - self._met - self._replayed - self._claimed, set()
        if overtaken := sorted(id for id in newer if self.known[id].is_open):
            self.store.conclude(ItemFindings(overtaken=overtaken))

    def held_by_log(self, deliveries: Iterable[str]) -> None:
        """The delivery log has held back these items' records, which it knows by other means."""
        for delivery in deliveries:
            self._claimed.update(self._by_delivery.get(delivery, ()))

    def arrived(self, delivery: str) -> None:
        """It was sent again, in a way that does no harm, and got through."""
        self._met.update(self._by_delivery.get(delivery, ()))

    def repeated(self, step: str, key: str) -> None:
        """A step that works once for the whole run has done so again, for the same original run."""
        self._met.update(id for id, item in self._unmet_by_key[f"{step} {key}"].items() if item.state == "open")

    def due(self, step: str) -> list[int]:
        """The items to take through that step: not those that the source has given again, in any version."""
        done = self._met | self._outdated | self._replayed | self._claimed | self.postponed
        return [id for id, item in self.known.items() if item.is_due and item.step == step and id not in done]

    def drop(self, ids: Iterable[int]) -> None:
        """These were settled while the run was going."""
        self._claimed.update(ids)

    def replaying(self, ids: Iterable[int]) -> None:
        self._replayed.update(ids)

    def postpone(self, ids: Iterable[int]) -> None:
        self.postponed.update(id for id in ids if id not in self._claimed)

    # Records that fail

    def identify(self, route: Route, rejection: Rejection) -> None:
        """Gives it the item that it has already: one for the same content, or else for an older version."""
        alike = [self._unclaimed_by_digest.get(rejection.digest, {})]
        alike += [self._unclaimed_by_key.get(rejection.key, {})] if self.store.reads_latest else []
        for item in (item for items in alike for item in items.values() if item.step in route.line):
            is_same = item.digest == rejection.digest
            if is_same or not (item.state == "unknown" or item.id in self._met or item.id in self._replayed):
                rejection.item, rejection.was_replayed = item.id, item.id in self._replayed
                if rejection.was_replayed:
                    rejection.key = item.key
                return

    def divide(self, rejections: Iterable[Rejection]) -> None:
        """These are the records of one effect. The first takes over the item that stood for all of them."""
        for rejection in (each for each in rejections if not self._by_delivery.get(each.delivery)):
            if not rejection.item and (whole := self._by_delivery.get(rejection.delivery.partition(":")[0])):
                rejection.item, _ = whole.popitem()
            self._add(rejection)
        self.flush()

    def add(self, rejection: Rejection) -> None:
        self._add(rejection)
        if len(self._waiting) >= CHUNK or self._waiting_bytes >= CHUNK_BYTES or rejection.fate == Fate.UNKNOWN:
            self.flush()

    def _add(self, rejection: Rejection) -> None:
        if rejection.item:
            self._claim(self.known[rejection.item])
        elif self._open >= MAX_OPEN and rejection.fate != Fate.UNKNOWN:
            raise StepError(
                f"This integration has {MAX_OPEN:,} open failed records, which is the most, so no more can be set "
                f"aside. Retry or dismiss some under Failed records. The next was: {rejection.cause}"
            )
        else:
            self._open += 1
        self._failed_keys.add(rejection.key)
        self._waiting.append(rejection)
        self._waiting_bytes += len(rejection.record.json)

    def _claim(self, item: KnownItem) -> None:
        self._claimed.add(item.id)
        self._unclaimed_by_digest[item.digest].pop(item.id, None)
        self._unclaimed_by_key[item.key].pop(item.id, None)

    def flush(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if waiting:
            self.store.record(waiting)

    # The end of the run

    def conclude(self, is_done: Callable[[str], bool], *, remembers: bool) -> None:
        """`is_done` says whether a step's records got all the way. With `remembers`, the run's memory will count."""
        self.flush()
        done = {step for step in self.steps if is_done(step)}
        waiting = {id for id, item in self.known.items() if item.is_open and item.step in done}
        waiting -= self._claimed | self.postponed
        settled = {id for id, item in self.known.items() if not item.is_open}
        replaced = self._outdated - self._met - self._replayed - self._claimed
        now_remembered = {
            id for id in settled & self._met if self.known[id].state == "delivered" and not self.known[id].is_corrected
        }
        findings = ItemFindings(
            delivered=sorted(waiting & self._met),
            replayed=sorted(waiting & self._replayed),
            replaced=sorted(id for id in waiting & replaced if self.known[id].key not in self._failed_keys),
            recognised=sorted(settled & (self._met | self._claimed)),
            released=sorted(settled & replaced | (now_remembered if remembers else set())),
            postponed=sorted(self.postponed),
        )
        if any(findings):
            self.store.conclude(findings)
