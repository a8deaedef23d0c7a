"""What a step's formulas would see, kept small, so that they can be worked out again at each pause in typing."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

from console.flows.context import Context
from console.flows.dry_run import SAMPLE_SIZE
from console.flows.errors import StepError
from console.flows.expressions.business_days import CALENDAR, BusinessCalendar
from console.flows.expressions.decimal_marks import COMMA_FIELDS
from console.flows.records.batches import Objects
from console.flows.records.decimal_marks import mark_of, signs_in
from console.flows.records.files import File
from console.flows.records.results import Result
from console.flows.records.store import Records
from console.flows.records.values import Record, as_text, clipped
from console.flows.step import Step
from console.flows.templates import Template

MAX_SHOWN_LENGTH = 80


class SampleResult(NamedTuple):
    """Of a formula, for one record."""

    text: str
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class _Given:
    """A step's result, with only its first records."""

    count: int
    is_cut: bool
    fields: list[str]
    records: list[Record]
    sides: dict[str, "_Given"]
    offered: dict[str, Any]
    marks: dict[str, str]  # the decimal marks that all the records show, of the fields in which that matters

    @classmethod
    def of(cls, result: Result) -> "_Given":
        records = result.records
        sides = {name: cls.of(side) for name, side in result.sides.items()}
        offered = {name: value for name, value in result.offered.items() if type(value) is not File}
        is_cut = result.partial or records.count > SAMPLE_SIZE
        head = records.head(SAMPLE_SIZE)
        marks = {
            field: mark_of(records, field) for field in records.fields if signs_in([each.get(field) for each in head])
        }
        return cls(result.count, is_cut, records.fields, head, sides, offered, marks)

    def result(self) -> Result:
        records = Records(self.fields)
        records.add(Objects(self.records))
        records.decimal_marks.update(self.marks)
        sides = {name: side.result() for name, side in self.sides.items()}
        return Result(self.count, records, sides, self.offered)


@dataclass(frozen=True, slots=True)
class FormulaSample:
    names: Mapping[str, Any]  # `run`, `params` and the fields that are read with a decimal comma
    steps: Mapping[str, _Given]
    rows: _Given | None

    @classmethod
    def seen_by(cls, step: Step, context: Context) -> "FormulaSample":
        """A dry run's `Look`."""
        params = {name: value for name, value in context.names["params"].items() if type(value) is not File}
        steps = {name: _Given.of(each) for name, each in context.names.items() if type(each) is Result}
        names = {"run": context.names["run"], "params": params, COMMA_FIELDS: context.names.get(COMMA_FIELDS, ())}
        if step.main_source:
            return cls(names, steps, _Given.of(Result.of(context.source(step.main_source))))
        return cls(names, steps, steps[context.turns[-1].loop] if context.row else None)

    def outcomes(self, template: Template, calendar: BusinessCalendar) -> list[SampleResult]:
        """One for each record or, if it uses none, just one."""
        used = {path[0] for path in template.uses}
        steps = {id: given.result() for id, given in self.steps.items() if id in used}
        names = {**self.names, **steps, CALENDAR: calendar}
        if self.rows is None or used.isdisjoint({"row", "origin"}):
            return [_outcome(template, names, None)]
        return [_outcome(template, names, row) for row in self.rows.result().records.batches(1)]


def _outcome(template: Template, names: Mapping[str, Any], row: Any) -> SampleResult:
    try:
        value = template.value(SimpleNamespace(names=names, row=row))
    except StepError as error:
        return SampleResult(error.detail or error.message, is_error=True)
    return SampleResult(as_text(value).upper() if type(value) is bool else clipped(as_text(value), MAX_SHOWN_LENGTH))
