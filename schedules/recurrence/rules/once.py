"""Only Once: a single run, at From."""

from datetime import datetime
from functools import partial
from typing import Literal

from schedules.recurrence import days
from schedules.recurrence.patterns import Anchor, Fixed, Pattern
from schedules.recurrence.rules.base import Rule
from schedules.recurrence.wording.phrases import AT_START, Phrase
from schedules.recurrence.wording.times import TimesText
from schedules.recurrence.wording.words import moment_text


class Once(Rule):
    kind: Literal["once"]

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        return [Fixed.at(partial(days.between, anchor.day, anchor.day), [anchor.time_of_day])]

    def phrases(self, start: datetime | None) -> list[Phrase]:
        return [Phrase("once,", worded=TimesText(f"on {moment_text(start)}") if start else AT_START)]
