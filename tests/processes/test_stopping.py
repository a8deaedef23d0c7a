"""Abort and the time limit, from inside calls that would otherwise go on for minutes."""

import signal
import sys
from pathlib import Path

import pytest

from tests.processes.outside import ended
from tests.support.databases import scratch_database
from tests.support.feeds import Feed, ical
from tests.support.installation import eventually
from tests.support.web import Answer, WebServer

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"


@pytest.mark.unforked
def test_abort_and_the_time_limit_break_off_a_slow_query_a_slow_reply_and_a_wait(installation, tmp_path):
    installation.environment["PYTHONPATH"] = str(Path(__file__).parents[2])
    installation.command = [sys.executable, "-m", "tests.processes.hurried"]
    engine = installation.start("engine")
    installation.serve("web")
    api = installation.administrator()
    with WebServer() as server, scratch_database("sqlite", tmp_path) as database:
        server.on("GET /slow", Answer(delay=600))
        server.on("GET /busy", Answer(status=429, headers={"Retry-After": "55"}))
        api.put("/connections/erp", database.document())
        for code in ("crm", "bank"):
            api.put(f"/connections/{code}", {"type": "http", "base_url": server.url})
        steps = [
            {"type": "sql_query", "connection": "erp", "sql": ENDLESS},
            {"type": "http", "connection": "crm", "path": "slow", "timeout": 600},
            {"type": "http", "connection": "bank", "path": "busy"},
        ]
        feeds = [Feed(api, [{"id": "wait", **step}], code=f"FEED{number}") for number, step in enumerate(steps)]

        def stuck(calls):
            runs = {feed: feed.submit() for feed in feeds}
            eventually(lambda: len(server.requests) >= calls and all(feed.run(runs[feed])["steps"] for feed in feeds))
            return runs.items()

        for feed in feeds:
            feed.schedule(ical("FREQ=YEARLY", time_limit_minutes=1))
        for feed, run_id in stuck(calls=2):
            api.post(f"/runs/{run_id}/abort")
            assert ended(feed, run_id)["status"] == "aborted"

        runs = stuck(calls=3)  # the bank's wait still holds, so it gets none
        engine.send_signal(signal.SIGUSR1)
        for feed, run_id in runs:
            run = ended(feed, run_id)
            assert (run["status"], run["reason"]) == ("failed", "It was stopped at its time limit of 1 minute.")
