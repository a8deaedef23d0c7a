from datetime import timedelta
from itertools import takewhile

from hypothesis import given
from hypothesis import strategies as st

from console.common.times import iso
from console.common.validation import parse
from runs.models import Cause
from runs.policies.due_times import DueTimes, divide
from runs.policies.timing import GRACE, Ahead
from schedules.recurrence.definition import Definition
from schedules.recurrence.timetable import Timetable
from tests.support.engine import at
from tests.support.feeds import ical


@given(
    minutes=st.sampled_from([1, 2, 7, 60]),
    missed=st.sampled_from(["latest", "all", "skip"]),
    overlap=st.sampled_from(["wait", "skip"]),
    seconds_late=st.integers(0, 200) | st.integers(0, 90_000),
    skipped=st.sets(st.integers(0, 8), max_size=4),
    ahead=st.sampled_from([Ahead(), Ahead(busy=True), Ahead(busy=True, due_time_waiting=True)]),
    on_start=st.booleans(),
)
def test_entries_cover_each_due_time_exactly_once(minutes, missed, overlap, seconds_late, skipped, ahead, on_start):
    definition = parse(Definition, ical(f"FREQ=MINUTELY;INTERVAL={minutes}", missed=missed, overlap=overlap))
    timetable = Timetable(definition, at("08:00"))
    first = at("07:59:40") if on_start else at("08:00")
    now = first + timedelta(seconds=seconds_late, milliseconds=300)
    times = [first] * on_start + list(takewhile(lambda time: time <= now, timetable.times_from(first)))
    skips = {iso(at("08:00") + timedelta(minutes=minutes * n)): "ada" for n in skipped}

    due = DueTimes(timetable, first, now)
    entries = divide(due, definition, skip_reason=None, skips=skips, ahead=ahead, now=now)

    left = times
    for entry in entries:
        covered, left = left[: entry.covers], left[entry.covers :]
        assert (entry.first, entry.last, entry.covers) == (covered[0], covered[-1], len(covered))
        cause = entry.skip_reason and entry.skip_reason.cause
        assert all((iso(time) in skips) == (cause == Cause.REQUEST) for time in covered)
        assert cause or entry.catch_up or now - entry.first <= GRACE
    assert left == []
    assert due.following == timetable.first_from(now)
