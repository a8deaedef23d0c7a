"""How fast, how punctually and how cheaply schedules are run."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import isqrt
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import environments, orders
from benchmarks.contenders import TITLES, Timing, running
from runs.processes.worker import DEFAULT_SLOTS
from tests.support.clients import Api
from tests.support.databases import scratch_database
from tests.support.feeds import Feed
from tests.support.web import Answer, WebServer

OURS = ["embedded", "separate"]
PEERS = ["beat", "dbos", "apscheduler"]
CORES = os.cpu_count() or 1
DELAY = 0.2
IDLE_SECONDS = 15


def show(name: str, figures: str) -> None:
    print(f"  {TITLES[name]:<32}{figures}", flush=True)


def rate(timings: Sequence[Timing]) -> float:
    if not timings:
        return 0
    return len(timings) / (max(timing.finished for timing in timings) - min(timing.due for timing in timings))


def milliseconds_late(timings: Sequence[Timing]) -> list[float]:
    return sorted((timing.started - timing.due) * 1000 for timing in timings)


def burst(*, peers: bool) -> None:
    """Schedules due in the same second, with one message step each."""
    for count, tries in ((1_000, 3), (10_000, 1)):  # a small burst is over so soon that one hiccup would decide it
        names = _ours_and(PEERS * peers)
        rounds = [{name: _burst(name, count) for name in names} for _ in range(tries)]
        for name in names:
            timings = sorted((each[name] for each in rounds), key=rate)[tries // 2]
            late = milliseconds_late(timings)
            tail = (
                f"p99 {late[count * 99 // 100]:,.0f} ms" if len(late) == count else f"stopped after {len(late):,} runs"
            )
            show(name, f"{count:>6,} schedules  {rate(timings):>6,.0f} runs/s  {tail}")


def waiting(*, peers: bool) -> None:
    """1,000 schedules due at once, each waiting 200 ms for an HTTP server."""
    steps = [{"id": "call", "type": "http", "connection": "api", "path": "/slow"}]
    for name in OURS:
        with WebServer() as server:
            server.on("GET /slow", Answer({"id": 1}, delay=DELAY))
            with running(
                name, [0] * 1000, steps=steps, connections={"api": {"type": "http", "base_url": server.url}}
            ) as contender:
                contender.api.post("/integrations/FEED_0/runs")  # a worker's first call loads the HTTP client
                timings = contender.timings()
        # The first runs wait for their children to be forked. Midway is ten turns of the 61 slots that they get.
        ends, most = sorted(timing.finished for timing in timings), DEFAULT_SLOTS / DELAY
        reached, midway = rate(timings), 610 / (ends[860] - ends[250])
        shares = f"{reached / most:.0%} of what {DEFAULT_SLOTS} slots allow ({midway / most:.0%} midway)"
        show(name, f"{reached:.0f} runs/s, {shares}")


def lateness(*, peers: bool) -> None:
    """From due time to start, for schedules that fall due one a second."""
    for name in _ours_and(PEERS * peers):
        with running(name, range(15)) as contender:
            show(name, _lateness(contender.timings(), name))
    for name in OURS:
        with running(name, range(15)) as contender, _computing(contender.api, CORES, turns=10**7) as feeds:
            time.sleep(max(contender.first_due - time.time() - 3, 0))
            runs = {feed: feed.submit() for feed in feeds}
            timings = contender.timings()
            if any(feed.run(run)["status"] != "running" for feed, run in runs.items()):
                sys.exit("The runs that were to keep the cores busy ended too soon.")
        show(name, f"{_lateness(timings, name)}, while {CORES} runs compute")


def together(*, peers: bool) -> None:
    """Two runs that only compute, against one alone."""
    for name in OURS:
        with running(name, [3600]) as contender, _computing(contender.api, 2, turns=100_000) as feeds:
            rounds = [(_seconds_for(feeds[:1]), _seconds_for(feeds)) for _ in range(3)]
        alone, both = map(median, zip(*rounds, strict=True))
        show(name, f"{alone:.2f} s alone, {both:.2f} s together: {both / alone:.2f} times")


def idle(*, peers: bool) -> None:
    """Idle, with 10,000 schedules."""
    for name in _ours_and(["beat"] * peers):
        with running(name, range(3600, 13_600)) as contender:
            time.sleep(max(contender.first_due - time.time(), 5))
            before = contender.processor_seconds()
            time.sleep(IDLE_SECONDS)
            share = (contender.processor_seconds() - before) / IDLE_SECONDS
            memory = f"{contender.megabytes('Pss'):.0f} MB ({contender.megabytes('Rss'):.0f} MB of RSS)"
            show(
                name,
                f"{share:.1%} of a core, {memory}"
                + (f", ready in {contender.seconds_to_start:.1f} s" if name in OURS else ""),
            )


def _ours_and(peers: Sequence[str]) -> list[str]:
    return [name for name in (*OURS, *peers) if name not in environments.left_out]


def _burst(name: str, count: int) -> Sequence[Timing]:
    with running(name, [0] * count) as contender:
        return contender.timings()


def _lateness(timings: Sequence[Timing], name: str) -> str:
    """Tickwell's start is its claim. The first step begins in a child, between that and the recorded end."""
    late, done = milliseconds_late(timings), median((timing.finished - timing.due) * 1000 for timing in timings)
    return f"median {median(late):.1f} ms, worst {late[-1]:.1f} ms" + f", ended by {done:.1f} ms" * (name in OURS)


@contextmanager
def _computing(api: Api, count: int, turns: int) -> Iterator[list[Feed]]:
    """Integrations that read some numbers, and then do nothing but go round two loops."""
    with TemporaryDirectory() as folder, scratch_database("sqlite", Path(folder)) as sql:
        api.put("/connections/numbers", sql.document())
        numbers = (
            f"with recursive n(i) as (select 1 union all select i + 1 from n limit {isqrt(turns)}) select i from n"
        )
        say = {"id": "say", "type": "message", "text": "{{ row.i * 2 }}"}
        inner = {"id": "inner", "type": "for_each", "from": "numbers", "steps": [say]}
        steps = [
            {"id": "numbers", "type": "sql_query", "connection": "numbers", "sql": numbers},
            {"id": "outer", "type": "for_each", "from": "numbers", "steps": [inner]},
        ]
        yield [Feed(api, steps, code=f"COMPUTE_{number}") for number in range(count)]


def _seconds_for(feeds: Sequence[Feed]) -> float:
    """The longest of their runs, which are submitted together."""
    seconds = []
    for feed, run_id in [(feed, feed.submit()) for feed in feeds]:
        while not (run := feed.run(run_id))["finished_at"]:
            time.sleep(1)
        if run["status"] != "succeeded":
            sys.exit(run["reason"])
        seconds.append(orders.seconds_of(run))
    return max(seconds)
