"""Lengths of time, and moving times by them."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NoReturn

from dateutil.relativedelta import relativedelta

from console.common.times import in_zone
from console.flows.errors import RecordError
from console.flows.records.values import as_clock, in_utc


@dataclass(frozen=True, slots=True)
class Duration:
    """Months and days follow the calendar in a time's own zone. The rest is time as it passes."""

    months: int = 0
    days: int = 0
    elapsed: timedelta = timedelta()
    on_calendar: int | None = None  # between two like times of day: the days, whatever the clocks did

    def __add__(self, other: "Duration") -> "Duration":
        return Duration(self.months + other.months, self.days + other.days, self.elapsed + other.elapsed)

    def __neg__(self) -> "Duration":
        return Duration(-self.months, -self.days, -self.elapsed)

    def __str__(self) -> NoReturn:
        raise not_a_value()

    @property
    def length(self) -> timedelta:
        if self.months:
            raise RecordError("Months differ in length. Add them to a time, and compare the times.")
        return timedelta(self.days) + self.elapsed

    @property
    def whole_days(self) -> int | None:
        return self.on_calendar if self.months or self.elapsed else self.days

    def after(self, time: date) -> date:
        if self.months or self.days:  # adding nothing would still forget which of a repeated hour's two it is
            time += relativedelta(months=self.months, days=self.days) if self.months else timedelta(self.days)
        if not isinstance(time, datetime) or not time.tzinfo:
            return as_clock(time) + self.elapsed if self.elapsed else time
        return in_zone(in_utc(time) + self.elapsed, time.tzinfo)


def between(later: date, earlier: date, elapsed: timedelta) -> Duration:
    if elapsed.seconds % 1800:  # clocks change by whole half hours
        return Duration(elapsed=elapsed)
    zones = {as_clock(later).tzinfo, as_clock(earlier).tzinfo} - {None}
    on_clock = as_clock(later).replace(tzinfo=None) - as_clock(earlier).replace(tzinfo=None)
    is_whole = len(zones) < 2 and on_clock and not on_clock % timedelta(1)
    return Duration(elapsed=elapsed, on_calendar=on_clock.days if is_whole else None)


def not_a_value() -> RecordError:
    return RecordError("A length of time is not a value by itself. Add it to a time, or use in_days or in_hours.")
