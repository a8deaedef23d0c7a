"""Reads a field's text by the decimal mark that its records show. Alone, 1.200 could be 1.2 or twelve hundred.

Whatever makes numbers of a record's text, with no mark named, respells it here first. The mark is judged from all of a
step's records, so that no result depends on where a batch ends.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from console.flows.errors import MissingField
from console.flows.records.batches import Column
from console.flows.records.field_names import spellings
from console.flows.records.numbers import GAPS, MAX_DIGITS, SAY_MARK, in_two_ways, marks_that_fit
from console.flows.records.store import Records
from console.flows.records.values import types_in

# A field's mark is a point, a comma, nothing if there is no sign of either, or one of these.
BOTH, SUSPECT = ",.", "?"  # its values show each; or they show neither, and their file suggests a comma
AS_POINT = ("", ".")

_COMMA = re.compile(r",\d")
_POINT_OR_THOUSANDS = re.compile(r"\.\d\d\d(?!\d)(?<![:\d]\d\d\d\.\d\d\d)(?<!:\d\d\.\d\d\d)")
_TO_PLAIN = {".": str.maketrans("", "", f",{GAPS}"), ",": str.maketrans(",", ".", f".{GAPS}")}
_NEVER_READ = re.compile("[¥\u20a0-\u20c0]")  # with these signs it is refused, and should be quoted as it came
_AS_ONES = str.maketrans("23456789", "11111111")  # numbers that differ only so are spelt alike
_BESIDE_UNIT = re.compile(r"^(?:[A-Z]{3} ?)?([^a-zA-Z\n]++)(?<![.,])[a-zA-Z]{0,3}$", re.MULTILINE)  # as in 12,50 EUR
_AS_IF_NUMBER = re.compile(r"\d\d?\.\d\d?")  # a time of day or a section, in a country with decimal commas
_marks_for_shape = lru_cache(maxsize=4096)(marks_that_fit)


def in_plain_spelling(records: Records | None, field: str, column: Column, hint: str = SAY_MARK) -> Column:
    """Some of the field's values, with a decimal point and no thousands mark. One that is in doubt is refused."""
    mark = mark_needed(records, field, column)
    return [respelt(value, mark, hint) for value in column] if mark else column


def for_ordering(records: Records, field: str, column: Column) -> Column:
    """As `in_plain_spelling`, but for a field whose order does not depend on the mark, which may well hold codes."""
    if not mark_needed(records, field, column):
        return column
    if field not in records.is_ordered_by_mark:
        shapes = Counter[str]()
        for values in _columns(records, field):
            shapes.update(_texts_in(values).translate(_AS_ONES).splitlines())
        numbers = [shape for shape in shapes if _marks_for(shape)]
        are_alike = all(is_in_doubt(shape, SUSPECT) for shape in numbers)  # a thousand times as much, or not
        is_mostly_numbers = 2 * sum(map(shapes.__getitem__, numbers)) >= shapes.total() - shapes[""]
        records.is_ordered_by_mark[field] = is_mostly_numbers and not are_alike
    return in_plain_spelling(records, field, column) if records.is_ordered_by_mark[field] else column


def mark_needed(records: Records | None, field: str, column: Column) -> str:
    """The field's mark, or nothing if these of its values can be read as they stand, as nearly all can."""
    if not (records and (signs := signs_in(column))):
        return ""
    return "" if (mark := mark_of(records, field)) in AS_POINT and signs == "." else mark


def signs_in(column: Column) -> str:
    """A comma if a text has one before a digit, or else a point if one may part thousands, or else nothing."""
    texts = _texts_in(column)
    return "," if "," in texts and _COMMA.search(texts) else "." if _POINT_OR_THOUSANDS.search(texts) else ""


def respelt(value: Any, mark: str, hint: str = "") -> Any:
    """With a `hint`, one that is in doubt is refused. Whatever is no number with that mark stays as it is."""
    if type(value) is not str or _NEVER_READ.search(value):
        return value
    if mark in _marks_for(value):
        return value.translate(_TO_PLAIN[mark])
    if hint and is_in_doubt(value, mark):
        raise in_two_ways(value, hint)
    return value


def is_in_doubt(value: Any, mark: str) -> bool:
    """For 1.200. No reader takes 1,200 without being told the mark."""
    return mark in (BOTH, SUSPECT) and type(value) is str and "." in value and len(_marks_for(value)) == 2


def mark_of(records: Records, field: str) -> str:
    """With no field, only whether there is cause for doubt."""
    if field not in (fields := records.fields):
        field = next(iter(spellings(field, fields)), field)
    if field not in records.decimal_marks:
        whole, shown = records, _shown_by(records, field) if field else ""
        while field and not shown and whole.whole:
            shown = _shown_by(whole := whole.whole, field)
        records.decimal_marks[field] = shown or SUSPECT * any(map(_suggests_comma, _as_first_read(records)))
    return records.decimal_marks[field]


def _shown_by(records: Records, field: str | None) -> str:
    """The marks of the values that allow only one, in a field or in all. Among all, 10.20.100.200 shows no comma."""
    if field not in records.marks_shown:
        shapes: set[str] = set()
        for column in _columns(records, field):
            texts = _texts_in(column, (list,) if field else (list, dict))
            if "." in texts or "," in texts:
                shapes.update(_BESIDE_UNIT.findall("\n".join(set(texts.translate(_AS_ONES).split("\n")))))
        if not field and records.has_semicolons:
            shapes = set(filterfalse(_AS_IF_NUMBER.fullmatch, shapes))
        sure = [(shape, mark) for shape in shapes if len(fit := _marks_for(shape)) == 1 for mark in fit]
        records.marks_shown[field] = "".join(sorted({mark for shape, mark in sure if field or mark in shape}))
    return records.marks_shown[field]


def _suggests_comma(records: Records) -> bool:
    """Other fields only raise a doubt, since they may have come from elsewhere, or be no numbers at all."""
    shown = _shown_by(records, None)
    return "," in shown or (not shown and (records.has_semicolons or records.were_stored))


def _as_first_read(records: Records) -> Iterator[Records]:
    waiting, met = [records], {records}
    while waiting:
        made_from = {*(each := waiting.pop()).sources, *filter(None, [each.whole])}
        if not made_from:
            yield each
        waiting += made_from - met
        met |= made_from


def _marks_for(text: str) -> frozenset[str]:
    """The decimal marks with which the text is a number or an amount."""
    return _marks_for_shape(text.translate(_AS_ONES)) if len(text) <= MAX_DIGITS else frozenset()


def _texts_in(column: Column, within: tuple[type, ...] = (list,)) -> str:
    """All the text in it, and within its values of those types, a line for each."""
    try:
        return "\n".join(column)
    except TypeError:
        if types_in(column).isdisjoint([str, *within]):
            return ""
    texts = [value for value in column if type(value) is str]
    level = [value for value in column if type(value) in within]
    while level := [value for each in level for value in (each.values() if type(each) is dict else each)]:
        texts += [value for value in level if type(value) is str]
        level = [value for value in level if type(value) in within]
    return "\n".join(texts)


def _columns(records: Records, field: str | None) -> Iterator[Column]:
    for batch in records.batches():
        with suppress(MissingField):
            yield from [batch.named(field)] if field else map(batch.column, batch.fields)
