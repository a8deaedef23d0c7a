import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, model_validator

from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.fields import FieldGroup, FieldName, Kind, Source, one_or_more, setting
from console.flows.records.batches import Batch, Column, coalesced, joined
from console.flows.records.decimal_marks import for_ordering
from console.flows.records.ordering import in_order, kinds_of, ordered
from console.flows.records.spill import Spill, SpillRef
from console.flows.records.store import Records
from console.flows.step import Category, Step

RECORDS_AT_ONCE = 25_000
BYTES_AT_ONCE = 12_000_000
CHUNKS_PER_RUN = 100


class Order(FieldGroup):
    field: FieldName = setting(
        Kind.FIELD, "Field", "Numerals come first, by size, then other text, and empty values last."
    )
    descending: bool = setting(Kind.BOOLEAN, "Descending", "Puts the greatest or latest first.", default=False)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        if parts := re.fullmatch(r"(?i)(.+) (asc|desc)", data):
            return {"field": parts[1], "descending": parts[2].lower() == "desc"}
        return {"field": data.removeprefix("-"), "descending": data.startswith("-")}


class _Chunk(NamedTuple):
    """Some records in order, which have been spilled."""

    ref: SpillRef
    first_values: list[Any]
    places: range  # they break ties: of two equal records, the one that came first has the lower place


class Sort(Step):
    title = "Sort"
    summary = "Puts records in order. Those that tie keep the order that they had."
    icon = "arrow-down-a-z"
    group = Category.SHAPE
    gives_records = True
    keeps_fields = True

    type: Literal["sort"]
    source: Source
    by: Annotated[list[Order], BeforeValidator(one_or_more)] = setting(
        Kind.LIST, "Sort by", "The first field decides, and later ones break ties.", min_length=1
    )

    def run(self, context: Context) -> Records:
        return context.collect(self._batches(context), context.source(self.source).fields)

    def _batches(self, context: Context) -> Iterator[Batch]:
        """An external merge sort: sorts runs that fit in memory, spills them in chunks, and merges those."""
        source, spill = context.source(self.source), context.spill()
        kinds: dict[str, set[str]] = {order.field: set() for order in self.by}
        chunks: list[_Chunk] = []
        runs = 0
        for run in coalesced(context.batches(self.source), RECORDS_AT_ONCE, BYTES_AT_ONCE):
            runs += 1
            columns = self._columns(source, run)
            for order, column in zip(self.by, columns, strict=True):
                kinds[order.field] |= kinds_of(column)
                if len(found := sorted(kinds[order.field])) > 1:
                    both = " and ".join(found)
                    raise StepError(f"The field “{order.field}” holds both {both}. Convert it with a Map step.")
            indexes = self._in_order(columns, range(len(run)), check=True)
            run = run.take(indexes)
            if len(run) == source.count:
                yield run
                return
            step, place = len(run) // CHUNKS_PER_RUN + 1, chunks[-1].places.stop if chunks else 0
            for start in range(0, len(indexes), step):
                some = run.slice(start, start + step)
                places = range(place + start, place + start + len(some))
                firsts = [column[indexes[start]] for column in columns]
                chunks.append(_Chunk(spill.put_batch(some), firsts, places))
        if chunks:
            yield from self._merged(chunks, spill, source, max(CHUNKS_PER_RUN, runs))

    def _merged(self, chunks: list[_Chunk], spill: Spill, source: Records, at_once: int) -> Iterator[Batch]:
        """Loads the chunks in the order of their first records. None that is still to come can then hold a record
        that belongs before the first of the latest, so all of those are given, and the rest wait.
        """
        firsts = list(zip(*(chunk.first_values for chunk in chunks), strict=True))
        chunks = [chunks[index] for index in self._in_order(firsts, range(len(chunks)))]
        waiting: list[Batch] = []
        places: list[int] = []
        for some in _loads(chunks, at_once):
            for chunk in some:
                waiting.append(spill.get_batch(chunk.ref))
                latest = len(places)
                places += chunk.places
            loaded = joined(waiting)
            loaded.known = source.fields
            as_they_came = sorted(range(len(places)), key=places.__getitem__)
            indexes = self._in_order(self._columns(source, loaded), as_they_came)
            cut = indexes.index(latest)
            yield loaded.take(indexes[:cut])
            waiting, places = [loaded.take(indexes[cut:])], [places[index] for index in indexes[cut:]]
        yield from waiting

    def _columns(self, source: Records, batch: Batch) -> list[Column]:
        columns = []
        for order in self.by:
            try:
                columns.append(for_ordering(source, order.field, batch.named(order.field)))
            except RecordError as error:
                raise error.within(f"Field “{order.field}”") from None
        return columns

    def _in_order(self, columns: Sequence[Column], indexes: Sequence[int], *, check: bool = False) -> Sequence[int]:
        """Sorts by the last field first. Each sort leaves ties as they were, and is quicker than comparing tuples."""
        for order, column in reversed(list(zip(self.by, columns, strict=True))):
            try:
                indexes = in_order(ordered(column, check=check), indexes, descending=order.descending)
            except StepError as error:
                raise error.within(f"Field “{order.field}”") from None
        return indexes


def _loads(chunks: list[_Chunk], at_once: int) -> Iterator[list[_Chunk]]:
    """The chunks, `at_once` at a time, or fewer if they are heavy."""
    some: list[_Chunk] = []
    held = 0
    for chunk in chunks:
        if len(some) == at_once or held > BYTES_AT_ONCE:
            yield some
            some, held = [], 0
        some.append(chunk)
        held += chunk.ref[1]
    yield some
