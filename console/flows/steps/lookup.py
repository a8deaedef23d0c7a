import pickle
from collections.abc import Collection, Iterator
from functools import partial
from typing import Literal

from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.execution.unmatched import SETTING, IfMissing, handle_unmatched
from console.flows.fields import FIRST_OR_LAST, FieldName, Kind, OnError, Source, SourceId, setting
from console.flows.records.batches import Batch, Objects, Table, free_name
from console.flows.records.field_names import find_field
from console.flows.records.key_index import SEVERAL, IfSeveral, KeyIndex
from console.flows.records.portions import share
from console.flows.records.schemas import Schema, Schemas
from console.flows.records.store import Records
from console.flows.records.values import shown
from console.flows.step import Category, Step

MAX_BYTES = 100_000_000


class Lookup(Step):
    title = "Look up"
    summary = "Adds to each record the fields of the matching record from another step."
    icon = "combine"
    group = Category.SHAPE
    gives_records = True
    keeps_fields = True

    type: Literal["lookup"]
    source: Source
    other: SourceId = setting(
        Kind.SOURCE,
        "Look in",
        "If a field's name is taken, it gets that step's id in front: `customers_name`.",
        alias="in",
    )
    match: dict[FieldName, FieldName] = setting(
        Kind.FIELD_PAIRS, "Match", "Each field of the record, with the field there that must equal it.", min_length=1
    )
    if_missing: IfMissing = None
    if_several: IfSeveral = setting(
        Kind.CHOICE,
        "If several match",
        "The record is a bad one if they differ, unless you choose the first or the last.",
        default="fail",
        labels=FIRST_OR_LAST | {"fail": "Treat as a bad record"},
    )
    on_error: OnError = None

    def output_schema(self, earlier: Schemas) -> Schema:
        own, others = earlier[self.source], earlier[self.other]
        if not (own.is_complete and others.is_complete):  # what an added field is called depends on both
            return own.plus({}, is_complete=False)
        try:
            taken = self._taken(own.fields, others.fields)
        except StepError:
            return own.plus({}, is_complete=False)
        return own.plus(dict(zip(self._named(taken, own.fields), map(others.type_of, taken), strict=True)))

    def run(self, context: Context) -> Records:
        if context.state.get("indexed") is not context.source(self.other):
            context.state.update(index=self._index(context), indexed=context.source(self.other))
        index: KeyIndex = context.state["index"]
        own = context.source(self.source).fields
        added = self._named(index.fields, own)
        records = context.collect(self._joined(context, index, added), own + added)
        if not context.in_loop:
            context.state.clear()
        return records

    def _taken(self, own: Collection[str], others: Collection[str]) -> list[str]:
        """The fields of the other step that are added: all but those that match a field of the same name."""
        shared = {  # the fields of the key that the record has already
            found
            for mine, theirs in self.match.items()
            if (found := find_field(theirs, others)) == find_field(mine, own) or mine == theirs
        }
        return [field for field in others if field not in shared]

    def _named(self, taken: Collection[str], own: Collection[str]) -> list[str]:
        prefix, both = self.other.replace(".", "_"), {*own, *taken}
        return [free_name(f"{prefix}_{field}", both) if field in own else field for field in taken]

    def _index(self, context: Context) -> KeyIndex:
        fields = self._taken(context.source(self.source).fields, context.source(self.other).fields)
        index = KeyIndex(list(self.match.values()), fields, self.if_several)
        for batch in context.batches(self.other):
            index.add(batch)
            if index.size > MAX_BYTES:
                raise StepError(
                    f"“{self.other}” is too large to look things up in: the most is {MAX_BYTES // 10**6} MB. "
                    "Keep only the records and fields that are needed, or join the two in the database."
                )
        return index

    def _joined(self, context: Context, index: KeyIndex, added: list[str]) -> Iterator[Batch]:
        nothing = (None,) * len(added)
        for batch, found in self._found(context, index):
            wanted = [] if all(found) else self._settle(context, index, batch, found)
            extra = Table.of_rows(added, [pickle.loads(packed) if packed else nothing for packed in found])
            if isinstance(batch, Table):
                batch = Table({**batch.columns, **extra.columns}, batch.origins)
            elif added:
                batch = Objects(map(dict.__or__, batch.records(), extra.records()), batch.origins)
            yield batch.where(wanted)

    def _found(self, context: Context, index: KeyIndex) -> Iterator[tuple[Batch, list[bytes | None]]]:
        """In smaller batches where the matches are heavy, since each record gets a copy of its own."""
        for batch in context.batches(self.source):
            found = index.find(map(batch.named, self.match))
            size = share(len(found), sum(map(len, filter(None, found))))
            for number, piece in enumerate(batch.pieces(size)):
                yield piece, found[number * size : (number + 1) * size]

    def _settle(self, context: Context, index: KeyIndex, batch: Batch, found: list[bytes | None]) -> list[bool]:
        """Deals with the records that have no match or several, and says of each record whether it goes on."""
        for position, packed in enumerate(found):
            if packed == SEVERAL:
                choose = "To use the first or the last, choose that under “If several match” (if_several)."
                context.reject(batch, position, self._fault(batch, position, "Several different records", choose))
        missed = [position for position, packed in enumerate(found) if packed is None]
        if keeps := context.is_partial(self.other):
            context.say_count(len(missed), "Try can't tell whether {records} would find a match in a run.")
        else:
            keeps = handle_unmatched(
                context, self.if_missing, batch, missed, partial(self._miss, context, index, batch)
            )
        return [keeps if packed is None else packed != SEVERAL for packed in found]

    def _miss(self, context: Context, index: KeyIndex, batch: Batch, position: int) -> RecordError:
        if context.rejects:
            return self._fault(batch, position, "No records", SETTING)
        missed = sum(index.find(map(each.named, self.match)).count(None) for each in context.batches(self.source))
        in_all = f"In all, {missed:,} of {context.source(self.source).count:,} had no match."
        return self._fault(batch, position, "No records", f"{in_all} {SETTING}")

    def _fault(self, batch: Batch, position: int, how_many: str, advice: str) -> RecordError:
        one = batch.slice(position, position + 1)
        values = ", ".join(f"{field} {shown(one.named(field)[0])}" for field in self.match)
        start = f"{how_many} in “{self.other}” match"
        return RecordError(f"{start} it. {advice}", detail=f"{start} {values}. {advice}")
