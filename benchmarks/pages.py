"""How quickly every page, filter and API list answers when there is a lot to show."""

import random
import time
from collections import defaultdict
from itertools import chain, cycle
from statistics import median, quantiles

from benchmarks.sites import DATABASES, Site, seeded
from tests.support.addresses import addresses

INTEGRATIONS, DAYS = 10_000, 173  # which come to 2,000,000 runs
ROUNDS = 3
BURST_SECONDS = 20
NAMED = 10
GOAL = 100  # milliseconds

Timings = dict[str, list[float]]  # milliseconds, by address


def pages(*, peers: bool) -> None:
    """Every page, filter and API list, with 10,000 integrations and 2,000,000 runs."""
    visits: dict[str, Timings] = {}
    for name, database in DATABASES.items():
        with seeded(name, INTEGRATIONS, DAYS, filled=True) as site:
            first = {address: [taken] for address in addresses(DAYS) if (taken := site.milliseconds(address))}
            rounds = [[site.milliseconds(address) or 0 for address in first] for _ in range(ROUNDS)]
            visits[f"{database}, first"] = first
            visits[database] = dict(zip(first, map(list, zip(*rounds, strict=True)), strict=True))
            visits[f"{database}, bursts"] = _during_bursts(site, list(first))
    print(f"\nMilliseconds: on a first visit, on {ROUNDS} later ones, and during bursts of {INTEGRATIONS:,} runs.")
    headings = ["Addresses", "Median", "p95", "Worst", f"Addresses over {GOAL} ms"]
    show_table(headings, {title: _summary(timings) for title, timings in visits.items()})
    print("\nThe slowest addresses, each by its median.")
    show_table(list(visits), _slowest(visits))


def _during_bursts(site: Site, asked: list[str]) -> Timings:
    """Every schedule falls due at once, and again as soon as all have run."""
    site.python("-c", "import django; django.setup(); from benchmarks import history; history.pass_for_sealed()")
    site.start_engine()
    while not site.installation.database("select id from runs_worker"):
        time.sleep(0.2)
    random.Random(0).shuffle(asked)
    timings, end = defaultdict(list), time.monotonic() + BURST_SECONDS
    for address in cycle(asked):
        if time.monotonic() > end:
            break
        if not site.is_busy():
            site.installation.database(f"update schedules_schedule set next_due_at = '{site.stored_now()}'")
        timings[address].append(site.milliseconds(address) or 0)
    return timings


def _summary(timings: Timings) -> list[str]:
    every = list(chain(*timings.values()))
    over = sum(median(taken) > GOAL for taken in timings.values())
    return [f"{figure:,.0f}" for figure in (len(timings), median(every), quantiles(every, n=20)[-1], max(every), over)]


def _slowest(visits: dict[str, Timings]) -> dict[str, list[str]]:
    usual = [visits[database] for database in DATABASES.values()]
    slowest = sorted(usual[0], key=lambda address: -max(median(each.get(address, [0])) for each in usual))
    return {
        f"`{address}`": [f"{median(each[address]):,.0f}" if address in each else "" for each in visits.values()]
        for address in slowest[:NAMED]
    }


def show_table(headings: list[str], rows: dict[str, list[str]]) -> None:
    """In Markdown."""
    print(f"\n| | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
