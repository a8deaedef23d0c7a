from collections.abc import Iterator, Sequence
from itertools import count
from typing import Literal

from console.common.wording import counted
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import FieldNames, Kind, Source, setting
from console.flows.host import MAY_HAVE_CHANGED, MAY_HAVE_CHANGED_UNLOGGED
from console.flows.records.batches import Batch, Novelty
from console.flows.records.digests import DIGEST_LENGTH, content_digests, digest, key_digests
from console.flows.records.partitions import partitioned
from console.flows.records.spill import Spill
from console.flows.records.store import Records
from console.flows.step import Category, RememberingStep

KEYS_PER_QUERY = 5000
MAX_KEYS_IN_LOOP = 500_000

_LAST, _OUTDATED, _RESTORED = map(ord, (Novelty.LAST, Novelty.OUTDATED, Novelty.RESTORED))

Entry = tuple[str, str, int]  # the digests of a record's key and of its content, and its position


class OnlyChanged(RememberingStep):
    """Memory holds digests, never values."""

    title = "Only new or changed"
    summary = "Holds back records that an earlier successful run passed unchanged."
    icon = "git-compare-arrows"
    group = Category.SHAPE
    gives_records = True
    keeps_fields = True

    type: Literal["only_changed"]
    source: Source
    key: FieldNames = setting(Kind.FIELDS, "Key", "The fields that tell one record from another.", min_length=1)

    @property
    def keeps_memory(self) -> bool:
        return True

    @property
    def record_key(self) -> Sequence[str]:
        return self.key

    def run(self, context: Context) -> Records:
        source = context.source(self.source)
        passes = bytearray(source.count)
        # Digests fall anywhere in the memory's index. Taken in ranges, each part of it is read and written only once.
        for entries in partitioned(self._entries(context), source.count, _rank, context.spill()):
            self._decide(context, entries, passes)
        if (held := passes.count(0)) and not context.in_loop:
            context.say(f"Held back {counted(held, 'unchanged record')}.")
        return context.collect(self._passing(context, passes), source.fields)

    def _entries(self, context: Context) -> Iterator[list[Entry]]:
        positions = count()
        for batch in context.batches(self.source):
            yield [(key, content, next(positions)) for key, content in self._digests(batch)]

    def _digests(self, batch: Batch) -> Iterator[tuple[str, str]]:
        keys = key_digests(map(batch.column, sorted(self.key)))
        # A record with no key can be known only by all that it holds.
        return ((key or content, content) for key, content in zip(keys, content_digests(batch), strict=True))

    def _decide(self, context: Context, entries: list[Entry], passes: bytearray) -> None:
        """Records with one key pass or stay together, so that the last of them is always the last to be delivered."""
        fingerprints: dict[str, str] = {}
        for key, content, _ in entries:
            fingerprints[key] = content + digest(fingerprints[key]) if key in fingerprints else content
        if context.in_loop:
            self._check_turns(context, fingerprints)
        memory, keys, changed, restored = context.memory, sorted(fingerprints), set[str](), set[str]()
        for start in range(0, len(keys), KEYS_PER_QUERY):
            context.control.check()
            asked = keys[start : start + KEYS_PER_QUERY]
            known = memory.recall(self.memory_name, asked)
            news = {
                key: fingerprints[key]
                for key in asked
                if not (key in known and _unchanged(fingerprints[key], known[key]))
            }
            if news and memory.writable:
                memory.remember(self.memory_name, news)
            elif news and not context.limit:
                self._doubt(context, news)
            changed.update(asked if memory.going_back else news)
            if not memory.going_back:
                restored.update(key for key in news.keys() & known if _is_restored(news[key], known[key]))
        met = set[str]()
        for key, _, position in reversed(entries):
            if key in changed:
                passes[position] = _RESTORED if key in restored else _OUTDATED if key in met else _LAST
                met.add(key)

    def _doubt(self, context: Context, news: dict[str, str]) -> None:
        """The target is about to get versions that won't be remembered, so the usual ones must be able to follow.

        It is done again at the end, since a run in sequence may remember those keys meanwhile.
        """
        memory, name = context.memory, self.memory_name
        mark = MAY_HAVE_CHANGED if _may_read_others(context) else MAY_HAVE_CHANGED_UNLOGGED
        memory.doubt(name, news, mark)
        if not (spill := context.state.get("doubted")):
            spill = context.state["doubted"] = Spill()
            context.until_end(spill.close)
        ref = spill.put(news)
        context.until_end(lambda: memory.doubt(name, spill.get(ref), mark))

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
        position, may_be_set_aside = 0, any(step.sets_aside or not step.repeatable for step in context.flow.steps)
        for batch in context.batches(self.source):
            standings = passes[position : position + len(batch)]
            passing = batch.where(list(map(bool, standings)))
            yield self._with_memory_keys(passing, standings) if passing and may_be_set_aside else passing
            position += len(batch)

    def _with_memory_keys(self, batch: Batch, standings: bytearray) -> Batch:
        """Tags each record, so that a step which sets it aside can have it forgotten, and the delivery log knows it."""
        name, tags = self.memory_name, zip(self._digests(batch), filter(None, standings), strict=True)
        memory_keys = [
            (*batch.memory_keys(index), (name, key, chr(standing) + content))
            for index, ((key, content), standing) in enumerate(tags)
        ]
        return batch.coming_from(batch.origins._replace(memory_keys=memory_keys))


def _may_read_others(context: Context) -> bool:
    """Whether this run's values may pick other records with the same keys, such as another month's payments.

    The usual ones are then written again only where that is safe to repeat.
    """
    routes = context.route.routes
    earlier = routes.steps[: routes.steps.index(context.route.step)]
    return any(path[0] in ("params", "run") for step in earlier for path in routes.uses(step))


def _rank(entry: Entry) -> int:
    return int(entry[0][:4], 16)


def _is_restored(fingerprint: str, known: str) -> bool:
    return known.startswith(MAY_HAVE_CHANGED) and _unchanged(fingerprint, known[1:])


def _unchanged(fingerprint: str, known: str) -> bool:
    """A fingerprint starts with the digest of its key's last record, which may now come alone."""
    return fingerprint in (known, known[:DIGEST_LENGTH])
