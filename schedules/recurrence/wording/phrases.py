"""One rule's description, and the merging of several into one."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from schedules.recurrence.wording.days import EVERY_DAY
from schedules.recurrence.wording.times import TimesText, times_text

AT_START = TimesText("at the time it is started")

_START_DAY = re.compile(r" on the (date|day of the \w+) it is started$")


class Phrase(NamedTuple):
    """Times that are given as seconds can be merged with another rule's. Those given as words can't."""

    days: str
    times: Collection[int] = ()
    worded: TimesText | None = None
    ending: str = ""
    counted: bool = False  # Two rules of three runs each are not one rule of three.

    def __str__(self) -> str:
        daily = self.days == EVERY_DAY
        text, repeats, all_day = self.worded or times_text(self.times, daily=daily)
        if self.worded == AT_START and (start_day := _START_DAY.search(self.days)):
            return f"{self.days[: start_day.start()]}, on the day and {text}{self.ending}"
        if not repeats:
            return f"{self.days}{',' if self.days.endswith('started') else ''} {text}{self.ending}"
        return f"{text}{'' if daily and all_day else f', {self.days}'}{self.ending}"


def merged(phrases: Iterable[Phrase]) -> list[str]:
    """Rules for the same days are described as one, which is how four of Boomi's become “every 45 minutes”."""
    groups: dict[tuple[object, ...], Phrase] = {}
    for phrase in phrases:
        key = (phrase.days, phrase.worded, phrase.ending, phrase.counted and tuple(phrase.times))
        groups[key] = phrase._replace(times={*groups.get(key, phrase).times, *phrase.times})
    return list(dict.fromkeys(map(str, groups.values())))
