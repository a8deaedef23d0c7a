"""Every kind of rule, with and without a calendar, gives what a minute-by-minute reading of the manual gives."""

import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile
from random import Random
from zoneinfo import ZoneInfo

import pytest

from console.common.errors import Invalid
from console.common.validation import parse
from schedules.recurrence import daily_times
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import preview
from schedules.recurrence.timetable import Timetable
from schedules.recurrence.wording.description import describe
from tests.recurrence import asking, by_hand, inventing

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("RECURRENCE_ROUNDS", "1"))

CLOCK_CHANGES = [
    ("America/New_York", "2027-03-14T07:00"),
    ("America/New_York", "2027-11-07T06:00"),
    ("Australia/Lord_Howe", "2027-04-03T15:00"),  # Back half an hour.
    ("Australia/Lord_Howe", "2027-10-02T15:30"),
    ("Pacific/Apia", "2011-12-30T10:00"),  # A whole day is skipped.
    ("Africa/Cairo", "2025-04-24T22:00"),  # There is no midnight.
    ("Africa/Cairo", "2025-10-30T21:00"),
    ("America/Sao_Paulo", "2017-10-15T03:00"),
    ("America/Sao_Paulo", "2018-02-18T02:00"),
    ("America/Nuuk", "2027-03-28T01:00"),  # 23:30 is pushed into the next day.
    ("Antarctica/Troll", "2027-03-28T01:00"),  # Two hours.
    ("Antarctica/Troll", "2027-10-31T01:00"),
    ("Africa/Casablanca", "2024-03-10T02:00"),  # Back for Ramadan.
    ("Europe/Dublin", "2027-10-31T01:00"),  # Winter is the shifted time.
    ("Asia/Kathmandu", "1985-12-31T18:30"),  # A quarter of an hour, at New Year.
    ("Pacific/Chatham", "2027-09-25T14:00"),  # At 02:45.
]
KINDS = [inventing.simple, inventing.ical, inventing.fixed_times, inventing.advanced, inventing.cron, inventing.once]


def invent(random, zone, start, kinds, dense):
    rules = [kind(random, start, dense) for kind in kinds]
    policy = random.choice(["run", "run", "run", "skip", "next", "previous"])
    schedule = {"time_zone": zone, "rules": rules, "on_closed_day": policy}
    wall = start.astimezone(ZoneInfo(zone)).replace(tzinfo=None)
    if inventing.once in kinds or random.random() < 0.5:
        schedule["from"] = wall.isoformat()
    if random.random() < 0.2:
        schedule["until"] = (wall + timedelta(hours=random.randint(1, 100 if dense else 9000))).isoformat()
    return schedule


def compare(random, schedule, start, end):
    weekend = random.choice([["SA", "SU"], ["FR", "SA"], ["WE"]])
    closed = {start.date() + timedelta(days=random.randrange((end - start).days)) for _ in range(2)}
    office = asking.calendar(weekend=weekend, closed=sorted(closed))
    definition = parse(Definition, schedule)
    timetable = Timetable(definition, start, business_days=office)

    def is_open(day):
        return by_hand.CODES[day.weekday()] not in weekend and day not in closed

    expected = by_hand.times_of(schedule, start, end, is_open)
    found = list(takewhile(lambda time: time <= end, timetable.times_from(start - timedelta(days=3))))
    assert found == expected, (schedule, start, weekend, closed)
    assert timetable.count(start - timedelta(days=3), end) == len(expected), (schedule, start)
    for _ in range(4):
        moments = [start + (end - start) * random.random() for _ in range(2)] + expected[:1]
        first, last = sorted(random.sample(moments + random.choices(expected or moments, k=2), 2))
        inside = [time for time in expected if first <= time <= last]
        assert timetable.count(first, last) == len(inside), (schedule, start, first, last)
        assert timetable.latest(first, last, 5) == inside[-5:], (schedule, start, first, last)
        assert not inside or Timetable(definition, start, business_days=office).first_from(first) == inside[0]
        wait = timedelta(seconds=daily_times.least_wait_from(first)(daily_times.of(timetable)))
        assert not inside or first.replace(microsecond=0) + wait <= inside[0], (schedule, start, first)

    assert describe(definition)[0].isupper()
    with suppress(Invalid):
        shown = [time.astimezone(UTC) for time in preview(definition, start, 8, business_days=office).times]
        assert [time for time in shown if time <= end] == [time for time in expected if time >= start][:8]


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
def test_every_kind_around_a_clock_change(zone, change):
    random, change = Random(f"{zone} {change}"), datetime.fromisoformat(change).replace(tzinfo=UTC)
    everything = [*KINDS, inventing.interval]
    for _ in range(ROUNDS):
        mixes = [random.choices(everything, k=3) for _ in range(2)]
        for kinds in [[kind] for kind in [*everything, inventing.simple, inventing.ical, inventing.ical]] + mixes:
            reach = random.choice([3 * 3600, 4 * 86400])
            start = change + timedelta(seconds=random.randint(-reach, 3600))
            compare(random, invent(random, zone, start, kinds, dense=True), start, change + timedelta(days=4))


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
def test_days_weeks_months_and_years_over_a_long_time(zone, change):
    random, change = Random(f"long {zone} {change}"), datetime.fromisoformat(change).replace(tzinfo=UTC)
    for _ in range(ROUNDS):
        for kinds in [[kind] for kind in [*KINDS[:5], *[inventing.ical] * 5]] + [random.choices(KINDS, k=3)]:
            start = change - timedelta(seconds=random.randrange(400 * 86400))
            compare(random, invent(random, zone, start, kinds, dense=False), start, start + timedelta(days=800))


@pytest.mark.parametrize("seed", range(4))
def test_ical_is_refused_just_when_two_times_are_under_a_minute_apart(seed):
    random, start = Random(seed), datetime(2027, 6, 1, 9, 15, 30, tzinfo=UTC)
    for _ in range(10 * ROUNDS):
        rules = [inventing.ical(random, start, dense=True) for _ in range(2)]
        schedule = {"time_zone": "UTC", "rules": rules, "on_closed_day": "run", "until": "2027-06-05T00:00:00"}
        schedule["from"] = "2027-06-01T09:15:30"
        times = by_hand.times_of(schedule, start, start + timedelta(days=5), is_open=None)
        try:
            preview(parse(Definition, schedule), start, 1)
            refused = False
        except Invalid as error:
            refused = "one minute apart" in error.detail
        assert refused == any(later - time < timedelta(minutes=1) for time, later in pairwise(times)), schedule
