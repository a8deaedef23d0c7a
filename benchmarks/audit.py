"""Sealing, verifying, reporting on and exporting a long history, on a scratch embedded database.

    python -m benchmarks.audit [--runs N]

Twenty schedules are due every minute. The first run of each is real, and the rest are copies, one for each due time.
"""

import argparse
import os
import resource
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from tempfile import TemporaryDirectory

import django
import time_machine

SCHEDULES = 20
TIMES = ["created_at", "due_at", "last_due_at", "event_time", "started_at", "finished_at"]


def timed(name: str, work: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name:22} {wall:7.2f} s, {cpu:7.2f} s of CPU, peak so far {peak:.0f} MB: {result}", flush=True)


def copy_runs(minutes: int) -> None:
    from django.db import connection

    from runs.models import Run

    columns = [field.column for field in Run._meta.concrete_fields if not field.primary_key]
    values = [f"datetime({name}, n || ' minutes')" if name in TIMES else f'"{name}"' for name in columns]
    connection.cursor().execute(
        f"WITH RECURSIVE later(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM later WHERE n < {minutes - 1})"
        f" INSERT INTO runs_run ({', '.join(map(repr, columns))})"
        f" SELECT {', '.join(values)} FROM later CROSS JOIN runs_run WHERE id <= {SCHEDULES}"
    )


def measure(runs: int) -> None:
    from django.conf import settings

    from console.installation import schema
    from runs.seals import sealing
    from tests.support.clients import Api, add_user
    from tests.support.engine import Engine, at
    from tests.support.feeds import Feed, ical

    def size(path: str) -> str:
        return f"{sum(map(len, api.client.get(f'/api/v1{path}').streaming_content)):,} bytes"

    schema.prepare()
    settings.ALLOWED_HOSTS.append("testserver")
    api = Api(add_user("ada", "ServiceAdministrator"))
    with time_machine.travel(at("08:00"), tick=False) as clock:
        for number in range(SCHEDULES):
            Feed(api, code=f"FEED{number}").start(ical("FREQ=MINUTELY;INTERVAL=1"))
        Engine(clock).run_until("08:00")
        copy_runs(minutes := runs // SCHEDULES)
        clock.shift(timedelta(minutes=minutes))
        report = "/reports/due-times?since=2000-01-01"
        timed("seal", lambda: f"{len(list(sealing.seal()))} batches")
        timed("verify", lambda: api.get("/audit/verify")["detail"])
        timed("report, one schedule", lambda: api.get(f"{report}&integration=FEED0")["totals"][0]["outcomes"])
        timed("report, all", lambda: f"{sum(total['due'] for total in api.get(report)['totals']):,} due")
        timed("export runs as CSV", partial(size, "/runs/export"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2_000_000)
    with TemporaryDirectory() as home:
        os.environ.update(TICKWELL_HOME=home, TICKWELL_DATABASE_URL="", DJANGO_SETTINGS_MODULE="console.settings")
        django.setup()
        measure(parser.parse_args().runs)
