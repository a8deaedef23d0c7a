"""Tickwell and its scheduling peers, each behind the same few questions."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks import environments
from tests.support.databases import scratch_database
from tests.support.installation import Installation
from tests.support.servers import Redis, eventually, family, send

MESSAGE = [{"id": "hello", "type": "message", "text": "Hello from feed #N#"}]
SUCCEEDED = "from runs_run where status = 'succeeded' and due_at is not null"
TITLES = {
    "embedded": "Tickwell, embedded",
    "separate": "Tickwell, PostgreSQL and Redis",
    "beat": "django-celery-beat",
    "dbos": "DBOS",
    "apscheduler": "APScheduler on PostgreSQL",
}
# Seconds to be set up and settled: to begin with, and for each thousand schedules
LEAD = {"embedded": (9, 0.5), "separate": (10, 0.6), "beat": (10, 2.5), "dbos": (8, 2.5), "apscheduler": (3, 2)}


class Timing(NamedTuple):
    due: float
    started: float
    finished: float  # a peer's job is taken to have finished as it started, with its history still unwritten


class Contender:
    """Running, with one schedule for each offset, which is in seconds after `first_due`."""

    def __init__(self, name: str, offsets: Sequence[int], stack: ExitStack) -> None:
        self.name, self.stack = name, stack
        self.folder = Path(stack.enter_context(TemporaryDirectory()))
        self.processes: list[subprocess.Popen[bytes]] = []
        self.database_url = "" if name == "embedded" else stack.enter_context(scratch_database("postgresql", None)).url
        self.broker_url = stack.enter_context(Redis()).url if name in ("separate", "beat") else ""
        self.offsets = offsets

    def plan(self) -> list[int]:
        fixed, each_thousand = LEAD[self.name]
        self.first_due = int(time.time() + fixed + each_thousand * len(self.offsets) / 1000) + 1
        return [self.first_due + offset for offset in self.offsets]

    def timings(self, timeout: float = 60) -> list[Timing]:
        """Waits for the runs, but no longer than `timeout` after the last due time. Those that ran are returned."""
        if time.time() > self.first_due - 1:
            sys.exit(f"{TITLES[self.name]} was not ready in time. The machine may be busy.")
        last_due = self.first_due + max(self.offsets)
        time.sleep(last_due - time.time())
        while time.time() < last_due + timeout:
            time.sleep(1)
            if self.finished() >= len(self.offsets):
                break
        return self.read()

    def finished(self) -> int:
        raise NotImplementedError

    def read(self) -> list[Timing]:
        raise NotImplementedError

    def pids(self) -> list[int]:
        return [pid for process in self.processes for pid in family(process.pid)]

    def processor_seconds(self) -> float:
        ticks = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] for pid in self.pids()]
        return sum(int(tick) for pair in ticks for tick in pair) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, measure: str) -> float:
        """Rss counts a page that processes share once for each of them, and Pss counts it once."""
        summaries = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self.pids()]
        return sum(int(re.findall(rf"(?m)^{measure}:\s*(\d+)", summary)[0]) for summary in summaries) * 1024 / 10**6


class Tickwell(Contender):
    def start(
        self,
        steps: list[dict[str, Any]] = MESSAGE,
        connections: dict[str, Any] | None = None,
        wait_for: Sequence[Any] = (),
    ) -> None:
        settings = {"TICKWELL_DATABASE_URL": self.database_url, "TICKWELL_BROKER_URL": self.broker_url}
        self.installation = installation = Installation(self.folder / "home", **settings)
        self.stack.callback(installation.kill)
        installation.run("migrate")
        self.api = installation.administrator()
        if connections:
            web = installation.serve("web")
            for code, connection in connections.items():
                self.api.put(f"/connections/{code}", connection)
            web.terminate()
            web.wait()
        (plan := self.folder / "plan.json").write_text(
            json.dumps({"steps": steps, "due": self.plan(), "wait_for": wait_for})
        )
        environment = installation.environment | {"DJANGO_SETTINGS_MODULE": "console.settings"}
        subprocess.run([sys.executable, "-m", "benchmarks.seeding", plan], env=environment, check=True)
        if self.database_url:
            installation.database("analyze")  # as autovacuum would have by the time that users had made so many

        began = time.monotonic()
        self.processes = [installation.start(part) for part in ["scheduler", "worker"] if self.broker_url]
        self.processes.append(installation.serve("web" if self.broker_url else "serve"))
        eventually(lambda: installation.database("select id from runs_worker"))
        self.seconds_to_start = time.monotonic() - began

    def finished(self) -> int:
        return self.installation.database(f"select count(*) {SUCCEEDED}")[0][0]

    def read(self) -> list[Timing]:
        rows = self.installation.database(f"select due_at, started_at, finished_at {SUCCEEDED}")
        return [Timing(*(_seconds(value) for value in row)) for row in rows]


class Peer(Contender):
    def start(self) -> None:
        command = environments.command(self.name)
        (self.folder / "due").write_text(json.dumps(self.plan()))
        given = {"DATABASE_URL": self.database_url, "BROKER_URL": self.broker_url, "FOLDER": str(self.folder)}
        environment = os.environ | {f"BENCHMARK_{name}": value for name, value in given.items()}
        del environment["DJANGO_SETTINGS_MODULE"]
        with (log := self.folder / "log").open("w") as output:
            process = subprocess.Popen(command, env=environment, cwd=self.folder, stdout=output, stderr=output)
        self.processes = [process]
        self.stack.callback(process.wait)
        self.stack.callback(lambda: send(self.pids(), signal.SIGKILL))
        eventually(lambda: (self.folder / "ready").exists() or process.poll() is not None, 300)
        if process.poll() is not None:
            sys.exit(log.read_text())

    def finished(self) -> int:
        return (self.folder / "started").read_bytes().count(b"\n")

    def read(self) -> list[Timing]:
        lines = (self.folder / "started").read_text().splitlines()
        return [Timing(float(due), float(started), float(started)) for due, started in map(str.split, lines)]


@contextmanager
def running(name: str, offsets: Sequence[int], **flow: Any) -> Iterator[Any]:
    with ExitStack() as stack:
        contender = (Peer if name in environments.REQUIREMENTS else Tickwell)(name, offsets, stack)
        contender.start(**flow)
        yield contender


def _seconds(value: str | datetime) -> float:
    return (datetime.fromisoformat(value).replace(tzinfo=UTC) if isinstance(value, str) else value).timestamp()
