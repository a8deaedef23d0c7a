"""Lists of dates as people type them or paste them from a spreadsheet.

Words beside a date are its label, and are passed over. Whatever might be a date and can't be read for certain is
refused, because a day that is silently left out or misread runs a payroll on the wrong day.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from console.common.errors import Invalid, Problem
from console.common.times import MONTH_NAMES, parse_time
from schedules.recurrence.calendars.business_days import MAX_DATES
from schedules.recurrence.days import FIRST_YEAR, LAST_YEAR
from schedules.recurrence.fields import MONTHS, WEEKDAYS, quoted

MAX_CHARACTERS = 500_000
MAX_LINES = 30_000
MAX_PROBLEMS = 10
_TOO_MANY = f"this makes more than {MAX_DATES:,} dates."

_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MONTH = rf"(?<![a-z])(?:{'|'.join(MONTHS)})(?![a-z])\.?"
_YEAR = r"\d{4}(?![-/.]\d\d?[-/.]\d)"
_DAY_AND_MONTH = rf"(?:{_DAY}(?: of |\. |[-/. ])?{_MONTH}|{_MONTH}[-/ ]?{_DAY}(?!\d))"
_UNTIL = r"\b(?:(?:up )?to(?: and including)?|until|till|through|thru)\b"
_TO = rf"(?:{_UNTIL}|--?|\.\.\.?)"
_SPELLINGS = (
    rf"\d{{4}}(?:[-/.]\d\d?[-/.]|[-/ ]{_MONTH}[-/ ])\d\d?",  # 2027-12-24, 2027-Dec-24
    r"(?:19|2[01])\d\d[01]\d[0-3]\d",  # 20271224
    r"\d\d?(?:[-/]\d\d?[-/]|\. ?\d\d?\. ?)(?:\d\d){1,2}",  # 24/12/2027, 24.12.2027
    rf"{_DAY_AND_MONTH}(?:, |[-/, ])?{_YEAR}",  # 24 Dec 2027, December 24th, 2027
    rf"\d\d?[-/ ]{_MONTH}[-/ ]\d\d(?![:.]\d|[-/ ]{_MONTH}|,? \d{{4}})",  # 24-Dec-27, as Excel shows it
)
_TIME_OF_DAY = r"[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b|Z|[+-]\d\d:\d\d)?"

_DATE = re.compile(rf"(?i)(?<!\d)({'|'.join(_SPELLINGS)})(?!\d)(?:{_TIME_OF_DAY})?")
_WEEKDAY = re.compile(rf"(?i)\b(?:{'|'.join(name for name in WEEKDAYS if len(name) > 2)})\b\.?")
_PART_OF_A_DATE = re.compile(
    rf"(?i)(?<!\d)(?:\d+(?:[-/.]\d+){{2}}|{_DAY_AND_MONTH}(?:[ ,-]{{1,2}}\d+)?|\d\d?\.? [^\W\d]{{3,10}}\.? \d{{4}}"
    r"|\d\d?/\d\d?(?!\d| day)|\d\d\.(?:0[1-9]|1[0-2])(?!\d)|\d\d?\.\d\d?\.)"
)
# Ranges that name their month or year only once, and how each is written in full.
_SHORT_RANGES = [
    (re.compile(rf"(?i)(?<![\w/.-]){short}"), full)
    for short, full in [
        (rf"({_DAY_AND_MONTH}) ?{_TO} ?({_DAY_AND_MONTH}),? ({_YEAR})", r"\1 \3 to \2 \3"),
        # “Bridge day 2 - 24 Dec 2027” is not one.
        (rf"(?!(?<=[a-z] )\d\d? -)({_DAY})\.? ?{_TO} ?({_DAY})\.? ({_MONTH},? {_YEAR})", r"\1 \3 to \2 \3"),
        (rf"({_MONTH}) ({_DAY}) ?{_TO} ?({_DAY}),? ({_YEAR})", r"\1 \2 \4 to \1 \3 \4"),
    ]
]
_SEPARATOR = re.compile(r"[\t,;|]")
_FIRST_COLUMN = re.compile(r"(?i)\b(?:from|start|begin|first)")
_LAST_COLUMN = re.compile(r"(?i)\b(?:to|until|ends?|last)(?:\b|date)")
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-") | dict.fromkeys('\ufeff\u200b"_', " ")
)


class DateRange(NamedTuple):
    first: date
    last: date

    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]

    def __str__(self) -> str:
        return " to ".join(f"{day.day} {MONTH_NAMES[day.month - 1][:3]} {day.year}" for day in sorted(set(self)))


class PastedDates(NamedTuple):
    dates: list[date]
    headings: list[str]  # the lines that were passed over


def read(text: str, field: str) -> PastedDates:
    """Every date in the text. A refusal names each line that is at fault, as a problem with `field`."""
    if len(text) > MAX_CHARACTERS or len(lines := text.splitlines()) > MAX_LINES:
        raise Invalid.at(field, f"This can hold at most {MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters.")
    dates: list[date] = []
    headings: list[str] = []
    problems: list[Problem] = []
    for number, typed in enumerate(lines, start=1):
        line = re.sub(" +", " ", unicodedata.normalize("NFKC", typed).translate(_LOOK_ALIKES))
        if not re.search(r"\w", line) or line in headings[-1:]:
            continue
        if not (dates or problems) and _is_heading(line):
            headings.append(line)
            continue
        try:
            for span in _spans_in(line, headings[-1][:1000] if headings else ""):
                dates += span.days()
                if len(dates) > MAX_DATES:
                    raise Invalid.at(field, f"Line {number}: {_TOO_MANY}")
        except ValueError as error:
            problems.append(Problem(field, f"Line {number}: {error}"))
            if len(problems) == MAX_PROBLEMS:
                break
    if problems:
        raise Invalid.listing(problems)
    if headings and not dates:
        raise Invalid.at(field, _no_date(headings[-1]))
    return PastedDates(sorted(set(dates)), headings)


def spans_of(dates: Iterable[date]) -> list[DateRange]:
    """Dates in order, with those that follow one another joined. `read` takes these back."""
    runs = ([day for _, day in run] for _, run in groupby(enumerate(dates), lambda item: item[1].toordinal() - item[0]))
    return [DateRange(run[0], run[-1]) for run in runs]


def _is_heading(line: str) -> bool:
    if line.startswith("# "):
        return True
    return not (_DATE.search(line) or _PART_OF_A_DATE.search(line) or re.match(r"\W*(?!\d{4}(?:\s|$))\d|.*\d{5}", line))


def _spans_in(line: str, header: str) -> list[DateRange]:
    for short, full in _SHORT_RANGES:
        line = short.sub(full, line)
    parts = _DATE.split(line)
    if len(parts) // 2 > MAX_DATES:
        raise ValueError(_TOO_MANY)
    words, days = [_WEEKDAY.sub("", part).lower() for part in parts[::2]], [_day(part) for part in parts[1::2]]
    for label in parts[::2]:
        _require_no_other_date(label, days)
    if not days:
        raise ValueError(_no_date(line))
    in_table = bool(_SEPARATOR.search(header.strip(" \t,;|")))
    _require_no_loose_end(line, words, in_table)

    if (
        in_table
        and len(days) == 2
        and (first := _FIRST_COLUMN.search(header))
        and (last := _LAST_COLUMN.search(header))
    ):
        return [_range(*(days if first.start() < last.start() else reversed(days)))]

    spans = [DateRange(days[0], days[0])]
    for before, between, day in zip(words, words[1:], days[1:], strict=False):
        if _joins(before, between):
            spans[-1] = _range(spans[-1].first, day)
        elif _parts(between, words, in_table) or 0 <= (day - spans[-1].last).days <= 1:
            spans.append(DateRange(day, day))
        else:
            raise ValueError(
                f"{quoted(line.strip())} could be two days or a range. "
                f"Write {DateRange(spans[-1].last, day)}, or put each date on a line of its own."
            )
    return spans


def _joins(before: str, between: str) -> bool:
    between = " ".join(re.sub(r"[\t,;|()]", " ", between).split())
    return bool(re.fullmatch(_TO, between)) or (between == "and" and "between" in before)


def _parts(between: str, words: list[str], in_table: bool) -> bool:
    """Whether two dates are surely items of a list, and not a row's first and last day."""
    if in_table or re.search(_UNTIL, between):
        return False
    if not re.search(r"[^\s,;|]", between):
        return len(words) > 3 or not ("\t" in between or re.search(r"\w", words[0] + words[-1]))
    return bool(_SEPARATOR.search(between)) or between.strip() in ("and", "&")


def _range(first: date, last: date) -> DateRange:
    span = DateRange(first, last)
    if last < first:
        raise ValueError(f"the range from {DateRange(first, first)} to {DateRange(last, last)} ends before it starts.")
    return span


def _day(text: str) -> date:
    if short_year := re.fullmatch(r"(\d\d?\W+(\w+)\W+)(\d\d)", text):
        if short_year[2].isdigit() and int(short_year[2]) <= len(MONTH_NAMES):
            raise ValueError(f"{quoted(text)} could start or end with its year. Write it as in 24 Dec 2027.")
        text = f"{short_year[1]}20{short_year[3]}"
    day = parse_time(re.sub(r"(?<=\d\.) (?=\d)", "", text).replace(",", " ")).date()
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise ValueError(f"the year in {quoted(text)} must be from {FIRST_YEAR} to {LAST_YEAR}.")
    return day


def _require_no_other_date(label: str, days: list[date]) -> None:
    for part in _PART_OF_A_DATE.findall(label):
        with suppress(ValueError):
            if days and _day(f"{part} {days[0].year}") == days[0]:  # a label such as “4th of July”
                continue
        raise ValueError(f"{quoted(part)} is not a whole date. Write its day, month and year, as in 24 Dec 2027.")


def _require_no_loose_end(line: str, words: list[str], in_table: bool) -> None:
    """Half a range, or days that share a month as in “24, 27 Dec 2027”, would otherwise pass for a label."""
    half_a_range = re.fullmatch(rf"(?:\W*{_UNTIL}(?:\W*\d+)?| ?- ?\d+)\W*", words[-1]) or re.search(
        rf"{_UNTIL} ?$", words[0]
    )
    lone_day = re.compile(rf"(?<![\w:.]){_DAY}\.? ?(?:[,&+/-]|,? ?and) ?$")
    if half_a_range or (not in_table and any(map(lone_day.search, words[:-1]))):
        raise ValueError(
            f"{quoted(line.strip())} has a date that is not whole. Write it in full, as in 24 Dec 2027 to 31 Dec 2027."
        )


def _no_date(line: str) -> str:
    if serial := re.search(r"\b[45]\d{4}\b", line):
        return f"{quoted(serial[0])} is a number. In the spreadsheet, format the column as dates and copy it again."
    return f"{quoted(line.strip())} holds no date. Write one as in 24 Dec 2027, or remove the line."
