"""When a due time's run must have succeeded."""

from datetime import datetime, time, timedelta, tzinfo
from typing import Annotated, Self

from pydantic import model_validator

from schedules.recurrence.business_dates import ONE_DAY, day_of, start_of
from schedules.recurrence.fields import Blankable, TimeOfDay, within


class Deadline(Blankable):
    """The next time that the schedule's clock shows `at`, or some minutes after the due time."""

    at: TimeOfDay | None = None
    after_minutes: Annotated[int, within(1, 10080)] | None = None

    def after(self, due_at: datetime, zone: tzinfo) -> datetime:
        """The deadline of this due time. One that clocks going forward leave out falls as they change."""
        if self.at is None:
            return due_at + self.longest
        at = time.fromisoformat(self.at)
        return start_of(day_of(due_at, zone, at) + ONE_DAY, zone, at)

    @property
    def longest(self) -> timedelta:
        """No deadline is further than this from its due time."""
        return timedelta(minutes=self.after_minutes) if self.after_minutes else timedelta(hours=26)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.at is None) == (self.after_minutes is None):
            raise ValueError("Give either a time of day (at) or a number of minutes (after_minutes).")
        return self
