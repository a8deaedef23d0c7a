"""The work that reads or writes a whole installation, at the usual size and at ten times that."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.pages import OURS, Site, seeded
from tests.support.servers import eventually

SIZES = [1_000, 10_000]
DAYS = 9
PREVIEW = {"schedule": {"rules": [{"kind": "ical", "expression": "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=17"}]}}


def history(*, peers: bool) -> None:
    """Seconds, with 1,000 integrations and 10,000 runs, and with ten times as many of both."""
    rows: dict[str, list[str]] = {}
    for column, (name, size) in enumerate((name, size) for name in OURS for size in SIZES):
        with seeded(name, size, DAYS) as site:
            for title, job in _jobs(site):
                began = time.perf_counter()
                taken = job() or time.perf_counter() - began
                rows.setdefault(title, ["-"] * 4)[column] = f"{taken:.2f}"
    for title, cells in {"": ["SQLite", "x 10", "PostgreSQL", "x 10"], **rows}.items():
        print(f"  {title:<40}{''.join(f'{cell:>12}' for cell in cells)}")


def _jobs(site: Site) -> Iterator[tuple[str, Callable[[], float | None]]]:
    """A job that times only a part of itself returns the seconds."""

    def get(address: str) -> None:
        site.client.get(address).raise_for_status()

    def preview() -> None:
        site.client.post("/api/v1/preview", json=PREVIEW).raise_for_status()

    def verify() -> None:
        assert site.client.get("/api/v1/audit/verify").json()["intact"]

    def back_up() -> None:
        site.installation.run("backup", site.folder / "backup.zip")

    today = datetime.now(UTC).date()
    period, later = f"since={today - timedelta(days=DAYS)}T00:00:00Z", today + timedelta(days=45)
    for title, address in {
        "Dashboard, 30 days": "/?span=month",
        "Future Runs": "/future-runs/",
        "Future Runs, a day in another month": f"/future-runs/?day={later}",
        "Future Runs, that month's calendar": f"/future-runs/calendar/?day={later}",
        "Did everything run?": f"/reports/due-times/?{period}",
        "Export of due times": f"/reports/due-times/export/?{period}",
        "Export of runs": "/runs/export/",
        "Export of the audit trail": "/audit/export/",
        "Who had which role": "/reports/roles/",
    }.items():
        yield title, partial(get, address)
    yield "Preview of a schedule", preview
    yield "Sealing all of history", partial(_exhaust, site, "runs.seals.sealing", "seal")
    yield "Verifying it", verify
    if not site.database_url:
        yield "Backup", back_up
    site.client.patch("/api/v1/settings", json={"run_days": DAYS // 2, "payload_days": 1}).raise_for_status()
    yield "Pruning half of history, without rests", partial(_exhaust, site, "runs.retention", "prune")
    yield "Catching up after a day's outage", partial(_catch_up, site)


def _exhaust(site: Site, module: str, generator: str) -> float:
    """For what only the scheduler starts, on its own clock."""
    program = f"import django, time; django.setup(); from {module} import {generator} as work\n"
    return float(site.python("-c", f"{program}began = time.time(); list(work()); print(time.time() - began)"))


def _catch_up(site: Site) -> float:
    """From starting the scheduler and the worker until every schedule has run the latest time that it missed."""
    site.python("-c", "import django; django.setup(); from benchmarks import history; history.forget_a_day()")
    began = time.perf_counter()
    site.start_engine()
    eventually(lambda: time.sleep(0.1) or not site.is_busy(), 300)
    return time.perf_counter() - began
