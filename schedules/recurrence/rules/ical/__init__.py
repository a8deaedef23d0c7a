"""The iCal tab: RFC 5545 recurrence rules, joined by &."""

from datetime import datetime
from typing import Literal

from pydantic import field_validator

from schedules.recurrence.patterns import Anchor, Pattern
from schedules.recurrence.rules.base import Expression, RecurrenceRule
from schedules.recurrence.rules.ical.alignment import aligned, follows_start
from schedules.recurrence.rules.ical.expansion import pattern_of
from schedules.recurrence.rules.ical.reading import UNITS, Recur, read
from schedules.recurrence.rules.ical.wording import notes_on, phrase_of
from schedules.recurrence.wording.phrases import Phrase


class ICal(RecurrenceRule):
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

    @property
    def follows_start(self) -> bool:
        return any(recur.freq in UNITS or follows_start(recur) for recur in self.recurs)

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        return [pattern_of(recur, aligned(recur, anchor)) for recur in self.recurs]

    def phrases(self, start: datetime | None) -> list[Phrase]:
        return [phrase_of(recur, start) for recur in self.recurs]

    def notes(self, start: datetime) -> list[str]:
        return [note for recur in self.recurs for note in notes_on(recur, start)]
