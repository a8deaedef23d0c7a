from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from console.common.errors import Problem
from console.common.wording import quoted
from console.flows.context import Context
from console.flows.deliveries.effect_log import EffectLog
from console.flows.errors import StepError, UnknownOutcome
from console.flows.fields import ON_ERROR, Kind, setting
from console.flows.sql import sqltext
from console.flows.sql.steps import DatabaseStep, SqlStep
from console.flows.step import Category, Step
from console.flows.steps.stop import Stop

if TYPE_CHECKING:
    from console.flows.step import AnyStep

_UNDOABLE = {"insert", "update", "delete", "merge", "replace", "with", "select", "call"}


class Transaction(DatabaseStep):
    title = "Transaction"
    summary = "Runs some steps whose writes to one database are saved together, or not at all."
    icon = "shield-check"
    group = Category.CONTROL
    shows_inner = True
    is_atomic = True

    type: Literal["transaction"]
    steps: list["AnyStep"] = setting(Kind.STEPS, "Steps", "A bad record in any of them undoes what all of them wrote.")
    on_error: Literal["fail", "set_aside"] | None = setting(
        Kind.CHOICE,
        "If a record is bad",
        "Nothing is written. Inside For each, the loop's record can be set aside, and the others go on.",
        labels=ON_ERROR,
        default=None,
    )

    def problems_inside(self, inner: list[Step]) -> Iterator[tuple[Step, Problem]]:
        for step in inner:
            if isinstance(step, DatabaseStep) and step.writes:
                yield from ((step, problem) for problem in self._write_problems(step))
            elif step.is_atomic or step.repeats or (isinstance(step, Stop) and step.outcome == "succeeded"):
                yield step, Problem("", "This can't be inside a transaction. Move it out.")
            elif step.writes or step.keeps_memory or step.sets_parameter or vars(step).get("after", "keep") != "keep":
                yield step, Problem("", "A transaction can't undo this. Move it before or after the transaction.")

    def _write_problems(self, step: DatabaseStep) -> Iterator[Problem]:
        if step.connection != self.connection:
            yield Problem("connection", f"The transaction around this step can only undo {quoted(self.connection)}.")
        if isinstance(step, SqlStep) and not sqltext.is_one_of(step.sql, _UNDOABLE):
            advice = "Use one INSERT, UPDATE, DELETE or MERGE, or move it out of the transaction."
            yield Problem("sql", f"A database may commit this by itself. {advice}")

    def run(self, context: Context) -> None:
        with EffectLog.of(context).effect() as effect:
            try:
                with context.atomically(effect), self.database(context).together(effect):
                    context.run_steps(self.steps)
            except UnknownOutcome as error:
                if effect.has_records:
                    raise
                context.doubt()
                raise StepError.of(error) from None

    def dry_run(self, context: Context) -> None:
        context.run_steps(self.steps)
