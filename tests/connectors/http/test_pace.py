"""`calls_per_minute` and the wait after a 429, on a clock that moves only when a run sleeps."""

from bisect import bisect_left
from itertools import cycle, islice

import pytest

from console.connectors.http import pace
from console.flows.shared_state import Stored
from tests.support.web import Answer


class Clock:
    now = 1000.0

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch, shared):
    clock = Clock()
    monkeypatch.setattr(pace, "monotonic", lambda: clock.now)
    monkeypatch.setattr(shared, "read", lambda name: Stored(*shared.texts.get(name, ("", 0)), clock.now))
    return clock


@pytest.mark.parametrize("limit", [1, 30, 1200])
def test_runs_share_the_calls_of_a_minute(bench_with, clock, limit):
    settings, times = bench_with(calls_per_minute=limit).settings, []
    with settings.open() as one, settings.open() as other, settings.open() as third:
        for run in islice(cycle([one, one, one, other, third]), 3 * limit):
            with run.pace.turn(clock):
                times.append(clock.now)
    assert max(bisect_left(times, start + 60) - at for at, start in enumerate(times)) <= limit


def test_a_run_alone_gets_nearly_all_of_them(bench_with, clock):
    began = clock.now
    with bench_with(calls_per_minute=6000).settings.open() as run:
        for _ in range(6000):
            with run.pace.turn(clock):
                pass
    assert 60 < clock.now - began < 61


def test_a_step_keeps_to_the_pace(server, bench_with, clock):
    server.on("*", lambda _: {"at": round(clock.now - 1000)})
    bench = bench_with(calls_per_minute=6)
    bench.control.sleep = clock.sleep
    assert bench.records([{}] * 3, method="POST") == [{"at": 0}, {"at": 10}, {"at": 20}]


def test_a_429_makes_the_connections_other_runs_wait_too(server, bench_with, clock):
    server.on("*", Answer(status=429, headers={"Retry-After": "20"}), {})
    told, other, elsewhere = bench_with(), bench_with(), bench_with(code="another")
    for bench in (told, other, elsewhere):
        bench.records()
    assert [bench.control.slept for bench in (told, other, elsewhere)] == [[20], [20], []]
