import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, Literal

from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, ask
from console.flows.parameters import ParameterName
from console.flows.step import Group, Step
from console.flows.templates import Template
from console.flows.values import as_text, is_empty
from console.times import parse_instant

CLOCKS_DIFFER_BY = timedelta(minutes=5)
_EARLIEST_ZONE = timezone(timedelta(hours=14))
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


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
    allow_future: bool = ask(
        Kind.BOOLEAN,
        "Allow a time in the future",
        "Otherwise that fails if a step reads from this parameter, since changes until then would never be read.",
        default=False,
        advanced=True,
    )

    def run(self, context: Context) -> None:
        parameter, value = context.parameters[self.parameter], self.value.value(context)
        if parameter.type != "text" and is_empty(value):
            context.say(f"The value is empty, so {parameter.name} stays as it is.")
            return
        try:
            value = parameter.read(value)
        except ValueError as error:
            message = f"The value doesn't suit the {parameter.type} parameter {parameter.name}."
            raise StepError(message, detail=f"{message} {error}") from None
        if parameter.name in context.watermarks and not self.allow_future and _is_future(value, context):
            harm = (
                f"would move {parameter.name} into the future, and later runs would miss what changes until then. "
                "Correct the record that has that time, or use the run's start. "
                "If it is meant, choose “Allow a time in the future” (allow_future)."
            )
            raise StepError(f"The value {harm}", detail=f"{as_text(value)} {harm}")
        context.outcome.assigned[parameter.name] = value


def _is_future(value: Any, context: Context) -> bool:
    """A text parameter may hold a time as some service wrote it, in a zone that is not known."""
    if isinstance(value, str) and _ISO_DATE.match(value):
        with suppress(ValueError):
            value = parse_instant(value, _EARLIEST_ZONE)
    return isinstance(value, datetime) and value > max(datetime.now(UTC), context.run.started_at) + CLOCKS_DIFFER_BY
