"""Finds the fields that an expression's text was made from, so as to read it by their decimal marks."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any, NamedTuple

from console.flows.errors import MissingField
from console.flows.expressions.access import Frame
from console.flows.records import decimal_marks
from console.flows.records.batches import Column
from console.flows.records.decimal_marks import AS_POINT, BOTH, SUSPECT, signs_in
from console.flows.records.field_names import value_in
from console.flows.records.results import SIDES, Result
from console.flows.records.store import records_of

# Among the names, the fields of `row` that the step reads with a decimal comma, casefolded. No expression can spell it.
COMMA_FIELDS = "comma fields"
SOURCE_OF_ROWS = "source of rows"  # likewise, all the records of which `rows` are some

Paths = Sequence[Sequence[str]]
Respell = Callable[[Column], Column]

_DIGITS_AND_MARKS = re.compile(r"[\d.,]+")


class _Field(NamedTuple):
    mark: str
    values: Column | None  # as they came, unless the text may be any record's


def respelt(
    frame: Frame,
    column: Column,
    paths: Paths,
    hint: str,
    *,
    equal_to: Column = (),
    beside: Paths = (),
    only_checks: bool = False,
    is_coarse: bool = False,
) -> Column:
    """The column, which was made from those names, with its numbers in plain spelling. One in doubt is refused, unless
    there is no `hint`.

    `equal_to` is what it is about to be tested against. Two texts may well be codes, and so are in no doubt.
    Text that is no field's is in doubt `beside` a field that may have a decimal comma.
    With `only_checks` nothing is respelt, and 1.200 is refused unless it surely has a decimal point.
    `is_coarse` is as for `mark_of`.
    """
    if not (signs := signs_in(column)):
        return column
    fields = _fields_at(frame, paths, is_coarse=is_coarse) or [
        _Field(SUSPECT, None) for field in _fields_at(frame, beside) if field.mark not in AS_POINT
    ]
    if signs == "." and all(field.mark in AS_POINT for field in fields):
        return column

    def plain(value: Any, at: int) -> Any:
        if type(value) is list:
            return [plain(item, at) for item in value]
        other = equal_to[at] if equal_to else None
        if type(value) is not str or value == other or not (digits := _DIGITS_AND_MARKS.search(value)):
            return value
        # Digits that were rewritten on the way are no longer spelt as their field is.
        marks = {mark for mark, values in fields if mark and (values is None or digits[0] in str(values[at]))}
        if only_checks:
            marks = {SUSPECT} if marks - {"."} else set()
        return decimal_marks.respelt(value, BOTH if len(marks) > 1 else "".join(marks), hint * (type(other) is not str))

    return [plain(value, at) for at, value in enumerate(column)]


def respellers(frame: Frame, paths: Paths, hint: str) -> list[Respell]:
    """For a filter that takes values out of lists itself: for each record, what respells those."""

    def of(at: int) -> Respell:
        return lambda values: respelt(frame.take([at]), [list(values)], paths, hint)[0] if signs_in(values) else values

    return list(map(of, range(frame.size)))


def _fields_at(frame: Frame, paths: Paths, *, is_coarse: bool = False) -> list[_Field]:
    return [field for path in paths for field in _field_at(frame, *path, is_coarse=is_coarse)]


def _field_at(frame: Frame, name: str, *rest: str, is_coarse: bool) -> Iterator[_Field]:
    mark_of = partial(decimal_marks.mark_of, is_coarse=is_coarse)
    if name == "row" and frame.batch and (records := records_of(frame.batch)):
        field = _field_in(rest)
        mark = mark_of(records, field)
        if field.casefold() in frame.names.get(COMMA_FIELDS, ()):
            mark = BOTH if "." in mark else ","
        with suppress(MissingField):
            yield _Field(mark, frame.batch.named(field) if field else None)
    elif name == "rows" and (records := frame.names.get(SOURCE_OF_ROWS)):
        yield _Field(mark_of(records, _field_in(rest[1:])), None)
    elif type(result := frame.names.get(name)) is Result:
        if rest and rest[0] in SIDES:
            result, rest = result.side(rest[0]), rest[1:]
        match rest:
            case ["records", index, *path] if _is_index(index):
                yield _Field(mark_of(result.records, _field_in(path)), None)
            case ["records", *path]:
                yield _Field(mark_of(result.records, _field_in(path)), None)
            case ["first" | "row", *path] if field := _field_in(path):
                value = reduce(value_in, path[: field.count(".") + 1], result.part("first"))
                yield _Field(mark_of(result.records, field), [value] * frame.size)
            case ["first_line" | "last_line", *_]:
                yield _Field(mark_of(result.records, ""), None)


def _field_in(path: Sequence[str]) -> str:
    """As far as the first list."""
    end = next((at for at, part in enumerate(path) if at and _is_index(part)), None)
    return ".".join(path[:end])


def _is_index(part: str) -> bool:
    return part.removeprefix("-").isdecimal()
