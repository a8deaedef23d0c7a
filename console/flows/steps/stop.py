from typing import Literal

from console.flows.context import Context
from console.flows.errors import StepError, Stopped
from console.flows.fields import Kind, setting
from console.flows.step import Category, Step
from console.flows.templates import Template


class Stop(Step):
    title = "Stop"
    summary = "Ends the run here, as a success or a failure."
    icon = "octagon-x"
    group = Category.CONTROL

    type: Literal["stop"]
    outcome: Literal["succeeded", "failed"] = setting(
        Kind.CHOICE, "End as", "Only a success keeps what earlier steps assigned and remembered.", default="succeeded"
    )
    text: Template = setting(
        Kind.TEMPLATE,
        "Reason",
        "If it inserts a value, only people who may see record values can read it.",
        default=Template(""),
    )

    def run(self, context: Context) -> None:
        text = self.text.text(context)[:2000]
        public, detail = (text, "") if self.text.is_fixed else ("", text)
        if self.outcome == "failed":
            raise StepError(public or "The integration stopped itself, as a failure.", detail=detail)
        context.say(public, detail=detail)
        raise Stopped(f"Stopped at “{self.id}”")
