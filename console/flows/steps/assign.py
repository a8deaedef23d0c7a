from typing import Literal

from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, ask
from console.flows.parameters import ParameterName
from console.flows.step import Group, Step
from console.flows.templates import Template
from console.flows.values import is_empty


class Assign(Step):
    title = "Set a parameter"
    summary = "Gives a parameter a new value for later runs, if this run succeeds."
    icon = "variable"
    group = Group.CONTROL

    type: Literal["assign"]
    parameter: ParameterName = ask(Kind.PARAMETER, "Parameter", "The steps of this run still see its old value.")
    value: Template = ask(
        Kind.TEMPLATE, "New value", "If this is empty, a parameter that is not text keeps the value that it has."
    )

    def run(self, context: Context) -> None:
        parameter, value = context.parameters[self.parameter], self.value.value(context)
        if parameter.type != "text" and is_empty(value):
            context.say(f"The value is empty, so {parameter.name} stays as it is.")
            return
        try:
            context.outcome.assigned[parameter.name] = parameter.read(value)
        except ValueError as error:
            message = f"The value doesn't suit the {parameter.type} parameter {parameter.name}."
            raise StepError(message, detail=f"{message} {error}") from None
