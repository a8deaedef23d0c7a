import operator
import re
from collections.abc import Iterator
from decimal import DecimalException
from functools import partial
from typing import Any, Literal

from pydantic import model_validator

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.expressions.filters.lists import check_numbers
from console.flows.fields import FieldGroup, FieldName, FieldNames, Kind, OnError, Source, setting
from console.flows.records.batches import Batch, Column, ColumnBatch
from console.flows.records.decimal_marks import for_ordering
from console.flows.records.numbers import EXACT, TOO_LONG, divide
from console.flows.records.ordering import mixed_kinds, sizes
from console.flows.records.schemas import FieldType, Schema, Schemas
from console.flows.records.store import Records
from console.flows.records.values import NUMBERS, is_empty, key_texts, types_in
from console.flows.step import Category, Step, Takes

MAX_GROUPS = 200_000


class Total(FieldGroup):
    function: Literal["count", "sum", "min", "max", "average"] = setting(
        Kind.CHOICE, "Total", "Empty values are passed over.", labels={"min": "Least", "max": "Greatest"}
    )
    field: FieldName | None = setting(
        Kind.FIELD, "Of the field", "With none, `count` counts the records.", default=None
    )

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        """Reads `count`, `sum(amount)` and `{sum: amount}`."""
        if isinstance(data, str) and (parts := re.fullmatch(r"(\w+)\s*(?:\((.*)\))?", data.strip())):
            return {"function": parts[1].lower(), "field": (parts[2] or "").strip(" *") or None}
        if isinstance(data, dict) and len(data) == 1 and not {"function", "field"} & data.keys():
            [(function, field)] = data.items()
            return {"function": function, "field": field}
        return data

    def type_in(self, source: Schema) -> FieldType:
        return source.type_of(self.field or "") if self.function in ("min", "max") else FieldType("number")

    def values(self, batch: Batch) -> Column:
        """What each record contributes, or None."""
        if self.field is None:
            return [1] * len(batch)
        column = batch.named(self.field)
        if types_in(column) <= NUMBERS:
            return column
        column = [None if is_empty(value) else value for value in column]
        if self.function in ("sum", "average"):
            check_numbers([value for value in column if value is not None])
        return column


class _Running:
    """One total of every group so far, by the group's number."""

    def __init__(self, total: Total, source: Records) -> None:
        self.function = total.function
        self._respelt = partial(for_ordering, source, total.field or "")
        self.counts: list[int] = []
        self.values: list[Any] = []

    def grow(self, groups: int) -> None:
        more = groups - len(self.counts)
        self.counts += [0] * more
        self.values += [None if self.function in ("min", "max") else 0] * more

    def add(self, groups: list[int], column: Column) -> None:
        if self.function in ("min", "max"):
            self._keep_extremes(groups, column)
            return
        adds, counts, values = self.function != "count", self.counts, self.values
        for group, value in zip(groups, column, strict=True):
            if value is None:
                continue
            if adds:
                whole = type(value) is type(values[group]) is int
                values[group] = values[group] + value if whole else EXACT.add(values[group], value)
            counts[group] += 1

    def _keep_extremes(self, groups: list[int], column: Column) -> None:
        """Sizes compare only within one column, so each group's value so far is put at the head of this one."""
        values, beats = self.values, operator.lt if self.function == "min" else operator.gt
        begun = [group for group in set(groups) if values[group] is not None]
        column = [*map(values.__getitem__, begun), *column]
        best: dict[int, Any] = {}
        for group, value, size in zip(begun + groups, column, sizes(self._respelt(column)), strict=True):
            if size is not None and (group not in best or beats(size, best[group])):
                values[group], best[group] = value, size

    def results(self) -> Column:
        if self.function == "average":
            return [divide(sum, count) if count else None for sum, count in zip(self.values, self.counts, strict=True)]
        return self.counts if self.function == "count" else self.values


class Summarize(Step):
    title = "Summarize"
    summary = "Gives one record for each group of records, with its counts and totals, like a pivot table."
    icon = "sigma"
    group = Category.SHAPE
    gives_records = True

    type: Literal["summarize"]
    source: Source
    by: FieldNames = setting(Kind.FIELDS, "Group by", "With none, all the records are one group.", default=[])
    totals: dict[FieldName, Total] = setting(
        Kind.NAMED, "Totals", "Each new field, with what it adds up: `count`, or `sum(amount)`.", default={}
    )
    on_error: OnError = None

    @property
    def takes(self) -> Takes:
        return "all"

    def problems(self) -> Iterator[Problem]:
        if not self.by and not self.totals:
            yield Problem("totals", "Add a total, or a field to group by.")
        for name, total in self.totals.items():
            if name in self.by:
                yield Problem(f"totals.{name}", "A field that is grouped by has this name. Choose another.")
            if total.field is None and total.function != "count":
                yield Problem(f"totals.{name}.field", "This is required.")

    def output_schema(self, earlier: Schemas) -> Schema:
        source = earlier[self.source]
        totals = {name: total.type_in(source) for name, total in self.totals.items()}
        return Schema({name: source.type_of(name) for name in self.by} | totals)

    def run(self, context: Context) -> Records:
        return context.collect(self._batches(context), [*self.by, *self.totals])

    def _batches(self, context: Context) -> Iterator[Batch]:
        numbers: dict[tuple[str, ...], int] = {} if self.by else {(): 0}
        labels: dict[str, list[Any]] = {field: [] for field in self.by}
        totals = {name: _Running(total, context.source(self.source)) for name, total in self.totals.items()}
        for batch, columns in context.attempt_all(self.source, self._contributions):
            groups = self._groups(batch, numbers, labels)
            for (name, running), column in zip(totals.items(), columns, strict=True):
                running.grow(len(numbers))
                try:
                    running.add(groups, column)
                except TypeError:
                    raise mixed_kinds(f"The total “{name}”") from None
                except RecordError as error:
                    raise error.within(f"Total “{name}”") from None
                except DecimalException:
                    raise StepError(TOO_LONG) from None
        for running in totals.values():
            running.grow(len(numbers))
        yield ColumnBatch({**labels, **{name: running.results() for name, running in totals.items()}})

    def _contributions(self, batch: Batch) -> list[Column]:
        columns = []
        for name, total in self.totals.items():
            try:
                columns.append(total.values(batch))
            except RecordError as error:
                raise error.within(f"Total “{name}”") from None
        return columns

    def _groups(self, batch: Batch, numbers: dict[tuple[str, ...], int], labels: dict[str, list[Any]]) -> list[int]:
        """Each record's group. Groups are numbered, and labelled, by their first record."""
        if not labels:
            return [0] * len(batch)
        columns = list(map(batch.named, labels))
        groups = []
        for position, key in enumerate(zip(*map(key_texts, columns), strict=True)):
            if key not in numbers:
                numbers[key] = len(numbers)
                for label, column in zip(labels.values(), columns, strict=True):
                    label.append(column[position])
            groups.append(numbers[key])
        if len(numbers) > MAX_GROUPS:
            raise StepError(f"There are more than {MAX_GROUPS:,} groups. Group by fewer fields, or in the database.")
        return groups
