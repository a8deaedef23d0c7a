"""A condition: rows of field, comparison and value, or an expression where rows can't say it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from console.common.times import has_time_of_day
from console.flows.fields import FormField
from console.integrations.designer.field_refs import LITERALS, Pick
from console.pages.designer.conditions import COMPARISONS, ConditionRows, Test, rows_of
from console.pages.designer.controls.base import Posted, Widget, options_html, same_lines
from console.pages.designer.controls.picker import Picker
from console.pages.designer.controls.texts import Box
from console.pages.designer.suggestions import Options, Suggestions

ANY_VALUE = "value"
_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)*")
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?\b.*|\d\d?[./]\d\d?[./]\d{4}\b.*")
_DAYS = ("date_only", "day", "week", "month")  # the conversions that leave no time of day
_CONVERTERS = {"number": "number", "time": "date", "boolean": "boolean"}


class LeftOperand(Picker):
    literals = {}


class Compared(Picker):
    """Nobody need say what kind of value they typed, unless it is not the kind that it would be taken for."""

    literals = {ANY_VALUE: "A value"} | LITERALS
    pick = Pick(ANY_VALUE)
    against = ""  # the kind of the other side
    comparison = "eq"

    def read(self, posted: Posted) -> None:
        super().read(posted)
        if self.pick.source == ANY_VALUE:
            self.pick = self.pick._replace(source=self._taken_for())

    @property
    def source(self) -> str:
        return ANY_VALUE if self.pick.source == self._taken_for() else self.pick.source

    def groups(self) -> Options:
        groups = super().groups()
        del groups["Typed"]
        return groups | {"": {ANY_VALUE: "A value"}, "Typed as": LITERALS}

    def _taken_for(self) -> str:
        typed = self.pick.typed.strip()
        if not typed or COMPARISONS[self.comparison].is_test:
            return "text"
        if self.against in ("number", "time"):
            return self.against
        if self.against == "text" and self.comparison in ("eq", "ne"):
            return "text"
        return "time" if _DATE.fullmatch(typed) else "number" if _NUMBER.fullmatch(typed) else "text"


class TestRow(NamedTuple):
    name: str
    left: LeftOperand
    right: Compared

    @property
    def takes_value(self) -> bool:
        return COMPARISONS[self.right.comparison].takes_value

    def options(self) -> str:
        times = self.right.against == "time"
        labels = {key: (times and each.for_times) or each.label for key, each in COMPARISONS.items()}
        return options_html({"": labels}, self.right.comparison)

    def test(self) -> Test:
        return Test(self.left.pick, self.right.comparison, self.right.pick if self.takes_value else Pick("text"))

    def convert(self) -> None:
        """Text never turns into a number by itself, so a field that may be text is converted, where it can be seen."""
        right, left = self.right, self.left.pick
        wanted = "boolean" if right.comparison in ("true", "false") else ""
        if self.takes_value and not COMPARISONS[right.comparison].is_test:
            picked = right.offers.kind_of(right.pick, right.field.per_record)
            wanted = picked if right.pick.path else right.pick.source
        if wanted in _CONVERTERS and right.against in ("text", "") and left.path and not left.conversions:
            self.left.pick = left._replace(conversions=((_CONVERTERS[wanted], ""),))
        if self._means_whole_day():
            self.left.pick = self.left.pick._replace(conversions=(*self.left.pick.conversions, ("date_only", "")))

    def _means_whole_day(self) -> bool:
        """A typed date is its midnight, but “on or before 31 January” must take in the whole of that day."""
        right, left = self.right, self.left.pick
        return (
            right.comparison in ("eq", "ne", "gt", "lteq")
            and right.pick.source == "time"
            and bool(right.pick.typed)
            and not has_time_of_day(right.pick.typed)
            and right.offers.kind_of(left, right.field.per_record) == "time"
            and not any(key in _DAYS for key, _ in left.conversions[-1:])
        )


class ConditionControl(Widget):
    template = "condition"
    is_group = True

    def __init__(self, field: FormField, name: str, offers: Suggestions) -> None:
        super().__init__(field, name, offers)
        self.rows: list[TestRow] = []
        self.joiner = "and"
        self.expression: Box | None = None

    def load(self, value: Any) -> None:
        if rows := rows_of(value or ""):
            self.expression, self.joiner, self.rows = None, rows.joiner, []
            for position, test in enumerate(rows.tests):
                self.rows.append(row := self._row(f"{self.name}.{position}", position))
                row.left.load(test.left)
                self._compare(row, test.comparison)
                row.right.load(test.right)
        else:
            self._write_out(value)

    def read(self, posted: Posted) -> None:
        if f"{self.name}.expression" in posted.data:
            text = posted.text(f"{self.name}.expression")
            if posted.asks("rows", self.name):
                return self.load(text if rows_of(text) else "")
            return self._write_out(text)
        self.expression, self.joiner = None, "or" if posted.text(f"{self.name}.joiner") == "or" else "and"
        self.rows = list(self._read_rows(posted))
        return self._write_out(self.value() or "") if posted.asks("expression", self.name) else None

    def state(self) -> object:
        return same_lines(self.expression.text) if self.expression else self._tests()

    def value(self) -> Any:
        if self.expression:
            return self.expression.value()
        for row in self.rows:
            row.convert()
        return self._tests().template() or None

    @property
    def help(self) -> str:
        hint = "Write dates as 2027-01-31. A time that names no zone is on the same clock as the field."
        return (
            hint
            if any(row.right.against == "time" for row in self.rows)
            else ""
            if self.field.per_record
            else super().help
        )

    def fits_rows(self) -> bool:
        return bool(self.expression and rows_of(self.expression.text))

    def _tests(self) -> ConditionRows:
        return ConditionRows(tuple(row.test() for row in self.rows), self.joiner)

    def _read_rows(self, posted: Posted) -> Iterator[TestRow]:
        for position, name in enumerate(posted.rows(self.name) or [f"{self.name}.0"]):
            row = self._row(name, position)
            if not posted.asks("remove", name):
                row.left.read(posted)
                self._compare(row, posted.text(f"{name}.comparison"))
                row.right.read(posted)
            else:
                row.right.load(Pick("text"))
            yield row

    def _row(self, name: str, position: int) -> TestRow:
        left, right = (
            LeftOperand(self.field, f"{name}.left", self.offers),
            Compared(self.field, f"{name}.right", self.offers),
        )
        left.label, right.label = f"Field {position + 1}", f"Value {position + 1}"
        return TestRow(name, left, right)

    def _compare(self, row: TestRow, comparison: str) -> None:
        row.right.comparison = comparison if comparison in COMPARISONS else "eq"
        row.right.against = self.offers.kind_of(row.left.pick, self.field.per_record)

    def _write_out(self, text: str) -> None:
        self.expression = Box(self.field, f"{self.name}.expression", self.offers)
        self.expression.is_bare = True
        self.expression.load(text)
