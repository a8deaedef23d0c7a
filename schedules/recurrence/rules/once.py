"""Only Once: a single run, at a time of its own or else at From."""

from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from pydantic import BeforeValidator

from schedules.recurrence import days
from schedules.recurrence.clock import DAY, wall_of
from schedules.recurrence.fields import typed_moment
from schedules.recurrence.patterns import Anchor, Fixed, Pattern
from schedules.recurrence.rules.base import RecurrenceRule
from schedules.recurrence.wording.phrases import AT_START, Phrase
from schedules.recurrence.wording.times import TimesText
from schedules.recurrence.wording.words import moment_text


class Once(RecurrenceRule):
    kind: Literal["once"]
    at: Annotated[datetime, BeforeValidator(typed_moment)] | None = None

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        day, time = divmod(wall_of(self.at or anchor.wall), DAY)
        return [Fixed.at(partial(days.between, day, day), [time])]

    def phrases(self, start: datetime | None) -> list[Phrase]:
        time = self.at or start
        return [Phrase("once,", worded=TimesText(f"on {moment_text(time)}") if time else AT_START)]
