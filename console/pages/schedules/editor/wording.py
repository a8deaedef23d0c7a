"""What the editor calls each choice. A saved schedule is shown in the same words."""

from console.common.wording import counted
from schedules.recurrence.clock import DAY, MINUTE
from schedules.recurrence.definition import RUNTIME
from schedules.recurrence.fields import MONTH_NAMES, WEEKDAY_CODES, WEEKDAY_NAMES
from schedules.recurrence.wording import words

KINDS = {
    "once": "Only Once",
    "simple": "Simple",
    "ical": "iCal",
    "interval": "Repeating interval",
    "calendar": "Fixed times",
    "advanced": "Advanced",
    "cron": "cron",
}
FROM_START = "When schedule starts"
NO_END = "Never (repeat indefinitely)"
NO_CALENDAR = "None: open Monday to Friday"
ON_CLOSED_DAY = {
    "run": "Run as usual",
    "skip": "Don't run",
    "next": "Run on the next open day",
    "previous": "Run on the previous open day",
}
OVERLAP = {
    "wait": ("Wait, then run", "One run waits its turn. Any more that fall due meanwhile are skipped."),
    "skip": ("Skip the new run", "The schedule carries on from its next time."),
}
MISSED = {
    "latest": ("Catch up with one run", "The latest missed time runs, and the earlier ones are skipped."),
    "all": ("Catch up with every run", "They run in order, up to 1,000 of them."),
    "skip": ("Don't catch up", "The schedule carries on from its next time."),
}
RETRIES = {0: "Don't try again", 1: "Try again once"} | {n: f"Try again up to {n} times" for n in (2, 3, 4, 5)}

WEEKDAYS: dict[str, str] = dict(zip(WEEKDAY_CODES, WEEKDAY_NAMES, strict=True))
MONTHS = dict(enumerate(MONTH_NAMES, start=1))


def short(names: dict[str, str] | dict[int, str]) -> dict[str, str]:
    return {str(value): name[:3] for value, name in names.items()}


def place(number: int | str) -> str:
    """A day or week of the month, counted from either end."""
    number = int(number)
    return str(number) if number > 0 else "Last" if number == -1 else f"{words.nth(-number)}-to-last"


def places(first: int, last: int) -> dict[int, str]:
    return {number: place(number) for number in (*range(1, first + 1), *range(-1, -last - 1, -1))}


def length(minutes: int | str) -> str:
    days, rest = divmod(int(minutes) * MINUTE, DAY)
    return counted(days, "day") if days > 1 and not rest else words.length(int(minutes) * MINUTE)


def zone(name: str) -> str:
    return "The runtime's zone" if name == RUNTIME else name.replace("_", " ")
