"""Times the recurrence engine: `python -m benchmarks.recurrence`. Exits with 1 if a goal is missed.

Goals: the next time of a compiled rule anchored ten years ago in under 1 ms, and any refusal in under 100 ms a rule.
Times are the process's own, so a busy machine disturbs them little. Each hard input is timed in a fresh process, so
that nothing it needs is cached.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from time import process_time
from typing import Any

from dateutil.rrule import rrulestr

from console.common.errors import Invalid
from console.common.validation import parse
from schedules.recurrence.calendars.business_days import BusinessDays, CalendarDefinition
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import preview
from schedules.recurrence.timetable import Timetable

NOW = datetime(2027, 1, 4, 12, 41, 16, tzinfo=UTC)
LONG_AGO = NOW.replace(year=2017)
YEAR = timedelta(days=365)
NEXT_GOAL_MS, REFUSAL_GOAL_MS = 1, 100


def ical(*expressions: str, **fields: Any) -> dict[str, Any]:
    return {"rules": [{"kind": "ical", "expression": "&".join(expressions)}], **fields}


def rule(kind: str, **fields: Any) -> dict[str, Any]:
    return {"rules": [{"kind": kind, **fields}]}


def numbers(first: int, last: int) -> str:
    return ",".join(map(str, range(first, last + 1)))


COMMON = {
    "cron, every minute": rule("cron", expression="* * * * *"),
    "cron, weekdays at 6": rule("cron", expression="0 6 * * 1-5"),
    "iCal, every minute": ical("FREQ=MINUTELY"),
    "iCal, every 7 minutes": ical("FREQ=MINUTELY;INTERVAL=7"),
    "iCal, daily, COUNT=100000": ical("FREQ=DAILY;COUNT=100000"),
    "iCal, last weekday": ical("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1"),
    "iCal, 29 February on a Monday": ical("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO"),
    "Simple, office hours": rule("simple", repeat={"minutes": 45}, between=["09:00", "17:00"]),
    "Simple, third business day": rule("simple", days={"business": [3]}, at=["08:00"]),
    "interval, every minute": rule("interval", every=1, unit="minute"),
    "interval, 10 hours on two days": rule("interval", every=10, unit="hour", weekdays=["TU", "WE"]),
    "Fixed times, moved off weekends": rule("calendar", every="month", day=31) | {"on_closed_day": "previous"},
    "Boomi's four rules": {
        "rules": [
            {"kind": "advanced", "minutes": minute, "hours": f"{first}-23/3"}
            for minute, first in [(0, 0), (45, 0), (30, 1), (15, 2)]
        ]
    },
}

ALL_CLOSED = {"weekend": ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]}
ALL_TIMES = f"BYHOUR={numbers(0, 23)};BYMINUTE={numbers(0, 59)};BYSECOND={numbers(0, 59)}"
SKIP = {"on_closed_day": "skip"}
HARD: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "30 February": (ical("FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30"), {}),
    "every second": (ical("FREQ=SECONDLY;COUNT=100000"), {}),
    "every second, listed": (ical(f"FREQ=YEARLY;{ALL_TIMES}"), {}),
    "COUNT used up": (ical("FREQ=HOURLY;INTERVAL=7;COUNT=100000", **{"from": "1900-01-01"}), {}),
    "COUNT never reached": (ical("FREQ=MINUTELY;INTERVAL=10080;BYDAY=TU;COUNT=100000", until="2199-01-01"), {}),
    "COUNT, all closed": (ical("FREQ=SECONDLY;INTERVAL=86399;COUNT=100000", on_closed_day="next"), ALL_CLOSED),
    "steps that miss their hour": (ical("FREQ=HOURLY;INTERVAL=48;BYHOUR=3"), {}),
    "steps that drift too slowly": (ical("FREQ=SECONDLY;INTERVAL=86401;BYHOUR=7;BYMINUTE=0", **SKIP), {}),
    "huge INTERVAL": (ical("FREQ=MINUTELY;INTERVAL=999999999;BYMONTH=2"), {}),
    "BYSETPOS out of reach": (ical(f"FREQ=WEEKLY;BYDAY=MO,TU;BYSETPOS={numbers(3, 366)}", **SKIP), {}),
    "BYSETPOS, all closed": (
        ical(f"FREQ=WEEKLY;BYDAY=SA;BYHOUR=1,2;BYSETPOS={numbers(1, 366)};COUNT=99999", **SKIP),
        {},
    ),
    "BYWEEKNO that misses its month": (ical(f"FREQ=YEARLY;BYWEEKNO={numbers(10, 53)};BYMONTH=2;BYMONTHDAY=9"), {}),
    "a clash 17 years off": (
        ical("FREQ=MINUTELY", "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO;BYHOUR=8"),
        {},
    ),
    "drifting steps, all closed": (
        ical("FREQ=SECONDLY;INTERVAL=610;COUNT=100000", "FREQ=SECONDLY;INTERVAL=1220;COUNT=100000", **SKIP),
        ALL_CLOSED,
    ),
    "all closed but one day": (ical("FREQ=MINUTELY", on_closed_day="previous"), ALL_CLOSED | {"open": ["2026-01-01"]}),
    "Christmas Day, skipped": (ical("FREQ=YEARLY;BYMONTH=12;BYMONTHDAY=25", **SKIP), {"country": "US"}),
    "no business days": (rule("simple", days={"business": [1]}), ALL_CLOSED | {"country": "CN"}),
    "interval on closed days": (rule("interval", every=25, unit="hour", weekdays=["SA", "SU"]) | SKIP, {}),
    "interval, one open weekday": (
        rule("interval", every=45, unit="hour", weekdays=["MO", "WE", "FR", "SA"]) | SKIP,
        {"weekend": ["MO", "TU", "WE", "TH", "FR", "SA"]},
    ),
    "interval, all closed": (rule("interval", every=25, unit="hour") | {"on_closed_day": "next"}, ALL_CLOSED),
    "50 rules that miss": (ical(*(f"FREQ=HOURLY;INTERVAL={168 * n};BYDAY=TU;COUNT=9" for n in range(1, 51))), {}),
    "50 drifting rules, all closed": (
        ical(*(f"FREQ=SECONDLY;INTERVAL={61 * n}" for n in range(1, 51)), **SKIP),
        ALL_CLOSED,
    ),
}


def milliseconds(work: Callable[..., object], *arguments: object, repeats: int = 1) -> float:
    began = process_time()
    for _ in range(repeats):
        work(*arguments)
    return (process_time() - began) * 1000 / repeats


def in_new_york(schedule: dict[str, Any]) -> Definition:
    return parse(Definition, {"time_zone": "America/New_York", **schedule})


def time_common(name: str, schedule: dict[str, Any]) -> float:
    definition = in_new_york(schedule)
    timetable = Timetable(definition, LONG_AGO)
    timetable.first_from(NOW)
    next_ms = median(milliseconds(timetable.first_from, NOW + timedelta(hours=n), repeats=5) for n in range(0, 900, 9))
    figures = [
        milliseconds(Timetable, definition, LONG_AGO, repeats=500),
        next_ms,
        milliseconds(lambda: Timetable(definition, LONG_AGO).first_from(NOW), repeats=100),
        milliseconds(timetable.count, NOW - timedelta(days=1), NOW, repeats=50),
        milliseconds(timetable.count, NOW - YEAR, NOW, repeats=20),
        milliseconds(timetable.latest, NOW - YEAR, NOW, 1, repeats=50),
        milliseconds(partial(preview, started_at=LONG_AGO), definition, NOW, 10, repeats=10),
    ]
    print(f"{name:34}" + "".join(f"{figure:11.3f}" for figure in figures))
    return next_ms


def time_hard(name: str) -> tuple[float, str]:
    """Milliseconds a rule, and the outcome. Loading the zones and holidays, which a process does once, is left out."""
    schedule, calendar = HARD[name]
    in_new_york(COMMON["cron, every minute"])
    office = BusinessDays(parse(CalendarDefinition, calendar))
    office.is_open(NOW.date())
    began, outcome = process_time(), "accepted"
    try:
        preview(in_new_york(schedule), NOW, 10, business_days=office)
    except Invalid as refusal:
        outcome = refusal.detail
    elapsed = (process_time() - began) * 1000
    return elapsed / sum(rule.parts for rule in in_new_york(schedule).rules), outcome


def main() -> int:
    columns = ["compile", "next", "both", "count day", "count year", "latest", "preview"]
    print(f"{'Anchored ten years ago, in ms':34}" + "".join(f"{column:>11}" for column in columns))
    slowest_next = max(time_common(name, schedule) for name, schedule in COMMON.items())
    peer = rrulestr("FREQ=MINUTELY;INTERVAL=7", dtstart=LONG_AGO)
    print(f"{'python-dateutil, every 7 minutes':45}{milliseconds(peer.after, NOW):11.3f}")

    print("\nHard inputs, in ms a rule")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        results = dict(zip(HARD, fresh.map(time_hard, HARD), strict=True))
    for name, (elapsed, outcome) in results.items():
        print(f"{name:34}{elapsed:11.1f}  {outcome[:70]}")
    slowest_refusal = max(elapsed for elapsed, _ in results.values())

    print(f"\nSlowest next time: {slowest_next:.3f} ms. Slowest refusal: {slowest_refusal:.1f} ms a rule.")
    return int(slowest_next >= NEXT_GOAL_MS or slowest_refusal >= REFUSAL_GOAL_MS)


if __name__ == "__main__":
    sys.exit(main())
