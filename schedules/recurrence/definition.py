"""A schedule as a person enters it."""

import re
from datetime import datetime, tzinfo
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from console.errors import Problem
from console.times import zone_named
from console.validation import Code, Name, Remark
from schedules.recurrence.closed_days import OnClosedDay
from schedules.recurrence.days import FIRST_YEAR, LAST_YEAR
from schedules.recurrence.fields import Blankable, any_case, fault, typed_time, within
from schedules.recurrence.rules import AnyRule
from schedules.recurrence.rules.base import MAX_CHARACTERS, MAX_RULES, TOO_LONG, TOO_MANY
from schedules.recurrence.rules.once import Once

RUNTIME = "runtime"

_HAS_TIME_OF_DAY = re.compile(r"\d(:|T\d|\s*[ap]\.?m|h)", re.IGNORECASE)


def _zone_name(name: str) -> str:
    return RUNTIME if name.strip().lower() == RUNTIME else zone_named(name).key


class Definition(Blankable):
    """When an integration runs, and what happens when a run is late, overlaps or fails."""

    name: Name | None = None
    description: Remark | None = None
    time_zone: Annotated[str, AfterValidator(_zone_name)] = "UTC"
    from_: datetime | None = Field(None, alias="from")
    until: datetime | None = None
    rules: tuple[AnyRule, ...]
    run_on_start: bool = False
    calendar: Code | None = None
    on_closed_day: Annotated[OnClosedDay, any_case] = "run"
    overlap: Annotated[Literal["wait", "skip"], any_case] = "wait"
    missed: Annotated[Literal["latest", "all", "skip"], any_case] = "latest"
    retries: Annotated[int, within(0, 5)] = 0
    retry_delay_minutes: Annotated[int, within(0, 1440)] = 5
    time_limit_minutes: Annotated[int, within(1, 10080)] = 360

    def zone(self, runtime_zone: tzinfo) -> tzinfo:
        return runtime_zone if self.time_zone == RUNTIME else ZoneInfo(self.time_zone)

    def problems(self) -> list[Problem]:
        return [
            Problem(f"rules.{number}.{field}", message)
            for number, rule in enumerate(self.rules)
            for field, message in rule.problems()
        ]

    @field_validator("from_", "until", mode="before")
    @classmethod
    def _wall_time(cls, value: object, info: ValidationInfo) -> datetime:
        time, ends = typed_time(value).replace(microsecond=0), info.field_name == "until"
        if time.year < FIRST_YEAR or (time.year > LAST_YEAR and not ends):
            raise ValueError(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}. A schedule never fires after that.")
        if time.tzinfo:
            return _on_the_clock(time, info.data.get("time_zone", "UTC"))
        if ends and time.time() == time.min.time() and not _HAS_TIME_OF_DAY.search(str(value)):
            return time.replace(hour=23, minute=59, second=59)
        return time

    @field_validator("rules", mode="before")
    @classmethod
    def _few_enough(cls, rules: object) -> object:
        """Counted before they are read, so that a huge list is refused at once."""
        if not isinstance(rules, list | tuple):
            return rules
        if not 1 <= len(rules) <= MAX_RULES:
            raise ValueError(TOO_MANY)
        return [
            {**rule, "kind": rule["kind"].strip().lower()}
            if isinstance(rule, dict) and isinstance(rule.get("kind"), str)
            else rule
            for rule in rules
        ]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(rule.parts for rule in self.rules) > MAX_RULES:
            raise fault("rules", TOO_MANY)
        if sum(rule.characters for rule in self.rules) > MAX_CHARACTERS:
            raise fault("rules", TOO_LONG)
        if self.from_ is None and any(isinstance(rule, Once) for rule in self.rules):
            raise fault("from", "Only Once needs a start date. Set From to the date and time of the run.")
        if self.from_ and self.until and self.until < self.from_:
            raise fault("until", "Until is before From, so the schedule never fires. Choose a later date.")
        return self


def _on_the_clock(time: datetime, zone_name: str) -> datetime:
    """What the schedule's clock shows at a moment that was given with an offset."""
    if zone_name == RUNTIME:
        raise ValueError("Leave out the Z or offset: this is read on the clock of whichever runtime has the schedule.")
    wall = time if time.year > LAST_YEAR else time.astimezone(ZoneInfo(zone_name))
    if wall.fold:
        raise ValueError(
            f"The clocks in {zone_name} show {wall:%H:%M} twice that night, and only the first can be chosen. "
            "Choose an earlier or a later time."
        )
    return wall.replace(tzinfo=None)
