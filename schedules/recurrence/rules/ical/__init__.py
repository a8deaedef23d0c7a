"""The iCal tab: RFC 5545 recurrence rules, joined by &."""

from typing import Literal

from pydantic import field_validator

from schedules.recurrence.patterns import Anchor, Pattern
from schedules.recurrence.rules.base import Expression, Rule
from schedules.recurrence.rules.ical.expansion import pattern_of
from schedules.recurrence.rules.ical.reading import Recur, read


class ICal(Rule):
    kind: Literal["ical"]
    expression: Expression

    @field_validator("expression")
    @classmethod
    def _readable(cls, text: str) -> str:
        read(text)
        return text

    @property
    def recurs(self) -> tuple[Recur, ...]:
        return read(self.expression)

    @property
    def parts(self) -> int:
        return len(self.recurs)

    @property
    def characters(self) -> int:
        return len(self.expression)

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        return [pattern_of(recur, anchor) for recur in self.recurs]
