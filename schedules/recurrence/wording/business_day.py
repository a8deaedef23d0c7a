"""What a schedule waits for, its deadline and the start of its day, in words."""

import re
from collections.abc import Iterator, Sequence

from console.common.wording import counted, quoted
from schedules.recurrence.business_dates import MIDNIGHT
from schedules.recurrence.clock import MINUTE
from schedules.recurrence.deadlines import Deadline
from schedules.recurrence.definition import Definition
from schedules.recurrence.dependencies import GIVE_UP_MINUTES, AwaitedFile, AwaitedIntegration
from schedules.recurrence.wording.words import joined, length

MAX_NAMED = 4

_BUSINESS_DATE = re.compile(r"\{\{\s*run\.business_date\s*(\|\s*format\([^()]*\)\s*)?\}\}")


def clauses(definition: Definition) -> Iterator[str]:
    """For the schedule's sentence, which names only what differs from the default."""
    if wait_for := definition.wait_for:
        minutes = definition.give_up_after_minutes or GIVE_UP_MINUTES
        limit = "" if minutes == GIVE_UP_MINUTES else f" up to {length(minutes * MINUTE)}"
        yield f"waits{limit} {listed(wait_for)}"
    if definition.deadline:
        yield f"must finish {deadline(definition.deadline)}"
    if definition.day_start != MIDNIGHT:
        yield f"the day starts at {definition.day_starts_at}"


def listed(wait_for: Sequence[AwaitedIntegration | AwaitedFile]) -> str:
    """To follow “waits”."""
    names = list(map(awaited, wait_for))
    if len(names) > MAX_NAMED:
        names[MAX_NAMED - 1 :] = [counted(len(names) - MAX_NAMED + 1, "other")]
    return f"for {joined(names)}"


def awaited(dependency: AwaitedIntegration | AwaitedFile) -> str:
    if isinstance(dependency, AwaitedFile):
        return f"{file_name(dependency.pattern)} on {dependency.connection}"
    return dependency.integration + " (same day)" * (dependency.match == "same_day")


def file_name(pattern: str) -> str:
    return quoted(_BUSINESS_DATE.sub("[business date]", pattern))


def deadline(limit: Deadline) -> str:
    return f"within {length(limit.after_minutes * MINUTE)}" if limit.after_minutes else f"by {limit.at}"
