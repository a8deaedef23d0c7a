from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Literal

from pydantic import Field

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import MissingRow, RecordError, StepError
from console.flows.execution.unmatched import SETTING, IfMissing, handle_unmatched
from console.flows.fields import FIRST_OR_LAST, FieldName, Kind, OnError, Source, SourceId, setting
from console.flows.records.batches import Batch, Column, ColumnBatch, Objects, free_name
from console.flows.records.decimal_marks import in_plain_spelling, signs_in
from console.flows.records.field_names import find_field
from console.flows.records.matches import Found, IfSeveral, Matches
from console.flows.records.results import MAX_LISTED, MAX_LISTED_BYTES
from console.flows.records.schemas import FieldType, Schema, Schemas
from console.flows.records.store import Records, records_of
from console.flows.records.values import NUMBERS, shown, types_in
from console.flows.step import Category, Step

_NONE = "No records"
_SEVERAL = (
    "Several different records",
    "To use the first, the last or all of them, choose that under “If several match” (if_several).",
)
_TOO_MANY = "Too many records", f"A list can hold {MAX_LISTED:,} records or {MAX_LISTED_BYTES // 10**6} MB."


class Lookup(Step):
    title = "Look up"
    summary = "Adds to each record the fields of the matching record from another step, like VLOOKUP."
    icon = "combine"
    group = Category.SHAPE
    gives_records = True
    keeps_fields = True
    sides = ("unmatched", "unused")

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
    if_missing: IfMissing = Field(
        None,
        description="The record is a bad one, unless you choose to keep it with those fields empty, or to drop it, "
        "or a later step takes the records with no match.",
    )
    if_several: IfSeveral = setting(
        Kind.CHOICE,
        "If several match",
        "The record is a bad one if they differ, unless you choose the first, the last, or all of them.",
        default="fail",
        labels=FIRST_OR_LAST | {"fail": "Treat as a bad record", "all": "Add them all, as a list"},
    )
    into: FieldName | None = setting(
        Kind.TEXT, "Name of the list", "If all matches are added, the field that holds them.", default=None
    )
    once: bool = setting(
        Kind.BOOLEAN,
        "Use each record there only once",
        "Records with one key pair off in order, so a payment that appears twice leaves one over.",
        default=False,
    )
    on_error: OnError = None

    @property
    def pairs_off(self) -> bool:
        return self.once

    def feeders(self, side: str = "") -> Sequence[str]:
        return [self.other if side == "unused" else self.source]

    def problems(self) -> Iterator[Problem]:
        if self.if_several == "all" and not self.into:
            yield Problem("into", "Name the field that is to hold the list of matches.")
        elif self.into and self.if_several != "all":
            yield Problem("into", "There is a list only if all matches are added (if_several: all).")

    def output_schema(self, earlier: Schemas) -> Schema:
        own, others = earlier[self.source], earlier[self.other]
        if self.into:
            return own.plus(dict.fromkeys(self._named([self.into], own.fields), FieldType()))
        if not (own.is_complete and others.is_complete):  # what an added field is called depends on both
            return own.plus({}, is_complete=False)
        try:
            taken = self._taken(own.fields, others.fields)
        except StepError:
            return own.plus({}, is_complete=False)
        return own.plus(dict(zip(self._named(taken, own.fields), map(others.type_of, taken), strict=True)))

    def run(self, context: Context) -> Records:
        matches = self._matches(context)
        own = context.source(self.source).fields
        added = self._named([self.into] if self.into else matches.fields, own)
        records = context.collect(self._joined(context, matches, added), own + added)
        records.copied = {field: field for field in added}
        if unused := context.side("unused"):
            flags = iter(matches.used)
            for batch in context.batches(self.other):
                unused.add(batch.where([not used for used in islice(flags, len(batch))]))
        if not context.in_loop:
            context.state.pop("matches").close()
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

    def _matches(self, context: Context) -> Matches:
        """In a loop they last from turn to turn, for as long as the records to look in are the same."""
        state, other = context.state, context.source(self.other)
        if not state:
            context.until_end(lambda: state["matches"].close() if "matches" in state else None)
        if "matches" in state and state["indexed"] is not other:
            state.pop("matches").close()
        if "matches" not in state:
            fields = other.fields if self.into else self._taken(context.source(self.source).fields, other.fields)
            state.update(matches=Matches(len(self.match), fields, self.if_several, once=self.once), indexed=other)
            source, own = context.source(self.source), list(self.match)
            asks_numbers = cache(lambda at: any(types_in(each.named(own[at])) & NUMBERS for each in source.batches()))
            for batch in context.batches(self.other):
                state["matches"].add(batch, _keys(batch, self.match.values(), asks_numbers))
        return state["matches"]  # type: ignore[no-any-return]

    def _joined(self, context: Context, matches: Matches, added: list[str]) -> Iterator[Batch]:
        unmatched, nothing = context.side("unmatched"), (None,) * len(added)
        for batch, found in self._found(context, matches):
            wanted = [] if all(found) else self._settle(context, matches, batch, found)
            if unmatched and wanted:
                unmatched.add(batch.where([each == () for each in found]))
            values = matches.values(chain.from_iterable(filter(None, found)))
            if self.into:
                items = (dict(zip(matches.fields, each, strict=True)) for each in values)
                extra = ColumnBatch({added[0]: [list(islice(items, len(each or ()))) for each in found]})
            else:
                extra = ColumnBatch.of_rows(added, [next(values) if each else nothing for each in found])
            if isinstance(batch, ColumnBatch):
                batch = ColumnBatch({**batch.columns, **extra.columns}, batch.origins)
            elif added:
                batch = Objects(map(dict.__or__, batch.records(), extra.records()), batch.origins)
            yield batch.where(wanted)

    def _found(self, context: Context, matches: Matches) -> Iterator[tuple[Batch, list[Found]]]:
        """In smaller batches where the matches are heavy, since each record gets a copy of its own."""
        for batch in context.batches(self.source):
            start = 0
            for found in matches.take(_keys(batch, self.match, matches.index.holds_numbers)):
                yield batch if len(found) == len(batch) else batch.slice(start, start + len(found)), found
                start += len(found)

    def _settle(self, context: Context, matches: Matches, batch: Batch, found: list[Found]) -> list[bool]:
        """Deals with the records that have no match or several, and says of each record whether it goes on."""
        for position, each in enumerate(found):
            if each is None:
                how_many, advice = _TOO_MANY if self.into else _SEVERAL
                context.reject(batch, position, self._fault(context, batch, position, how_many, advice))
        missed = [position for position, each in enumerate(found) if each == ()]
        if keeps := context.is_partial(self.other):
            context.say_count(len(missed), "Try can't tell whether {records} would find a match in a run.")
        elif context.flow.takes(f"{self.id}.unmatched") and self.if_missing in (None, "drop"):
            context.say_count(len(missed), "Found no match for {records}.")
        else:
            miss = partial(self._miss, context, matches, batch)
            keeps = handle_unmatched(context, self.if_missing, batch, missed, miss)
        return [keeps if each == () else each is not None for each in found]

    def _miss(self, context: Context, matches: Matches, batch: Batch, position: int) -> RecordError:
        if context.rejects or self.once:
            return self._fault(context, batch, position, "No unused records" if self.once else _NONE, SETTING)
        keys = (_keys(each, self.match, matches.index.holds_numbers) for each in context.batches(self.source))
        missed = sum(matches.index.find(each).count(()) for each in keys)
        in_all = f"In all, {missed:,} of {context.source(self.source).count:,} had no match."
        return self._fault(context, batch, position, _NONE, f"{in_all} {SETTING}")

    def _fault(self, context: Context, batch: Batch, position: int, how_many: str, advice: str) -> RecordError:
        one = batch.slice(position, position + 1)
        values = ", ".join(f"{field} {shown(one.named(field)[0])}" for field in self.match)
        missing = self._missing_row(context, one) if how_many == _NONE else None
        start = f"{how_many} in “{context.flow.label_of(self.other)}” match"
        return RecordError(f"{start} it. {advice}", detail=f"{start} {values}. {advice}", missing=missing)

    def _missing_row(self, context: Context, one: Batch) -> MissingRow | None:
        """If it looks in one of Tickwell's tables, and by that table's key."""
        if not (reads := [use for use in context.flow.tables.get(self.other, ()) if not use.column]):
            return None
        table = context.tables[reads[0].code]
        asked = {table.layout.find(theirs): one.named(mine)[0] for mine, theirs in self.match.items()}
        return (
            table.missing([asked[each] for each in table.layout.key]) if set(asked) == set(table.layout.key) else None
        )


def _keys(batch: Batch, fields: Iterable[str], meets_numbers: Callable[[int], bool]) -> Iterator[Column]:
    """The columns of the key. Text that is matched with numbers is read by its field's decimal mark."""
    for at, field in enumerate(fields):
        column = batch.named(field)
        try:
            is_read = signs_in(column) and meets_numbers(at)
            yield in_plain_spelling(records_of(batch), field, column) if is_read else column
        except RecordError as error:
            raise error.as_step_error().within(f"Field “{field}”") from None
