"""The name of an awaited file, which may hold expressions such as {{ run.business_date }}."""

from collections.abc import Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from console.flows.errors import StepError
from console.flows.expressions.business_days import CALENDAR, BusinessCalendar
from console.flows.expressions.syntax import BadExpression
from console.flows.expressions.watermarks import own_names
from console.flows.host import RunFacts
from console.flows.storage.paths import inside
from console.flows.storage.pattern import as_literal
from console.flows.templates import Template
from schedules.recurrence.calendars.business_days import MONDAY_TO_FRIDAY, BusinessDays

KNOWN_WHEN_DUE = {("run", "business_date"), ("run", "event_time")}
ONLY_THESE = "A file's name can use only run.business_date and run.event_time, as nothing else is known before the run."


class _Names(NamedTuple):
    names: Mapping[str, Any]
    row: None = None


def filled_in(
    pattern: str, event_time: datetime, business_date: date, time_zone: str, calendar: BusinessDays | None = None
) -> str:
    """Raises StepError."""
    times = dict.fromkeys(["started_at", "event_time", "previous_event_time", "previous_success_time"], event_time)
    facts = RunFacts(0, 0, **times, time_zone=time_zone, business_date=business_date)
    names = own_names(facts, {}, ()) | {CALENDAR: BusinessCalendar((calendar or MONDAY_TO_FRIDAY).ordinals)}
    if not (path := inside(_template(pattern).text(_Names(names), as_literal))):
        raise StepError("The pattern is empty. Use one such as statement-*.csv.")
    return path


@lru_cache(maxsize=1024)
def _template(pattern: str) -> Template:
    template = Template(pattern)
    try:
        faults = [*template.faults, *(ONLY_THESE for path in template.uses if path[:2] not in KNOWN_WHEN_DUE)]
    except BadExpression as fault:
        faults = [str(fault)]
    if faults:
        raise StepError(faults[0])
    return template
