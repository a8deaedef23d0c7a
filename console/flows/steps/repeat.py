from collections.abc import Iterator
from itertools import count
from time import monotonic
from typing import TYPE_CHECKING, Literal

from console.common.errors import Problem
from console.common.wording import counted
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.expressions.syntax import BadExpression
from console.flows.fields import Kind, setting
from console.flows.step import Category, Step
from console.flows.templates import Predicate

if TYPE_CHECKING:
    from console.flows.step import AnyStep


class RepeatUntil(Step):
    title = "Repeat until"
    summary = "Runs some steps again and again until a condition holds, as when waiting for a job to end."
    icon = "hourglass"
    group = Category.CONTROL
    shows_inner = True
    repeats = True

    type: Literal["repeat"]
    steps: list["AnyStep"] = setting(Kind.STEPS, "Steps", "Later steps can use what these gave in their last turn.")
    until: Predicate = setting(Kind.CONDITION, "Until", "It is tested after each turn, on what the steps inside gave.")
    every_seconds: int = setting(Kind.NUMBER, "Seconds between turns", default=30, ge=0, le=3600)
    give_up_after_minutes: int = setting(
        Kind.NUMBER, "Minutes before giving up", "The run then fails.", default=60, ge=1, le=1440
    )

    def problems_inside(self, inner: list[Step]) -> Iterator[tuple[Step, Problem]]:
        try:
            used = {path[0] for path in self.until.uses}
        except BadExpression:
            return
        if used.isdisjoint(step.id for step in inner):
            yield self, Problem("until", "This would be the same after every turn. Test what a step inside gives.")

    def run(self, context: Context) -> None:
        left = self.give_up_after_minutes * 60.0
        for turn in count(1):
            started = monotonic()
            context.run_afresh(self.steps)
            if self.until.value(context):
                context.say_count(turn, "The condition held after {count} turn{s}.")
                return
            left -= monotonic() - started
            if left <= 0:
                minutes = counted(self.give_up_after_minutes, "minute")
                raise StepError(f"Gave up after {minutes} and {counted(turn, 'turn')}: the condition never held.")
            context.control.sleep(min(self.every_seconds, left))
            left -= self.every_seconds

    def dry_run(self, context: Context) -> None:
        context.run_steps(self.steps)
        if any(step.writes for step in context.route.routes.inside(self)):
            context.say("Try takes one turn and sends nothing, so it can't test the condition.")
        else:
            holds = self.until.value(context)
            context.say(f"Try takes one turn, after which the condition {'held' if holds else 'did not hold'}.")
