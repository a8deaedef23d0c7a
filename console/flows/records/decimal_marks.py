"""What some records show of the decimal mark of a field. Alone, 1.200 could be 1.2 or twelve hundred."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from console.flows.errors import MissingField
from console.flows.records.batches import Column
from console.flows.records.numbers import MAX_DIGITS, marks_that_fit
from console.flows.records.results import Result
from console.flows.records.store import Records

IN_DOUBT = "?"

_AS_ONES = str.maketrans("23456789", "11111111")  # numbers that differ only so are spelt alike
_WITHOUT_LETTERS = re.compile(r"^[^a-zA-Z\n]++$", re.MULTILINE)
_marks_for = lru_cache(maxsize=4096)(marks_that_fit)


@dataclass
class Evidence:
    """It is about all of a step's records, so that no result depends on where a batch ends."""

    results: Sequence[Result]
    declared: Collection[str] = ()  # the fields that the step reads with a decimal comma, casefolded
    is_partial: bool = False  # they are stored records, without the others that they were read with

    def mark_of(self, field: str) -> str:
        """A point, a comma, IN_DOUBT, or nothing if there is no sign of either."""
        marks = {mark for result in self.results for mark in _marks_in(result.records, field)}
        if field.casefold() in self.declared:
            marks.add(",")
        if len(marks) == 1:
            return marks.pop()
        return IN_DOUBT if marks or self.suggests_comma else ""

    @cached_property
    def suggests_comma(self) -> bool:
        """Other fields only raise a doubt, since they may have come from elsewhere, or be no numbers at all."""
        stores = [each.records for each in self.results]
        stores += [records for each in self.results if each.first_read for records in each.first_read.stores]
        marks = {mark for records in stores for mark in _marks_in(records, None)}
        return "," in marks or (not marks and (self.is_partial or any(each.has_semicolons for each in stores)))


def marks_for(text: str) -> frozenset[str]:
    """The decimal marks with which the text is a number or an amount."""
    return _marks_for(text.translate(_AS_ONES)) if len(text) <= MAX_DIGITS else frozenset()


def texts_in(column: Column) -> str:
    """All that is text in it, a line for each value."""
    try:
        return "\n".join(column)
    except TypeError:
        return "\n".join(value for value in column if type(value) is str)


def _marks_in(records: Records, field: str | None) -> set[str]:
    """Those of the values that allow only one, in a field or in all. Among all, 10.20.100.200 shows no comma."""
    if field not in records.decimal_marks:
        shapes = (shape for column in _columns(records, field) for shape in _shapes(column))
        records.decimal_marks[field] = {
            mark for shape in shapes if len(fit := marks_for(shape)) == 1 for mark in fit if field or mark in shape
        }
    return records.decimal_marks[field]


def _shapes(column: Column) -> Iterable[str]:
    texts = texts_in(column)
    return set(_WITHOUT_LETTERS.findall(texts.translate(_AS_ONES))) if "." in texts or "," in texts else ()


def _columns(records: Records, field: str | None) -> Iterator[Column]:
    for batch in records.batches():
        with suppress(MissingField):
            yield from [batch.named(field)] if field else map(batch.column, batch.fields)
