import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, Literal
from zoneinfo import ZoneInfo

from console.common.times import parse_instant
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.parameters import ParameterName
from console.flows.records.values import as_text, is_empty
from console.flows.step import Category, Step
from console.flows.templates import Template

CLOCKS_DIFFER_BY = timedelta(minutes=5)
_EARLIEST_ZONE = timezone(timedelta(hours=14))
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Assign(Step):
    title = "Set a parameter"
    summary = "Gives a parameter a new value for later runs, if this run succeeds."
    icon = "variable"
    group = Category.CONTROL

    type: Literal["assign"]
    parameter: ParameterName = setting(Kind.PARAMETER, "Parameter", "The steps of this run still see its old value.")
    value: Template = setting(
        Kind.TEMPLATE, "New value", "If this is empty, a parameter that is not text keeps the value that it has."
    )
    allow_future: bool = setting(
        Kind.BOOLEAN,
        "Allow a time in the future",
        "Otherwise that fails if a step reads from this parameter, since changes until then would never be read.",
        default=False,
        advanced=True,
    )

    def run(self, context: Context) -> None:
        parameter = context.flow.parameters[self.parameter]
        value = self.value.number(context) if parameter.type == "number" else self.value.value(context)
        if parameter.type != "text" and is_empty(value):
            context.say(f"The value is empty, so {parameter.name} stays as it is.")
            return
        try:
            # A time with no zone is put in the zone that it will be bound in, so that its clock reading comes back.
            stored = parameter.read(value, context.bound_zones.get(parameter.name, UTC))
        except ValueError as error:
            message = f"The value doesn't suit the {parameter.type} parameter {parameter.name}."
            raise StepError(message, detail=f"{message} {error}") from None
        must_be_past = parameter.name in context.flow.watermarks and not self.allow_future
        if must_be_past and self._is_future(value, stored, context):
            harm = (
                f"would move {parameter.name} into the future, and later runs would miss what changes until then. "
                "Correct the record that has that time, or use the run's start. "
                "If it is meant, choose “Allow a time in the future” (allow_future)."
            )
            raise StepError(f"The value {harm}", detail=f"{as_text(value)} {harm}")
        context.outcome.assigned[parameter.name] = stored

    def _is_future(self, given: Any, stored: Any, context: Context) -> bool:
        if isinstance(stored, str) and _ISO_DATE.match(stored):  # as some service wrote it, in a zone that is not known
            with suppress(ValueError):
                stored = parse_instant(stored, _EARLIEST_ZONE)
        elif isinstance(stored, datetime) and all(
            step.group is not Category.READ for step in context.flow.users(self.parameter)
        ):
            # It meets only records' times, so if it has no zone it is on their clock, which may be the local one.
            stored = min(stored, context.flow.parameters[self.parameter].read(given, ZoneInfo(context.run.time_zone)))
        now = max(datetime.now(UTC), context.run.started_at)
        return isinstance(stored, datetime) and stored > now + CLOCKS_DIFFER_BY
