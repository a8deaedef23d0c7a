from typing import TYPE_CHECKING, Literal

from console.flows.context import Context
from console.flows.fields import Kind, ask
from console.flows.step import Group, Step
from console.flows.templates import Condition

if TYPE_CHECKING:
    from console.flows.step import AnyStep


class If(Step):
    title = "If"
    summary = "Runs some steps if a condition holds, and others if it doesn't."
    icon = "split"
    group = Group.CONTROL

    type: Literal["if"]
    condition: Condition = ask(Kind.CONDITION, "Condition", "It is tested once, not for each record.")
    then: list["AnyStep"] = ask(Kind.STEPS, "Then", "The steps to run if it holds.", default=[])
    otherwise: list["AnyStep"] = ask(Kind.STEPS, "Otherwise", "The steps to run if not.", default=[], alias="else")

    def run(self, context: Context) -> None:
        holds = self.condition.value(context)
        context.say("The condition held." if holds else "The condition did not hold.")
        context.run_steps(self.then if holds else self.otherwise)
