"""What a step read in one dry run, for a later one to use without asking the other system again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from console.flows.context import Context
from console.flows.host import StepReport
from console.flows.records.batches import Objects, Origins
from console.flows.records.results import OpenQuestion
from console.flows.records.store import Records
from console.flows.records.values import Record

MAX_BYTES = 3_000_000


@dataclass(frozen=True, slots=True)
class Reading:
    fields: list[str]
    batches: list[tuple[list[Record], Origins]]
    offered: dict[str, Any]
    is_partial: bool
    questions: Sequence[OpenQuestion]
    has_semicolons: bool
    stated_mark: str | None
    message: str
    detail: str

    @classmethod
    def of(cls, records: Records, context: Context, report: StepReport) -> "Reading | None":
        """None if it is large, or if the step gave more than these records."""
        result = context.result
        if result.sides or context.rejects or sum(batch.weight for batch in records.batches()) > MAX_BYTES:
            return None
        batches = [
            (batch.records(), Origins(files=list(batch.origins.files), lines=list(batch.origins.lines)))
            for batch in records.batches()
        ]
        facts = dict(result.offered), result.partial, result.questions, records.has_semicolons, records.stated_mark
        return cls(records.fields, batches, *facts, report.message, report.detail)

    def give(self, context: Context) -> Records:
        context.offer(**self.offered)
        context.say(self.message, detail=self.detail)
        records = context.collect((Objects(records, origins) for records, origins in self.batches), self.fields)
        context.result.partial, context.result.questions = self.is_partial, self.questions
        records.has_semicolons, records.stated_mark = self.has_semicolons, self.stated_mark
        return records
