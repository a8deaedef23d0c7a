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

import httpx2

from benchmarks.contenders import TITLES, Contender
from tests.support.addresses import addresses
from tests.support.clients import PASSWORD
from tests.support.installation import Installation

OURS = ["embedded", "separate"]
INTEGRATIONS, DAYS = 10_000, 173  # which come to 2,000,000 runs
ROUNDS = 3
BURST_SECONDS = 20
NAMED = 5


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
    for name in OURS:
        with seeded(name, INTEGRATIONS, DAYS) as site:
            print(f"  {TITLES[name]}", flush=True)
            first = {address: [taken] for address in addresses(DAYS) if (taken := site.milliseconds(address))}
            _show("first visit", first)
            rounds = [[site.milliseconds(address) or 0 for address in first] for _ in range(ROUNDS)]
            _show("later visits", dict(zip(first, map(list, zip(*rounds, strict=True)), strict=True)))
            _show("during bursts", _during_bursts(site, list(first)))


def _during_bursts(site: Site, asked: list[str]) -> dict[str, list[float]]:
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


def _show(title: str, timings: dict[str, list[float]]) -> None:
    every = list(chain(*timings.values()))
    p95 = quantiles(every, n=20)[-1]
    print(f"    {title:<15}median {median(every):.0f} ms, p95 {p95:.0f} ms, of {len(timings)} addresses. The slowest:")
    for address in sorted(timings, key=lambda address: -median(timings[address]))[:NAMED]:
        print(f"      {median(timings[address]):>7,.0f} ms  {address}", flush=True)
