"""When a due time's run must have succeeded."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import model_validator

from schedules.recurrence.fields import Blankable, TimeOfDay, within


class Deadline(Blankable):
    """The next time that the schedule's clock shows `at`, or some minutes after the due time."""

    at: TimeOfDay | None = None
    after_minutes: Annotated[int, within(1, 10080)] | None = None

    @property
    def longest(self) -> timedelta:
        """No deadline is further than this from its due time."""
        return timedelta(minutes=self.after_minutes) if self.after_minutes else timedelta(hours=26)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.at is None) == (self.after_minutes is None):
            raise ValueError("Give either a time of day (at) or a number of minutes (after_minutes).")
        return self
