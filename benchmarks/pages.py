"""How quickly every page, filter and API list answers when there is a lot to show."""

import random
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import chain, cycle
from statistics import median, quantiles
from typing import Any

import httpx2

from benchmarks.contenders import Contender
from tests.support.addresses import addresses
from tests.support.clients import PASSWORD
from tests.support.installation import Installation

DATABASES = {"embedded": "SQLite", "separate": "PostgreSQL"}
INTEGRATIONS, DAYS = 10_000, 173  # which come to 2,000,000 runs
ROUNDS = 3
BURST_SECONDS = 20
NAMED = 10
GOAL = 100  # milliseconds

Timings = dict[str, list[float]]  # milliseconds, by address


class Site(Contender):
    """An installation with a past, and its administrator signed in."""

    def seed(self, integrations: int, days: int) -> None:
        settings = {"TICKWELL_DATABASE_URL": self.database_url, "TICKWELL_BROKER_URL": self.broker_url}
        self.installation = Installation(self.folder / "home", **settings)
        self.stack.callback(self.installation.kill)
        self.installation.run("migrate")
        self.client: httpx2.Client = self.installation.administrator().client
        self.client.timeout = httpx2.Timeout(300)
        self.python("-m", "benchmarks.history", str(integrations), str(days))
        self.installation.serve("web")
        [token] = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', self.client.get("/sign-in/").text)
        self.client.post("/sign-in/", data={"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": token})
        assert self.client.get("/").is_success

    def get(self, address: str) -> httpx2.Response:
        return self.client.get(address).raise_for_status()

    def post(self, address: str, **body: Any) -> httpx2.Response:
        headers = {"X-CSRFToken": self.client.cookies["tickwell_csrf"]}
        return self.client.post(address, headers=headers, **body).raise_for_status()

    def python(self, *arguments: str) -> str:
        environment = self.installation.environment | {"DJANGO_SETTINGS_MODULE": "console.settings"}
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)

    def start_engine(self) -> None:
        for part in ["scheduler", "worker"] if self.broker_url else ["engine"]:
            self.installation.start(part)

    def milliseconds(self, address: str) -> float | None:
        """None for an address that has nothing to show to a GET."""
        began = time.perf_counter()
        response = self.client.get(address)
        assert not response.is_server_error, address
        return (time.perf_counter() - began) * 1000 if response.is_success else None

    def is_busy(self) -> bool:
        due = f"select 1 from schedules_schedule where next_due_at <= '{stored_now(self)}'"
        # Only that runtime has a worker.
        live = "select 1 from runs_run where status in ('queued', 'running') and runtime_code = 'default'"
        return bool(self.installation.database(f"{due} union all {live} limit 1"))


def stored_now(site: Site) -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}" + "+00" * bool(site.database_url)


@contextmanager
def seeded(name: str, integrations: int, days: int) -> Iterator[Site]:
    with ExitStack() as stack:
        site = Site(name, [], stack)
        site.seed(integrations, days)
        yield site


def pages(*, peers: bool) -> None:
    """Every page, filter and API list, with 10,000 integrations and 2,000,000 runs."""
    visits: dict[str, Timings] = {}
    for name, database in DATABASES.items():
        with seeded(name, INTEGRATIONS, DAYS) as site:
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
            site.installation.database(f"update schedules_schedule set next_due_at = '{stored_now(site)}'")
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
