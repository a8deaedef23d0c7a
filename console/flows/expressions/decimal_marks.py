"""Reads a field's text by the decimal mark that its records show, where an expression or a formula names none."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from console.flows.errors import MissingField
from console.flows.expressions.access import Frame
from console.flows.records.batches import Column
from console.flows.records.decimal_marks import Evidence, marks_for, texts_in
from console.flows.records.field_names import value_in
from console.flows.records.numbers import in_two_ways
from console.flows.records.results import SIDES, Result
from console.flows.records.values import types_in

EVIDENCE = "decimal marks"  # among the names, that of `row`. No expression can spell it

_DEPEND_ON_MARK = re.compile(r",\d"), re.compile(r"\.\d\d\d")  # apart, they are several times quicker to look for
_TO_PLAIN = {".": str.maketrans("", "", ","), ",": str.maketrans(",", ".", ".")}


class _Field(NamedTuple):
    mark: str
    values: Column | None  # as they came, unless the column holds lists of them


def respelt(frame: Frame, column: Column, paths: Sequence[Sequence[str]], hint: str, equal_to: Column = ()) -> Column:
    """The column, which was made from those names, with its numbers in plain spelling. One in doubt is refused.

    `equal_to` is what it is about to be tested against. Two texts may well be codes, and so are in no doubt.
    """
    if list in (types := types_in(column)):
        return [respelt(frame, each, paths, hint) if type(each) is list else each for each in column]
    texts = texts_in(column) if str in types else ""
    if not any(each.search(texts) for each in _DEPEND_ON_MARK):
        return column
    fields = [field for path in paths for field in _field_at(frame, path)]
    if "," not in texts and all(field.mark in ("", ".") for field in fields):
        return column

    def plain(at: int, text: Any) -> Any:
        other = equal_to[at] if equal_to else None
        if type(text) is not str or text == other or not (fit := marks_for(text)):
            return text
        # Text that was rewritten on the way is no longer spelt as its field is.
        marks = {mark for mark, values in fields if values is None or text.strip() in str(values[at])} - {""}
        if len(marks) == 1 and marks <= fit:
            return text.translate(_TO_PLAIN[marks.pop()])
        if marks and len(fit) == 2 and "." in text and type(other) is not str:
            raise in_two_ways(text, hint)
        return text

    return [plain(at, text) for at, text in enumerate(column)]


def _field_at(frame: Frame, path: Sequence[str]) -> Iterator[_Field]:
    name, *rest = path
    if name == "row" and rest and (evidence := frame.names.get(EVIDENCE)):
        with suppress(MissingField):
            yield _Field(evidence.mark_of(field := ".".join(rest)), frame.rows.named(field))
    elif type(result := frame.names.get(name)) is Result:
        if rest and rest[0] in SIDES:
            result = result.side(rest.pop(0))
        if rest[1:] and rest[0] in ("first", "row", "records"):
            mark = Evidence([result]).mark_of(".".join(rest[1:]))
            value = None if rest[0] == "records" else [reduce(value_in, rest[1:], result.part("first"))] * frame.size
            yield _Field(mark, value)
