import heapq
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from itertools import islice, repeat
from operator import itemgetter
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from console.flows.batches import BATCH_SIZE, Batch, Objects, Origins, Receipts
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import FieldName, Kind, Part, Source, ask, one_or_more
from console.flows.records import Records
from console.flows.step import Group, Step
from console.flows.values import KINDS, Record, ordered, types_in
from console.times import EPOCH

RECORDS_AT_ONCE = 50_000
PACKED_BYTES_AT_ONCE = 3_000_000
CHUNKS_PER_STRETCH = 250

_MIRROR = bytes(max(254 - byte, 0) for byte in range(256))  # 255 is left to mark the end of a text

Item = tuple[tuple[Any, ...], Record, int, str, int, Receipts]  # what to sort by, the record, and its origin


class Order(Part):
    field: FieldName = ask(Kind.FIELD, "Field", "Text is in alphabetical order, and empty values come last.")
    descending: bool = ask(Kind.BOOLEAN, "Descending", "Puts the greatest or latest first.", default=False)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        if parts := re.fullmatch(r"(?i)(.+) (asc|desc)", data):
            return {"field": parts[1], "descending": parts[2].lower() == "desc"}
        return {"field": data.removeprefix("-"), "descending": data.startswith("-")}


def _backwards(value: Any) -> Any:
    """A stand-in that sorts the other way round."""
    match value:
        case str():
            return value.encode(errors="surrogatepass").translate(_MIRROR) + b"\xff"
        case Decimal():
            return value.copy_negate()
        case datetime():
            return EPOCH - value
    return None if value is None else -value


class Sort(Step):
    title = "Sort"
    summary = "Puts records in order. Those that tie keep the order that they had."
    icon = "arrow-down-a-z"
    group = Group.SHAPE
    gives_records = True

    type: Literal["sort"]
    source: Source
    by: Annotated[list[Order], BeforeValidator(one_or_more)] = ask(
        Kind.LIST, "Sort by", "The first field decides, and later ones break ties.", min_length=1
    )

    def run(self, context: Context) -> Records:
        return context.collect(_batches(self._merged(context)), context.source(self.source).fields)

    def _merged(self, context: Context) -> Iterator[Item]:
        """Sorts stretches that fit in memory, spills them, and merges them."""
        source, spill, reverse = context.source(self.source), context.spill(), self.by[0].descending
        size = max(10, min(RECORDS_AT_ONCE, PACKED_BYTES_AT_ONCE * source.count // (source.spilled_bytes + 1)))
        kinds: dict[str, set[str]] = {order.field: set() for order in self.by}
        stretches: list[Iterable[Item]] = []
        for batch in context.batches(self.source, size):
            items = sorted(self._items(batch, kinds), key=itemgetter(0), reverse=reverse)
            if source.count <= size:
                return iter(items)
            step = size // CHUNKS_PER_STRETCH + 1
            tickets = [spill.put(items[start : start + step]) for start in range(0, len(items), step)]
            stretches.append(item for ticket in tickets for item in spill.get(ticket))
            del items
        return heapq.merge(*stretches, key=itemgetter(0), reverse=reverse)

    def _items(self, batch: Batch, kinds: dict[str, set[str]]) -> Iterable[Item]:
        reverse = self.by[0].descending
        keys = []
        for order in self.by:
            column = ordered(batch.column(order.field))
            found = kinds[order.field]
            found.update(KINDS[each] for each in types_in(column) - {type(None)})
            if len(found) > 1:
                raise StepError(
                    f"The field “{order.field}” holds both {' and '.join(sorted(found))}. Convert it with a Map step."
                )
            if order.descending != reverse:
                column = list(map(_backwards, column))
            keys += [[(value is None) != reverse for value in column], column]
        numbers, files, lines, receipts = batch.origins
        origins = numbers, files or repeat(""), lines or repeat(0), receipts or repeat(())
        return zip(zip(*keys, strict=True), batch.records(), *origins, strict=False)


def _batches(items: Iterator[Item]) -> Iterator[Batch]:
    while some := list(islice(items, BATCH_SIZE)):
        _, records, numbers, files, lines, receipts = zip(*some, strict=True)
        origins = Origins(numbers, files, lines) if any(files) else Origins(numbers)
        yield Objects(records, origins._replace(receipts=receipts) if any(receipts) else origins)
