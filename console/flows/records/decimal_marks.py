"""Reads a field's text by the decimal mark that its records show. Alone, 1.200 could be 1.2 or twelve hundred.

Whatever makes numbers of a record's text, with no mark named, respells it here first. The mark is judged from all of a
step's records, so that no result depends on where a batch ends.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import starmap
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
_BESIDE_UNIT = re.compile(r"(?:[A-Z]{3} ?)?([^a-zA-Z]++)(?<![.,])[a-zA-Z]{0,3}")  # as in 12,50 EUR
_TIME_OR_SECTION = re.compile(r"\d\d?\.\d\d?")  # as countries with decimal commas write them
_NOT_A_MARK = re.compile("[^.,]")
_EITHER = "either"
_TEXT = "", ""
_OPEN = "open", ""  # in the tally of all fields: the columns in which a point may part thousands
_marks_for_shape = lru_cache(maxsize=4096)(marks_that_fit)


def in_plain_spelling(records: Records | None, field: str, column: Column, hint: str = SAY_MARK) -> Column:
    """Some of the field's values, with a decimal point and no thousands mark. One that is in doubt is refused."""
    mark = mark_needed(records, field, column)
    return [respelt(value, mark, hint) for value in column] if mark else column


def for_ordering(records: Records, field: str, column: Column) -> Column:
    """As `in_plain_spelling`, but for a field whose order does not depend on the mark, which may well hold codes."""
    if not mark_needed(records, field, column):
        return column
    tally = _tally(records, field)
    numbers = tally.total() - tally[_TEXT]
    are_alike = tally[_EITHER, "."] == numbers  # so all are a thousand times as much, or none is
    return column if are_alike or numbers < tally[_TEXT] else in_plain_spelling(records, field, column)


def mark_needed(records: Records | None, field: str, column: Column, *, is_coarse: bool = False) -> str:
    """The field's mark, or nothing if these of its values can be read as they stand, as nearly all can."""
    if not (records and (signs := signs_in(column))):
        return ""
    return "" if (mark := mark_of(records, field, is_coarse=is_coarse)) in AS_POINT and signs == "." else mark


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


def mark_of(records: Records, field: str, *, is_coarse: bool = False) -> str:
    """With no field, only whether there is cause for doubt.

    What takes the numbers `is_coarse` if it has no third decimal place, which speaks against 1.200 being 1.2.
    """
    if field not in (fields := records.fields):
        field = next(iter(spellings(field, fields)), field)
    if field not in records.decimal_marks:
        records.decimal_marks[field] = _judged(records, field)
    mark = records.decimal_marks[field]
    tables = filter(_is_unmarked_table, _as_first_read(records)) if is_coarse and not mark else ()
    return SUSPECT if any(_tally(table, None)[_OPEN] for table in tables) else mark


def unsettled(records: Records) -> tuple[str, str] | None:
    """A field and a value that could be read in two ways, in a table that neither states nor shows its mark."""
    for batch in records.batches() if _is_unmarked_table(records) else ():
        for field in batch.fields:
            is_open = signs_in(column := batch.column(field)) and mark_of(records, field) in ("", SUSPECT)
            for value in column if is_open else ():
                if type(value) is str and signs_in([value]) and len(_marks_for(value)) == 2:
                    return field, value
    return None


def _is_unmarked_table(records: Records) -> bool:
    return records.stated_mark == "" and not _shown_by(records, None)


def _judged(records: Records, field: str) -> str:
    if stated := _stated_for(records, field):
        return stated
    wholes = [records]
    while whole := wholes[-1].whole:
        wholes.append(whole)
    for whole in wholes if field else ():
        if shown := _shown_by(whole, field):
            return BOTH if shown == BOTH or _may_be_stray(whole, field, shown) else shown
    return SUSPECT if any(map(_suggests_comma, _as_first_read(records))) else ""


def _stated_for(records: Records, field: str) -> str:
    """The mark that the step which read the field names, if it has only been copied since. Several must agree."""
    if records.whole and field in records.whole.fields:
        return _stated_for(records.whole, field)
    if name := records.copied.get(field):
        originals = [(source, own) for source in records.sources for own in spellings(name, source.fields)]
        if not any(starmap(_stated_for, originals)):
            return ""
        marks = set(starmap(mark_of, originals))
        return marks.pop() if len(marks) == 1 else "" if marks.issubset(AS_POINT) else BOTH
    if not (stated := records.stated_mark) or field not in records.fields:
        return ""
    return stated if _shown_by(records, field) in ("", stated) else BOTH


def _may_be_stray(records: Records, field: str, mark: str) -> bool:
    """Whether the mark may be a typing slip, which must not make other values a thousand times as much."""
    tally, other = _tally(records, field), BOTH.replace(mark, "")
    if not tally[_EITHER, other]:
        return False
    reads = list(_as_first_read(records))
    usual = "," if any(each.has_semicolons for each in reads) else "."
    is_outnumbered = mark != usual and tally[_EITHER, other] > tally[mark, mark] + tally[mark, other]
    return is_outnumbered or any(each.were_stored or other in _shown_by(each, None) for each in reads)


def _shown_by(records: Records, field: str | None) -> str:
    """The marks of the values that allow only one, in a field or in all. Among all, 10.20.100.200 shows no comma."""
    tally = _tally(records, field)
    return "".join(mark for mark in BOTH if tally[mark, mark] or (field and tally[mark, BOTH.replace(mark, "")]))


def _tally(records: Records, field: str | None) -> Counter[tuple[str, str]]:
    """How many texts there are of each spelling, in a field or in all."""
    if field not in records.spellings:
        tally = Counter[tuple[str, str]]()
        has_times = not field and records.has_semicolons
        for column in _columns(records, field):
            texts = _texts_in(column, (list,) if field else (list, dict))
            tally[_OPEN] += not field and bool(_POINT_OR_THOUSANDS.search(texts))
            if field or "." in texts or "," in texts:
                for shape, count in Counter(texts.translate(_AS_ONES).split("\n")).items():
                    if shape and not (has_times and _TIME_OR_SECTION.fullmatch(shape)):
                        tally[_spelling_of(shape)] += count
        records.spellings[field] = tally
    return records.spellings[field]


def _spelling_of(text: str) -> tuple[str, str]:
    """The decimal mark with which it is a number, or _EITHER; and the last point or comma that it has."""
    if not ((found := _BESIDE_UNIT.fullmatch(text)) and (marks := _marks_for(found[1]))):
        return _TEXT
    return "".join(marks) if len(marks) == 1 else _EITHER, _NOT_A_MARK.sub("", found[1])[-1:]


def _suggests_comma(records: Records) -> bool:
    """Other fields only raise a doubt, since they may have come from elsewhere, or be no numbers at all."""
    shown = records.stated_mark or _shown_by(records, None)
    return "," in shown or (not shown and (records.has_semicolons or records.were_stored))


def _as_first_read(records: Records) -> Iterator[Records]:
    waiting, met = [records], {records}
    while waiting:
        made_from = {*(each := waiting.pop()).sources, *filter(None, [each.whole])}
        if not made_from or each.stated_mark is not None:  # a call for each record reads replies of its own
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
