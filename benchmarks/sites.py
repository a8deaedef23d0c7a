"""Installations with a past, for the sections that time pages.

Each past is seeded once, and every use gets a copy. BENCHMARK_SEEDS names a folder in which they are kept for later,
along with PostgreSQL databases that are named after it. They are migrated as needed, but age: use them that day.
"""

import atexit
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from uuid import uuid4

import httpx2
import sqlalchemy

from console.accounts.models import Token
from tests.support.clients import PASSWORD
from tests.support.databases import SERVERS, Scratch
from tests.support.installation import Installation, http_client
from tests.support.servers import Redis

DATABASES = {"embedded": "SQLite", "separate": "PostgreSQL"}
KEPT_IN = os.environ.get("BENCHMARK_SEEDS")

_postgres = Scratch("postgresql", SERVERS["postgresql"])


class Site:
    """A web server, with its administrator signed in and holding a token."""

    def __init__(self, installation: Installation) -> None:
        self.installation, self.folder = installation, installation.home.parent
        self.database_url = installation.environment["TICKWELL_DATABASE_URL"]
        token = uuid4().hex
        installation.database(
            f"update {Token._meta.db_table} set digest = '{sha256(token.encode()).hexdigest()}' where name = 'tests'"
        )
        self.client = http_client(base_url=installation.url, headers={"Authorization": f"Bearer {token}"})
        self.client.timeout = httpx2.Timeout(300)
        installation.serve("web")
        csrf = self.client.get("/sign-in/").cookies["tickwell_csrf"]
        self.client.post("/sign-in/", data={"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": csrf})
        assert self.client.get("/").is_success

    def get(self, address: str) -> httpx2.Response:
        return self.client.get(address).raise_for_status()

    def post(self, address: str, **body: Any) -> httpx2.Response:
        headers = {"X-CSRFToken": self.client.cookies["tickwell_csrf"], "HX-Request": "true"}
        return self.client.post(address, headers=headers, **body).raise_for_status()

    def python(self, *arguments: str) -> str:
        return _python(self.installation, *arguments)

    def start_engine(self) -> None:
        for part in ["scheduler", "worker"] if self.database_url else ["engine"]:
            self.installation.start(part)

    def milliseconds(self, address: str) -> float | None:
        """None for an address that has nothing to show to a GET."""
        began = time.perf_counter()
        response = self.client.get(address)
        assert not response.is_server_error, address
        return (time.perf_counter() - began) * 1000 if response.is_success else None

    def is_busy(self) -> bool:
        due = f"select 1 from schedules_schedule where next_due_at <= '{self.stored_now()}'"
        # Only that runtime has a worker.
        live = "select 1 from runs_run where status in ('queued', 'running') and runtime_code = 'default'"
        return bool(self.installation.database(f"{due} union all {live} limit 1"))

    def stored_now(self) -> str:
        return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}" + "+00" * bool(self.database_url)


@contextmanager
def seeded(name: str, integrations: int, days: int, *, filled: bool = False) -> Iterator[Site]:
    """`name` is one of DATABASES. If it is `filled`, it has something for every page."""
    home, database = _seed(name, integrations, days, filled)
    with ExitStack() as stack:
        copy = Path(shutil.copytree(home, Path(stack.enter_context(TemporaryDirectory()), "home")))
        broker = ""
        if database:
            original, database = database, f"tickwell_{uuid4().hex}"
            _postgres(f"create database {database} template {original} strategy file_copy")
            stack.callback(_postgres, f"drop database {database} with (force)")
            broker = stack.enter_context(Redis()).url
        stack.callback((installation := _installation(copy, database, broker)).kill)
        yield Site(installation)


@cache
def _seed(name: str, integrations: int, days: int, filled: bool) -> tuple[Path, str]:
    """Its home, and its PostgreSQL database if it has one."""
    home = _folder() / f"{name}_{integrations}_{days}{'_filled' * filled}"
    database = re.sub(r"\W", "_", f"{home.parent.name}_{home.name}").lower() if name == "separate" else ""
    installation = _installation(home, database, "redis://127.0.0.1" if database else "")  # no broker is called
    if is_new := not (done := home.with_suffix(".done")).exists():
        shutil.rmtree(home, ignore_errors=True)
        if database:
            _postgres(f"drop database if exists {database}")
            _postgres(f"create database {database}")
            if not KEPT_IN:
                atexit.register(_postgres, f"drop database {database} with (force)")
    installation.run("migrate")
    if is_new:
        installation.administrator()
        _python(installation, "-m", "benchmarks.history", str(integrations), str(days))
        if filled:
            _python(installation, "-m", "benchmarks.filling")
        done.touch()
    return home, database


@cache
def _folder() -> Path:
    folder = Path(KEPT_IN or mkdtemp(prefix="tickwell_")).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if not KEPT_IN:
        atexit.register(shutil.rmtree, folder)
    return folder


def _installation(home: Path, database: str, broker_url: str) -> Installation:
    url = sqlalchemy.make_url(_postgres.url).set(database=database).render_as_string(hide_password=False)
    return Installation(home, TICKWELL_DATABASE_URL=url if database else "", TICKWELL_BROKER_URL=broker_url)


def _python(installation: Installation, *arguments: str) -> str:
    environment = installation.environment | {"DJANGO_SETTINGS_MODULE": "console.settings"}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)
