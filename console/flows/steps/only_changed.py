from collections.abc import Iterator
from copy import copy
from hashlib import blake2b
from typing import Literal

from console import exactjson
from console.flows.batches import BATCH_SIZE, Batch
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import FieldNames, Kind, Source, ask
from console.flows.records import Records
from console.flows.spill import Ticket
from console.flows.step import Group, RememberingStep
from console.flows.values import canonical, key_texts, types_in
from console.flows.wording import counted

KEYS_AT_ONCE = 100_000
MAX_KEYS_IN_LOOP = 500_000

Entry = tuple[str, str, int]  # the digests of a record's key and of its content, and its position
_DIGEST_LENGTH = 32


class OnlyChanged(RememberingStep):
    """Memory holds digests, never values. They are stored, so the way in which they are made must not change."""

    title = "Only new or changed"
    summary = "Holds back records that an earlier successful run passed unchanged."
    icon = "git-compare-arrows"
    group = Group.SHAPE
    gives_records = True

    type: Literal["only_changed"]
    source: Source
    key: FieldNames = ask(Kind.FIELDS, "Key", "The fields that tell one record from another.", min_length=1)

    @property
    def keeps_memory(self) -> bool:
        return True

    def run(self, context: Context) -> Records:
        source = context.source(self.source)
        passes = bytearray(source.count)
        for entries in self._shares(context):
            self._decide(context, entries, passes)
        if (held := passes.count(0)) and not context.in_loop:
            context.say(f"Held back {counted(held, 'unchanged record')}.")
        return context.collect(self._passing(context, passes), source.fields)

    def _shares(self, context: Context) -> Iterator[list[Entry]]:
        """The entries, dealt by key into shares that each fit in memory."""
        count = context.source(self.source).count // KEYS_AT_ONCE + 1
        spill = context.spill()
        waiting: list[list[Entry]] = [[] for _ in range(count)]
        tickets: list[list[Ticket]] = [[] for _ in range(count)]
        position = 0
        for batch in context.batches(self.source):
            for key, content in self._digests(batch):
                waiting[hash(key) % count].append((key, content, position))
                position += 1
            for share, entries in enumerate(waiting):
                if len(entries) > KEYS_AT_ONCE // count:
                    tickets[share].append(spill.put(entries))
                    entries.clear()
        for spilled, rest in zip(tickets, waiting, strict=True):
            yield [entry for ticket in spilled for entry in spill.get(ticket)] + rest

    def _digests(self, batch: Batch) -> Iterator[tuple[str, str]]:
        fields = sorted(batch.fields)
        columns = [
            column if types_in(column) <= {str, int, bool} else list(map(canonical, column))
            for column in map(batch.column, fields)
        ]
        keys = zip(*(key_texts(batch.column(field)) for field in sorted(self.key)), strict=True)
        for key, *values in zip(keys, *columns, strict=True):
            content = _digest({field: value for field, value in zip(fields, values, strict=True) if value is not None})
            # A record with no key can be known only by all that it holds.
            yield _digest(key) if any(key) else content, content

    def _decide(self, context: Context, entries: list[Entry], passes: bytearray) -> None:
        """Records with one key pass or stay together, so that the last of them is always the last to be delivered."""
        fingerprints: dict[str, str] = {}
        for key, content, _ in entries:
            fingerprints[key] = content + _digest(fingerprints[key]) if key in fingerprints else content
        if context.in_loop:
            self._check_turns(context, fingerprints)
        memory, keys, changed = context.memory, list(fingerprints), set[str]()
        for start in range(0, len(keys), BATCH_SIZE):
            context.control.check()
            asked = keys[start : start + BATCH_SIZE]
            known = memory.recall(self.memory_name, asked)
            news = {key: fingerprints[key] for key in asked if not _unchanged(fingerprints[key], known.get(key, ""))}
            if news and memory.writable:
                memory.remember(self.memory_name, news)
            changed.update(asked if memory.going_back else news)
        for key, _, position in entries:
            passes[position] = key in changed

    def _check_turns(self, context: Context, fingerprints: dict[str, str]) -> None:
        """All turns of a loop share one memory, so one turn's record could hide a change to another's."""
        seen: dict[int, int] = context.state.setdefault("seen", {})
        for key, fingerprint in fingerprints.items():
            if seen.setdefault(hash(key), hash(fingerprint)) != hash(fingerprint):
                raise StepError(
                    "An earlier turn of the loop had a different record with the same key. "
                    "Add a field to the key that tells the turns apart."
                )
        if len(seen) > MAX_KEYS_IN_LOOP:
            raise StepError(
                f"Inside a loop this step takes at most {MAX_KEYS_IN_LOOP:,} keys. Move it out of the loop."
            )

    def _passing(self, context: Context, passes: bytearray) -> Iterator[Batch]:
        position = 0
        for batch in context.batches(self.source):
            passing = batch.where(passes[position : position + len(batch)])
            yield self._with_receipts(passing) if passing and context.any_step_sets_aside else passing
            position += len(batch)

    def _with_receipts(self, batch: Batch) -> Batch:
        """So that a later step which sets a record aside can have it forgotten."""
        name = self.memory_name
        receipts = [(*batch.receipts(index), (name, key)) for index, (key, _) in enumerate(self._digests(batch))]
        batch = copy(batch)
        batch.origins = batch.origins._replace(receipts=receipts)
        return batch


def _digest(value: object) -> str:
    return blake2b(exactjson.encode(value), digest_size=_DIGEST_LENGTH // 2).hexdigest()


def _unchanged(fingerprint: str, known: str) -> bool:
    """A fingerprint starts with the digest of its key's last record, which may now come alone."""
    return fingerprint in (known, known[:_DIGEST_LENGTH])
