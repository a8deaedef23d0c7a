"""Ways of losing changes, tried on what people start from besides the templates."""

import sqlite3
from contextlib import closing

from console.installation import home
from console.integrations.sample import outbox
from tests.gallery.conftest import collect
from tests.support.feeds import Feed, ical
from tests.support.web import WebServer


def test_the_sample_sends_a_row_that_was_committed_late_and_repeats_no_other(api, engine, settings, tmp_path):
    settings.HOME = tmp_path
    api.post("/sample")

    def send_after(sql):
        with closing(sqlite3.connect(home.sample_database())) as database:
            database.executescript(sql)
        api.post("/integrations/NEW_SUPPLIERS/runs")
        engine.work()
        return [row["name"] for row in collect(outbox.folder())]

    engine.move_to("10:00:02")
    assert send_after("delete from suppliers; insert into suppliers values (1, 'A', '2027-01-04 09:59:59')") == ["A"]
    engine.move_to("11:00")
    late = "insert into suppliers values (2, 'B', '2027-01-04 10:00:00'), (3, 'C', '2027-01-04 10:00:02')"
    assert send_after(late) == ["B", "C"]


def test_a_service_that_reads_bare_times_is_asked_in_its_own_zone(api, engine):
    since = '{{ run.previous_success_time | format("YYYY-MM-DD HH:mm:ss", zone="America/Los_Angeles") }}'
    with WebServer() as server:
        server.on("*", [])
        api.put("/connections/crm", {"type": "http", "base_url": server.url})
        feed = Feed(api, [{"id": "changes", "type": "http", "connection": "crm", "query": {"since": since}}])
        feed.start(ical("FREQ=HOURLY"))
        engine.run_until("09:30")
    assert [request.query["since"] for request in server.requests] == ["1969-12-31 16:00:00", "2027-01-04 00:00:00"]
