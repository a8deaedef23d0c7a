"""The work that reads or writes a whole installation, at the usual size and at ten times that."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.pages import show_table
from benchmarks.sites import DATABASES, Site, seeded
from console.common.times import iso
from tests.schedules.editor import Controls
from tests.support.installation import Installation
from tests.support.servers import eventually

SIZES = [1_000, 10_000]
DAYS = 9
PREVIEW = {"schedule": {"rules": [{"kind": "ical", "expression": "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=17"}]}}

Jobs = Iterator[tuple[str, Callable[[], object]]]  # one that times only a part of itself returns the seconds


def history(*, peers: bool) -> None:
    """Seconds, with 1,000 integrations and 10,000 runs, and with ten times as many of both."""
    columns = [(name, size) for name in DATABASES for size in SIZES]
    rows: dict[str, list[str]] = {}
    for column, (name, size) in enumerate(columns):
        with seeded(name, size, DAYS) as site:
            for jobs in [_looking_ahead(site), _looking_back(site), _changing(site, size), _keeping_house(site)]:
                for title, job in jobs:
                    began = time.perf_counter()
                    taken = own if isinstance(own := job(), float) else time.perf_counter() - began
                    rows.setdefault(title, [""] * len(columns))[column] = f"{taken:.2f}"
    show_table([f"{DATABASES[name]}, {size:,}" for name, size in columns], rows)


def _looking_ahead(site: Site) -> Jobs:
    """The quick ones are timed on their second use, as the first would time the loading of their templates."""
    later, further = (datetime.now(UTC).date() + timedelta(days=days) for days in (45, 50))
    site.get("/future-runs/")
    yield "Future Runs, a later day, first after a restart", partial(site.get, f"/future-runs/?day={further}")
    yield "Future Runs, a month of every schedule", partial(site.get, f"/future-runs/calendar/?day={later}&all=1")
    schedule, calendar = "/integrations/FEED_4/schedule/edit/", "/calendars/office/edit/"
    typed = {address: Controls(site.get(address).text).values for address in (schedule, calendar)}
    typed[calendar]["closed"] = [str(later)]
    for title, job in {
        "Future Runs, any other day": partial(site.get, f"/future-runs/?day={later}"),
        "Future Runs, API, 1,000 of them": partial(site.get, "/api/v1/future-runs?limit=1000"),
        "Dashboard, 30 days, page": partial(site.get, "/?span=month"),
        "Dashboard, 30 days, API": partial(site.get, "/api/v1/dashboard?span=month"),
        "Preview of a schedule, page": partial(site.post, f"{schedule}preview/", data=typed[schedule]),
        "Preview of a schedule, API": partial(site.post, "/api/v1/preview", json=PREVIEW),
        "Preview of a step, API": partial(site.post, "/api/v1/integrations/FEED_4/try"),
        "Preview of a calendar that a tenth use": partial(site.post, f"{calendar}preview/", data=typed[calendar]),
    }.items():
        job()
        yield title, job


def _looking_back(site: Site) -> Jobs:
    # Up to the last run, or a seed that was kept for some hours would have due times that history lacks.
    [(latest,)] = site.installation.database("select max(due_at) from runs_run")
    since, until = datetime.now(UTC).date() - timedelta(days=DAYS), datetime.fromisoformat(str(latest))
    period = f"since={since}T00:00:00Z&until={iso(until if until.tzinfo else until.replace(tzinfo=UTC))}"
    for title, address in {
        "Did everything run?, page": f"/reports/due-times/?{period}",
        "Did everything run?, API": f"/api/v1/reports/due-times?{period}",
        "Did everything run?, API, as CSV": f"/api/v1/reports/due-times/export?{period}",
        "Record counts, page": f"/reports/records/?{period}",
        "Who had which role, page": "/reports/roles/",
        "Export of runs, page, as CSV": "/runs/export/",
        "Export of runs, API, as JSON": "/api/v1/runs/export?format=json",
        "Export of the audit trail, as CSV": "/audit/export/",
    }.items():
        yield title, partial(site.get, address)


def _changing(site: Site, size: int) -> Jobs:
    def each(action: str) -> None:
        chosen = [f"FEED_{n}" for n in range(10, size, 20)]
        reply = site.post(f"/api/v1/schedules/{action}", json={"integrations": chosen})
        assert reply.json()["done"] == chosen, reply.text

    def on_the_page(action: str, chosen: str) -> None:
        reply = site.post(f"/schedules/{action}/?{chosen}", data={"keep_run_as": "on", "reason": "Year end"})
        assert "HX-Refresh" in reply.headers, reply.text

    def save_calendar() -> None:
        site.client.put("/api/v1/calendars/office", json={"country": "US"}).raise_for_status()

    actions, ticked = (
        ["pause", "stop", "start"],
        site.installation.database("select deployment_id from schedules_schedule"),
    )
    chosen = "&".join(f"schedule={pk}" for (pk,) in sorted(ticked)[11::20])
    for action in actions:
        yield f"{action.capitalize()} a twentieth of the schedules, API", partial(each, action)
    for action in actions:
        yield f"{action.capitalize()} a twentieth of the schedules, page", partial(on_the_page, action, chosen)
    yield "Saving a calendar that a tenth use", save_calendar


def _keeping_house(site: Site) -> Jobs:
    def verify() -> None:
        # The integrations and users were copied in with no entries, which Verify rightly finds.
        assert all("outside Tickwell" in fault["detail"] for fault in site.get("/api/v1/audit/verify").json()["faults"])

    yield "Sealing all of history", partial(_exhaust, site, "runs.seals.sealing", "seal")
    yield "Verifying, API", verify
    yield "Verifying, command", partial(site.installation.run, "verify_audit", check=False)
    if not site.database_url:
        file = site.folder / "backup.zip"
        yield "Backup, command", partial(site.installation.run, "backup", file)
        yield "Restore, command", partial(Installation(site.folder / "restored").run, "restore", file)
    site.client.patch("/api/v1/settings", json={"run_days": DAYS // 2, "payload_days": 1}).raise_for_status()
    yield "Pruning half of history, without rests", partial(_exhaust, site, "runs.processes.retention", "prune")
    site.python("-c", "import django; django.setup(); from benchmarks import history; history.forget_a_day()")
    yield "Starting, and catching up after a day's outage", partial(_catch_up, site)


def _exhaust(site: Site, module: str, generator: str) -> float:
    """For what only the scheduler starts, on its own clock."""
    program = f"import django, time; django.setup(); from {module} import {generator} as work\n"
    return float(site.python("-c", f"{program}began = time.time(); list(work()); print(time.time() - began)"))


def _catch_up(site: Site) -> None:
    """Until every schedule has run the latest time that it missed."""
    site.start_engine()
    eventually(lambda: time.sleep(0.1) or not site.is_busy(), 300)
