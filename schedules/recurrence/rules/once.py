"""Only Once: a single run, at From."""

from functools import partial
from typing import Literal

from schedules.recurrence import days
from schedules.recurrence.patterns import Anchor, Fixed, Pattern
from schedules.recurrence.rules.base import Rule


class Once(Rule):
    kind: Literal["once"]

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        return [Fixed.at(partial(days.between, anchor.day, anchor.day), [anchor.time_of_day])]
