from typing import TYPE_CHECKING, Literal

from console.flows.context import Context
from console.flows.fields import Kind, setting
from console.flows.step import Category, Step
from console.flows.templates import Predicate

if TYPE_CHECKING:
    from console.flows.step import AnyStep


class If(Step):
    title = "If"
    summary = "Runs some steps if a condition holds, and others if it doesn't."
    icon = "split"
    group = Category.CONTROL
    branches = True

    type: Literal["if"]
    condition: Predicate = setting(Kind.CONDITION, "Condition", "It is tested once, not for each record.")
    then: list["AnyStep"] = setting(Kind.STEPS, "Then", "The steps to run if it holds.", default=[])
    otherwise: list["AnyStep"] = setting(Kind.STEPS, "Otherwise", "The steps to run if not.", default=[], alias="else")

    def run(self, context: Context) -> None:
        holds = self.condition.value(context)
        context.say("The condition held." if holds else "The condition did not hold.")
        context.run_steps(self.then if holds else self.otherwise)
