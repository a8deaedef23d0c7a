"""How fast, how punctually and how cheaply schedules are run."""

import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import orders
from benchmarks.contenders import TITLES, Timing, running
from runs.processes.worker import DEFAULT_SLOTS
from tests.support.databases import scratch_database
from tests.support.servers import eventually
from tests.support.web import Answer, WebServer

OURS = ["embedded", "separate"]
DELAY = 0.2
IDLE_SECONDS = 20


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
        names = OURS + ["beat", "dbos", "apscheduler"] * peers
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
                reached = rate(contender.timings())
        show(name, f"{reached:.0f} runs/s, {reached / (DEFAULT_SLOTS / DELAY):.0%} of what {DEFAULT_SLOTS} slots allow")


def lateness(*, peers: bool) -> None:
    """From due time to start, for schedules that fall due one a second."""
    for name in OURS + ["beat", "dbos"] * peers:
        with running(name, range(15)) as contender:
            late = milliseconds_late(contender.timings())
        show(name, f"median {median(late):.1f} ms, worst {late[-1]:.1f} ms")
    for name in OURS:
        late = _lateness_beside_a_long_run(name)
        show(name, f"median {median(late):.1f} ms, worst {late[-1]:.1f} ms, of {len(late)} during a million-row run")


def idle(*, peers: bool) -> None:
    """Idle, with 10,000 schedules."""
    for name in OURS + ["beat"] * peers:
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


def _burst(name: str, count: int) -> Sequence[Timing]:
    with running(name, [0] * count) as contender:
        return contender.timings()


def _lateness_beside_a_long_run(name: str) -> list[float]:
    with TemporaryDirectory() as folder, scratch_database("sqlite", Path(folder)) as sql:
        orders.write_orders(Path(folder, "orders.csv"), 1_000_000)
        sql(orders.TABLE)
        with running(name, range(12)) as contender:
            api = contender.api
            api.put("/connections/inbox", {"type": "folder", "path": folder})
            api.put("/connections/erp", sql.document())
            api.put("/integrations/ORDERS", {"name": "Orders", "steps": orders.STEPS})
            api.post("/integrations/ORDERS/activate")
            time.sleep(max(contender.first_due - time.time() - 1.5, 0))
            run = api.post("/integrations/ORDERS/runs")["id"]
            timings = contender.timings()
            ended = eventually(lambda: api.get(f"/runs/{run}")["finished_at"], 120)
    return milliseconds_late([timing for timing in timings if timing.due < datetime.fromisoformat(ended).timestamp()])
