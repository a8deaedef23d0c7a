"""One iCal rule in words, and the ways in which it is often misunderstood."""

from collections.abc import Iterator
from datetime import UTC, datetime

from console.common.wording import counted
from schedules.recurrence import bits, clock
from schedules.recurrence.calendars.business_days import MONDAY_TO_FRIDAY
from schedules.recurrence.clock import MINUTE
from schedules.recurrence.patterns import Anchor, TimeGrid
from schedules.recurrence.rules.ical.expansion import endless, lacks_days, picked_times, with_start, with_zeros
from schedules.recurrence.rules.ical.reading import PERIODS, UNITS, Recur
from schedules.recurrence.wording import days, words
from schedules.recurrence.wording.phrases import AT_START, Phrase
from schedules.recurrence.wording.times import TimesText, during, past

_ANY_START = datetime(2000, 1, 1)
_LONG_INTERVALS = {"DAILY": 180, "WEEKLY": 26, "MONTHLY": 13}


def phrase_of(recur: Recur, start: datetime | None) -> Phrase:
    typed = with_zeros(recur)
    recur = with_start(typed, start) if start else typed
    return _endless(recur, typed, start)._replace(ending=_ending(recur), counted=bool(recur.total))


def _endless(recur: Recur, typed: Recur, start: datetime | None) -> Phrase:
    if recur.freq in UNITS:
        return Phrase(_matching(recur), *_steps(typed, start))
    if not recur.byhour:
        minutes = past([minute * MINUTE for minute in recur.byminute]) if recur.byminute else ""
        worded = TimesText(f"{minutes} in the hour it is started") if minutes else AT_START
        return Phrase(_days(recur), (), worded)
    grid = TimeGrid(recur.byhour, recur.byminute, recur.bysecond)
    if recur.freq == "DAILY" and recur.bysetpos:
        times = picked_times(recur.bysetpos, grid)
        return Phrase(_days(recur), times, None if times else TimesText("at no time"))
    return Phrase(_days(recur), grid.listed())


def notes_on(recur: Recur, start: datetime) -> Iterator[str]:
    period = PERIODS.get(recur.freq, "")
    if recur.interval >= _LONG_INTERVALS.get(recur.freq, recur.interval + 1):
        yield (
            f"INTERVAL={recur.interval} runs in one {period} out of every {recur.interval:,}. It doesn't mean “for "
            f"{counted(recur.interval, period)}”. To stop after a time, remove it and set Until."
        )
    if recur.freq == "DAILY" and recur.interval in (30, 31):
        yield f"Every {recur.interval} days drifts through the month. For the same date each month, use FREQ=MONTHLY."
    if period in ("month", "year") and len(recur.byday) == 1 and recur.weekdays and not _narrows_weekdays(recur):
        yield (
            f"BYDAY without a number means {days.every_weekday(recur.weekdays)}, not one a {period}. For the first or "
            "the last, put 1 or -1 before the day, as in BYDAY=-1FR."
        )
    if period == "year" and recur.bymonthday and not (recur.bymonth or recur.byweekno or recur.bysetpos):
        yield "BYMONTHDAY without BYMONTH runs in every month, even with FREQ=YEARLY. Add BYMONTH for once a year."
    if period and recur.byminute and not recur.byhour:
        yield "BYMINUTE without BYHOUR runs only in the hour of the start. For every hour, use FREQ=HOURLY."
    if recur.freq == "MINUTELY" and recur.interval == 1 and recur.byhour and not recur.byminute:
        yield "FREQ=MINUTELY with BYHOUR runs in every minute of those hours. For one run in each, use FREQ=DAILY."
    if recur.total and max(len(recur.byhour), len(recur.byminute), len(recur.byday)) > 1 and not recur.bysetpos:
        yield f"COUNT={recur.total} counts single runs, not {period or 'day'}s."
    if recur.counts_in_month and any(abs(position) == 5 for position, _ in recur.numbered):
        yield "Most months have only four of each weekday, and are left out. For the last one, use -1, as in -1FR."
    if not recur.bysetpos:
        filled = with_start(recur, start)
        yield from days.short_month_notes(filled.bymonthday, filled.bymonth, clamped=False)


def _narrows_weekdays(recur: Recur) -> bool:
    return bool(recur.bysetpos or recur.bymonthday or recur.byyearday or recur.byweekno)


def _steps(recur: Recur, start: datetime | None) -> tuple[list[int], TimesText | None]:
    """The times of a rule that steps by hours, minutes or seconds."""
    limited = bool(recur.byhour or recur.byminute)
    if limited and (start or recur.interval == 1):
        wall = start or _ANY_START
        pattern = endless(recur, Anchor(wall, clock.wall_of(wall), UTC, MONDAY_TO_FRIDAY))
        if pattern.uniform and (times := pattern.possible_times()):
            return list(bits.rising(times)), None
    step = recur.interval * UNITS[recur.freq]
    text = words.each(step)
    if recur.byminute:
        minutes = TimeGrid((0,), recur.byminute, (0,))
        offsets = picked_times(recur.bysetpos, minutes) if recur.freq == "HOURLY" and recur.bysetpos else None
        where = past(offsets or minutes.listed())
        text += f" {where}" if recur.freq == "HOURLY" else f" (only {where})"
    if recur.freq == "SECONDLY" and recur.bysecond and not limited:
        text = words.each(MINUTE) if step == 1 else f"{text} (only at second {words.joined(recur.bysecond, 'or')})"
    if 0 < len(recur.byhour) < 24:
        return [], TimesText(f"{text} {during(recur.byhour)}", repeats=True)
    return [], TimesText(text, repeats=True, all_day=True)


def _days(recur: Recur) -> str:
    period = PERIODS[recur.freq]
    rhythm = words.every(recur.interval, period)
    if lacks_days(recur):
        return f"{rhythm}{_within(recur)} on the {_start_day(recur)} it is started"
    if recur.bysetpos and period != "day":
        return _picked(recur, period)
    if period == "month" and not recur.byyearday:
        return _matching(recur, month_step=recur.interval)
    matching = _matching(recur)
    if recur.interval == 1:
        return matching
    if (recur.byyearday and period != "year") or (recur.bymonthday and period == "week"):
        return f"{matching}, in {words.every_nth(recur.interval, period)}"
    if period == "week":
        return f"{rhythm} on {days.weekday_names(recur.weekdays)}{_within(recur)}"
    if period == "year" and matching.startswith(("every year ", "on ")):
        return f"{rhythm} {matching.removeprefix('every year ')}"
    if period == "year":
        return f"{matching} of {words.every_nth(recur.interval, 'year')}"
    if recur.bymonthday:
        return f"{rhythm} (only {matching.removeprefix('every year ')})"
    return f"{rhythm}{_within(recur)}{days.if_it_is(recur.weekdays)}"


def _start_day(recur: Recur) -> str:
    if recur.freq == "WEEKLY" or recur.byweekno:
        return "day of the week"
    return "day of the month" if recur.freq == "MONTHLY" or recur.bymonth else "date"


def _within(recur: Recur) -> str:
    months = f" {days.in_months(days.months_text(recur.bymonth))}" if 0 < len(recur.bymonth) < 12 else ""
    return _weeks(recur) + months


def _weeks(recur: Recur) -> str:
    if not recur.byweekno:
        return ""
    if min(recur.byweekno) < 0:
        return f" in the {words.positions(recur.byweekno)} week of the year"
    return f" in week{'s' if recur.byweekno[1:] else ''} {words.joined(words.spans(recur.byweekno))}"


def _matching(recur: Recur, month_step: int = 1) -> str:
    if recur.byyearday:
        dates = f" (if it is {days.month_days_text(recur.bymonthday)} of a month)" if recur.bymonthday else ""
        limits = _within(recur) + dates + days.if_it_is(recur.weekdays, recur.numbered)
        return f"on the {words.positions(recur.byyearday)} day of the year{limits}"
    text = days.on_days(
        weekdays=recur.weekdays,
        numbered=recur.numbered,
        month_days=recur.bymonthday,
        months=recur.bymonth,
        month_step=month_step,
    )
    if recur.numbered and not recur.counts_in_month:
        text = f"{text[:-1]} of the year)" if recur.bymonthday else text.replace(days.EVERY_MONTH, "the year")
    return text + _weeks(recur)


def _picked(recur: Recur, period: str) -> str:
    """BYSETPOS. With one time a day it picks days, which has a short name in the common cases."""
    which = words.positions(recur.bysetpos)
    scope = words.every_nth(recur.interval, period)
    if max(len(recur.byhour), len(recur.byminute), len(recur.bysecond)) > 1:
        return f"only the {which} in {scope} of these times: {_matching(recur)}"
    if period == "month" and not recur.byday and (recur.bymonthday, recur.bysetpos) == ((28, 29, 30, 31), (-1,)):
        return days.on_days(month_days=[-1], months=recur.bymonth, month_step=recur.interval)
    if recur.numbered or recur.bymonthday or recur.byyearday or recur.byweekno:
        return f"on the {which} in {scope} of these days: {_matching(recur).removeprefix('on ')},"
    names = {(0, 1, 2, 3, 4): "weekday", tuple(range(7)): "day", (5, 6): "weekend day"}
    kind = names.get(tuple(recur.weekdays)) or days.weekday_names(recur.weekdays, "or")
    if period == "month":
        return f"on the {which} {kind} of {days.months_text(recur.bymonth, recur.interval)}"
    return f"on the {which} {kind}{_within(recur)} of {scope}"


def _ending(recur: Recur) -> str:
    until = f", {words.until_text(recur.until)}{' UTC' if recur.until.tzinfo else ''}" if recur.until else ""
    if not recur.total:
        return until
    if recur.total == 1:
        return f", once only{until}"
    return f", {recur.total:,} times {'at most' if until else 'in all'}{until}"
