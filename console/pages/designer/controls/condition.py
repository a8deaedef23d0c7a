"""A condition: rows of field, comparison and value, or a formula or an expression where rows can't say it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from console.common.errors import Invalid
from console.common.times import has_time_of_day
from console.integrations.designer import typed_formulas
from console.integrations.designer.conditions import COMPARISONS, Clause, ConditionRows, rows_of
from console.integrations.designer.field_refs import LITERALS, FieldRef
from console.pages.designer.controls.base import Posted, Widget, options_html
from console.pages.designer.controls.picker import Picker
from console.pages.designer.controls.texts import TemplateBox
from console.pages.designer.suggestions import Options
from console.pages.shared.forms import same_lines

ANY_VALUE = "value"
_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)*")
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?\b.*|\d\d?[./]\d\d?[./]\d{4}\b.*")
_DAYS = ("date_only", "day", "week", "month")  # the conversions that leave no time of day
_CONVERTERS = {"number": "number", "time": "date", "boolean": "boolean"}


class LeftOperand(Picker):
    literals = {}


class RightOperand(Picker):
    """Infers the kind of a typed value. The kind shows in the list only if the user chose another."""

    literals = {ANY_VALUE: "A value"} | LITERALS
    ref = FieldRef(ANY_VALUE)
    against = ""  # the kind of the other side
    comparison = "eq"

    def read(self, posted: Posted) -> None:
        super().read(posted)
        if self.ref.source == ANY_VALUE:
            self.ref = self.ref._replace(source=self._inferred_kind())

    @property
    def source(self) -> str:
        return ANY_VALUE if self.ref.source == self._inferred_kind() else self.ref.source

    def groups(self) -> Options:
        groups = super().groups()
        del groups["Typed"]
        return groups | {"": {ANY_VALUE: "A value"}, "Typed as": LITERALS}

    def _inferred_kind(self) -> str:
        typed = self.ref.typed.strip()
        if not typed or COMPARISONS[self.comparison].is_test:
            return "text"
        if self.against in ("number", "time"):
            return self.against
        if self.against == "text" and self.comparison in ("eq", "ne"):
            return "text"
        return "time" if _DATE.fullmatch(typed) else "number" if _NUMBER.fullmatch(typed) else "text"


class ClauseRow(NamedTuple):
    name: str
    left: LeftOperand
    right: RightOperand

    @property
    def takes_value(self) -> bool:
        return COMPARISONS[self.right.comparison].takes_value

    def options(self) -> str:
        times = self.right.against == "time"
        labels = {key: (times and each.for_times) or each.label for key, each in COMPARISONS.items()}
        return options_html({"": labels}, self.right.comparison)

    def clause(self) -> Clause:
        return Clause(self.left.ref, self.right.comparison, self.right.ref if self.takes_value else FieldRef("text"))

    def convert(self) -> None:
        """Text never turns into a number by itself, so a field that may be text is converted, where it can be seen."""
        right, left = self.right, self.left.ref
        wanted = "boolean" if right.comparison in ("true", "false") else ""
        if self.takes_value and not COMPARISONS[right.comparison].is_test:
            picked = right.suggestions.kind_of(right.ref, right.field.per_record)
            wanted = picked if right.ref.path else right.ref.source
        if wanted in _CONVERTERS and right.against in ("text", "") and left.path and not left.conversions:
            self.left.ref = left._replace(conversions=((_CONVERTERS[wanted], ""),))
        if self._means_whole_day():
            self.left.ref = self.left.ref._replace(conversions=(*self.left.ref.conversions, ("date_only", "")))

    def _means_whole_day(self) -> bool:
        """A typed date is its midnight, but “on or before 31 January” must take in the whole of that day."""
        right, left = self.right, self.left.ref
        return (
            right.comparison in ("eq", "ne", "gt", "lteq")
            and right.ref.source == "time"
            and bool(right.ref.typed)
            and not has_time_of_day(right.ref.typed)
            and right.suggestions.kind_of(left, right.field.per_record) == "time"
            and not any(key in _DAYS for key, _ in left.conversions[-1:])
        )


class ConditionControl(Widget):
    template = "condition"
    is_group = True
    rows: Sequence[ClauseRow] = ()
    joiner = "and"
    expression: TemplateBox | None = None
    stored: Sequence[Clause] = ()

    def load(self, value: Any) -> None:
        if rows := rows_of(value or ""):
            self.expression, self.joiner, self.stored = None, rows.joiner, rows.clauses
            self.rows = [self._row(f"{self.name}.{position}", position) for position in range(len(rows.clauses))]
            for row, clause in zip(self.rows, rows.clauses, strict=True):
                row.left.load(clause.left)
                self._compare(row, clause.comparison)
                row.right.load(clause.right)
        else:
            self._write_out(value)

    def read(self, posted: Posted) -> None:
        if f"{self.name}.expression" in posted.data:
            text = posted.text(f"{self.name}.expression")
            if posted.pressed("rows", self.name):
                return self.load(text if rows_of(text) else "")
            return self._write_out(text)
        self.expression, self.joiner = None, "or" if posted.text(f"{self.name}.joiner") == "or" else "and"
        self.rows = list(self._read_rows(posted))
        if formula := self._with_typed_formulas():
            return self._write_out(formula)
        if posted.pressed("formula", self.name) and self.as_formula:
            posted.focus = f"{self.name}.expression"
            return self._write_out(self.as_formula)
        return self._write_out(self.value() or "") if posted.pressed("expression", self.name) else None

    def state(self) -> object:
        return same_lines(self.expression.text) if self.expression else self._clauses()

    def value(self) -> Any:
        if self.expression:
            return self.expression.value()
        for row in self.rows:
            if row.clause() not in self.stored:  # a conversion would change what an untouched row lets through
                row.convert()
        return self._clauses().template() or None

    @property
    def help(self) -> str:
        if any(row.right.against == "time" for row in self.rows):
            return "Write dates as 2027-01-31. A time that names no zone is on the same clock as the field."
        return "" if self.field.per_record else super().help

    @property
    def as_formula(self) -> str | None:
        return typed_formulas.of_rows(self._clauses())

    def fits_rows(self) -> bool:
        return bool(self.expression and rows_of(self.expression.text))

    def _with_typed_formulas(self) -> str | None:
        """A value that has just been typed as =TODAY() makes the whole condition a formula."""
        stored = {clause.right.typed for clause in self.stored}
        clauses = tuple(
            clause._replace(right=FieldRef(typed_formulas.FORMULA, typed))
            if typed_formulas.is_formula(typed := clause.right.typed) and typed not in stored
            else clause
            for clause in self._clauses().clauses
        )
        if clauses == self._clauses().clauses:
            return None
        if formula := typed_formulas.of_rows(ConditionRows(clauses, self.joiner)):
            return formula
        raise Invalid("A value that begins with = is a formula, and these rows can't become one. Write it as a whole.")

    def _clauses(self) -> ConditionRows:
        return ConditionRows(tuple(row.clause() for row in self.rows), self.joiner)

    def _read_rows(self, posted: Posted) -> Iterator[ClauseRow]:
        for position, name in enumerate(posted.rows(self.name) or [f"{self.name}.0"]):
            row = self._row(name, position)
            if not posted.pressed("remove", name):
                row.left.read(posted)
                self._compare(row, posted.text(f"{name}.comparison"))
                row.right.read(posted)
            else:
                row.right.load(FieldRef("text"))
            yield row

    def _row(self, name: str, position: int) -> ClauseRow:
        left = LeftOperand(self.field, f"{name}.left", self.suggestions)
        right = RightOperand(self.field, f"{name}.right", self.suggestions)
        left.label, right.label = f"Field {position + 1}", f"Value {position + 1}"
        return ClauseRow(name, left, right)

    def _compare(self, row: ClauseRow, comparison: str) -> None:
        row.right.comparison = comparison if comparison in COMPARISONS else "eq"
        row.right.against = self.suggestions.kind_of(row.left.ref, self.field.per_record)

    def _write_out(self, text: str) -> None:
        self.expression = TemplateBox(self.field, f"{self.name}.expression", self.suggestions)
        self.expression.is_bare = True
        self.expression.load(text)
