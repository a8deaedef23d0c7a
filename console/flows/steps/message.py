from typing import Literal

from console.flows.context import Context
from console.flows.fields import Kind, setting
from console.flows.step import Category, Step
from console.flows.templates import Template


class Message(Step):
    title = "Message"
    summary = "Shows a line of text in the run's log."
    icon = "message-square"
    group = Category.CONTROL

    type: Literal["message"]
    text: Template = setting(Kind.TEMPLATE, "Text", "Only people who may see record values can read it.")

    def run(self, context: Context) -> None:
        context.say(detail=self.text.text(context))
