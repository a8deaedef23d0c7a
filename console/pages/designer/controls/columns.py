"""A file's columns: a row for each, whose widths can be marked on a sample line."""

import re
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from console.common.errors import Invalid
from console.flows.fields import FormField, form_of
from console.flows.formats.columns import ColumnLayout
from console.pages.designer.controls.base import Posted, Widget
from console.pages.designer.controls.choices import Choice, NameChoice
from console.pages.designer.controls.rows import ListRows
from console.pages.designer.controls.texts import Number, Text
from console.pages.designer.suggestions import Suggestions

MAX_SAMPLE = 2000

_CONTROLS: dict[str, type[Text]] = {"width": Number, "align": Choice, "fill": Text, "decimals": Number}


class ColumnField(NameChoice):
    blank = "None: a filler"


class ColumnRow(Widget):
    """Its parts are drawn by the rows around it."""

    def __init__(self, field: FormField, name: str, suggestions: Suggestions) -> None:
        super().__init__(field, name, suggestions)
        controls = _CONTROLS | {"name": ColumnField if suggestions.node.source else Text}
        self.parts = {
            each.name: controls[each.name](each, f"{name}.{each.name}", suggestions) for each in form_of(ColumnLayout)
        }

    def load(self, value: Any) -> None:
        for name, part in self.parts.items():
            part.load((value or {}).get(name))

    def read(self, posted: Posted) -> None:
        for part in self.parts.values():
            part.read(posted)

    def state(self) -> object:
        return [part.state() for part in self.parts.values()]

    def value(self) -> Any:
        given = {name: value for name, part in self.parts.items() if (value := part.value()) not in (None, " ")}
        return given["name"] if given.keys() == {"name"} else given

    @property
    def width(self) -> int:
        try:
            return max(0, self.parts["width"].value() or 0)
        except Invalid:
            return 0

    def labelled_parts(self) -> list[Text]:
        for part in self.parts.values():
            part.label = f"{self.label}: {part.field.title.lower()}"
        return list(self.parts.values())


class SampleSpan(NamedTuple):
    """The characters of the sample that one column has, or that none has yet."""

    is_column: bool
    characters: list[tuple[int, str]]  # each with its position, from 1


class ColumnRows(ListRows):
    """The sample stays on the page and is never stored, since it is likely to be a real record."""

    template = "columns"
    sample = ""

    def __init__(self, field: FormField, name: str, suggestions: Suggestions) -> None:
        super().__init__(field, name, suggestions, item=ColumnRow)

    @property
    def has_widths(self) -> bool:
        typed = (column.parts[name].text for column, _, _ in self._spans() for name in _CONTROLS)
        return self.suggestions.node.step.get("format") == "fixed" or any(typed)

    def read(self, posted: Posted) -> None:
        super().read(posted)
        self.sample = posted.text(f"{self.name}.sample")[:MAX_SAMPLE]
        name, _, position = posted.of.rpartition(".")
        if (posted.do, name) == ("mark", self.name) and re.fullmatch("[1-9][0-9]{0,3}", position):
            self._mark(int(position))

    def _mark(self, position: int) -> None:
        """Ends a column after that character or, if one ends there already, joins it to the next."""
        self.rows = [row for row in self.rows if any(part.text for part in _column(row.item).parts.values())]
        spans = self._spans()
        index = next((at for at, (each, _, end) in enumerate(spans) if not each.width or position <= end), len(spans))
        if index == len(spans):
            self._insert(index, position - (spans[-1][2] if spans else 0))
            return
        column, start, end = spans[index]
        if position != end:
            column.parts["width"].load(position - start)
            if position < end:
                self._insert(index + 1, end - position)
        elif index + 1 < len(self.rows):
            column.parts["width"].load(column.width + _column(self.rows.pop(index + 1).item).width)
        else:
            self.rows.pop()

    def _insert(self, index: int, width: int) -> None:
        """When reading, it gets a name, since one without would silently be left out."""
        taken = {column.parts["name"].text for column, _, _ in self._spans()}
        name = next(each for n in range(index + 1, index + len(taken) + 2) if (each := f"column_{n}") not in taken)
        self.append("", {"name": "" if self.suggestions.node.source else name, "width": width})
        self.rows.insert(index, self.rows.pop())

    def _spans(self) -> list[tuple[ColumnRow, int, int]]:
        columns = [_column(row.item) for row in self.rows]
        edges = pairwise(accumulate((column.width for column in columns), initial=0))
        return [(column, start, end) for column, (start, end) in zip(columns, edges, strict=True)]

    def placed_rows(self) -> list[tuple[Any, str, str]]:
        """Each with its positions, as a bank's specification gives them, and its share of the sample."""
        return [
            (row, f"{start + 1}–{end}" if end > start else "", self.sample[start:end])
            for row, (_, start, end) in zip(self.rows, self._spans(), strict=True)
        ]

    def stretches(self) -> list[SampleSpan]:
        characters, spans = list(enumerate(self.sample, start=1)), self._spans()
        marked = [SampleSpan(True, characters[start:end]) for _, start, end in spans]
        rest = SampleSpan(False, characters[spans[-1][2] if spans else 0 :])
        return [stretch for stretch in [*marked, rest] if stretch.characters]


def _column(item: Widget) -> ColumnRow:
    assert isinstance(item, ColumnRow)
    return item
