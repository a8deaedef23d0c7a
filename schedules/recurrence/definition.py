"""A schedule as a person enters it."""

from datetime import datetime, time, timedelta, tzinfo
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from console.common.errors import Problem
from console.common.times import has_time_of_day, zone_named
from console.common.validation import Code, Name, Remark
from schedules.recurrence.calendars.closed_days import OnClosedDay
from schedules.recurrence.days import LAST_YEAR
from schedules.recurrence.deadlines import Deadline
from schedules.recurrence.dependencies import GIVE_UP_MINUTES, MAX_DEPENDENCIES, AwaitedIntegration, Dependency
from schedules.recurrence.fields import Blankable, TimeOfDay, any_case, fault, typed_moment, within
from schedules.recurrence.rules import AnyRule
from schedules.recurrence.rules.base import MAX_CHARACTERS, MAX_RULES, TOO_LONG, TOO_MANY
from schedules.recurrence.rules.ical import ICal
from schedules.recurrence.rules.ical.reading import Recur
from schedules.recurrence.rules.once import Once

RUNTIME = "runtime"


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
    # None unless they are given, so that a schedule which doesn't use them is stored and exported without them.
    wait_for: tuple[Dependency, ...] | None = None
    give_up_after_minutes: Annotated[int, within(1, 44640)] | None = None
    deadline: Deadline | None = None
    day_starts_at: TimeOfDay | None = None

    def zone(self, runtime_zone: tzinfo) -> tzinfo:
        return runtime_zone if self.time_zone == RUNTIME else ZoneInfo(self.time_zone)

    @property
    def day_start(self) -> time:
        return time.fromisoformat(self.day_starts_at or "00:00")

    @property
    def give_up_after(self) -> timedelta:
        return timedelta(minutes=self.give_up_after_minutes or GIVE_UP_MINUTES)

    @property
    def awaited_integrations(self) -> list[AwaitedIntegration]:
        return [each for each in self.wait_for or () if isinstance(each, AwaitedIntegration)]

    @property
    def recurs(self) -> list[Recur]:
        return [recur for rule in self.rules if isinstance(rule, ICal) for recur in rule.recurs]

    @property
    def follows_start(self) -> bool:
        """Whether the moment of starting may affect its later times. A closed day's move only if they came after it."""
        may_follow = self.on_closed_day in ("next", "previous") or any(rule.follows_start for rule in self.rules)
        return may_follow and not self.from_

    @property
    def timing(self) -> tuple[object, ...]:
        """The fields that decide its due times."""
        return self.rules, self.time_zone, self.from_, self.until, self.calendar, self.on_closed_day, self.run_on_start

    def problems(self) -> list[Problem]:
        return [
            Problem(f"rules.{number}.{field}", message)
            for number, rule in enumerate(self.rules)
            for field, message in rule.problems()
        ]

    @field_validator("from_", "until", mode="before")
    @classmethod
    def _wall_time(cls, value: object, info: ValidationInfo) -> datetime:
        ends = info.field_name == "until"
        time = typed_moment(value, may_be_later=ends)
        if ends and time.time() == time.min.time() and not has_time_of_day(str(value)):
            time = time.replace(hour=23, minute=59, second=59)
        return _on_the_clock(time, info.data.get("time_zone", "UTC")) if time.tzinfo else time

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

    @field_validator("rules")
    @classmethod
    def _own_times(cls, rules: tuple[AnyRule, ...], info: ValidationInfo) -> tuple[AnyRule, ...]:
        """Only Once's time is read on the schedule's clock, and would be lost outside From and Until."""
        placed = list(rules)
        for number, rule in enumerate(rules):
            if isinstance(rule, Once) and rule.at:
                try:
                    placed[number] = rule.model_copy(update={"at": _within_effect(rule.at, info.data)})
                except ValueError as error:
                    raise fault(f"{number}.at", str(error)) from None
        return tuple(placed)

    @field_validator("wait_for", mode="before")
    @classmethod
    def _few_dependencies(cls, entries: object) -> object:
        if isinstance(entries, list | tuple) and len(entries) > MAX_DEPENDENCIES:
            raise ValueError(f"A schedule can wait for at most {MAX_DEPENDENCIES} things.")
        return entries

    @field_validator("wait_for")
    @classmethod
    def _each_once(cls, entries: tuple[Dependency, ...]) -> tuple[Dependency, ...] | None:
        return tuple(dict.fromkeys(entries)) or None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(rule.parts for rule in self.rules) > MAX_RULES:
            raise fault("rules", TOO_MANY)
        if sum(rule.characters for rule in self.rules) > MAX_CHARACTERS:
            raise fault("rules", TOO_LONG)
        if self.from_ is None and any(isinstance(rule, Once) and not rule.at for rule in self.rules):
            raise fault("from", "Only Once needs a start date. Set From, or give the rule a date of its own.")
        if self.from_ and self.until and self.until < self.from_:
            raise fault("until", "Until is before From, so the schedule never runs. Choose a later date.")
        return self


def _within_effect(time: datetime, fields: dict[str, Any]) -> datetime:
    time = _on_the_clock(time, fields.get("time_zone", "UTC")) if time.tzinfo else time
    if time < (fields.get("from_") or time):
        raise ValueError("This is before From, so it never runs. Choose a later time, or an earlier From.")
    if time > (fields.get("until") or time):
        raise ValueError("This is after Until, so it never runs. Choose an earlier time, or a later Until.")
    return time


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
