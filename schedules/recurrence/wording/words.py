"""Lists, numbers, dates and lengths of time in plain English."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from itertools import groupby, pairwise

from console.common.times import MONTH_NAMES, WEEKDAY_NAMES
from console.common.wording import counted
from schedules.recurrence.clock import DAY, HOUR, MINUTE, wall_of
from schedules.recurrence.fields import clock_text

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


def joined(words: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, words)
    return f"{', '.join(others)} {last} {final}" if others else final


def consecutive(numbers: Iterable[int]) -> list[list[int]]:
    """The numbers in order, with consecutive ones together."""
    groups = groupby(enumerate(sorted(set(numbers))), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def common_step(numbers: Iterable[int]) -> int:
    """The distance between evenly spaced numbers, or 0."""
    steps = {later - number for number, later in pairwise(sorted(set(numbers)))}
    return steps.pop() if len(steps) == 1 else 0


def spans(numbers: Iterable[int], name: Callable[[int], str] = str) -> list[str]:
    """Each number's name, except that a long run is given by its ends."""
    named = ([f"{name(run[0])} to {name(run[-1])}"] if len(run) > 3 else map(name, run) for run in consecutive(numbers))
    return [word for words in named for word in words]


def nth(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def position(number: int) -> str:
    word = _ORDINALS[abs(number) - 1] if abs(number) <= len(_ORDINALS) else nth(abs(number))
    return word if number > 0 else "last" if number == -1 else f"{word}-to-last"


def positions(numbers: Iterable[int]) -> str:
    return joined(map(position, sorted(set(numbers), key=lambda number: (number < 0, number))))


def every(number: int, unit: str) -> str:
    return f"every {unit}" if number == 1 else f"every {counted(number, unit)}"


def every_nth(number: int, unit: str) -> str:
    return f"every {unit}" if number == 1 else f"every {position(number)} {unit}"


def length(seconds: int) -> str:
    if seconds % MINUTE:
        return counted(seconds, "second")
    hours, minutes = divmod(seconds // MINUTE, 60)
    if not minutes:
        return counted(hours, "hour")
    if seconds < 2 * HOUR:
        return counted(seconds // MINUTE, "minute")
    return f"{counted(hours, 'hour')} and {counted(minutes, 'minute')}"


def each(seconds: int) -> str:
    return {1: "every second", MINUTE: "every minute", HOUR: "every hour"}.get(seconds) or f"every {length(seconds)}"


def month_name(month: int) -> str:
    return MONTH_NAMES[month - 1]


def date_text(day: date) -> str:
    return f"{day.day} {month_name(day.month)} {day.year}"


def day_text(day: date) -> str:
    return f"{WEEKDAY_NAMES[day.weekday()]} {date_text(day)}"


def moment_text(time: datetime) -> str:
    return f"{date_text(time)} at {clock_text(wall_of(time) % DAY)}"


def from_text(time: datetime) -> str:
    return f"from {moment_text(time) if wall_of(time) % DAY else date_text(time)}"


def until_text(time: datetime) -> str:
    whole_day = wall_of(time) % DAY == DAY - 1 and not time.tzinfo
    return f"until {date_text(time) if whole_day else moment_text(time)}"
