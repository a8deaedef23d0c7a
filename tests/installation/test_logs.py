import io
import logging
import re

import pytest

from console.flows.program import Program
from console.logs import Formatter
from runs.lifecycle import leases
from runs.worker import slots
from tests.installation.conftest import TOKEN
from tests.support.feeds import Feed
from tests.support.installation import Forked, eventually, migrated


@pytest.fixture
def log():
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(Formatter())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)


def test_a_fault_in_a_run_has_the_id_on_every_line_and_not_the_errors_text(engine, api, log, monkeypatch):
    salary = "91234"
    monkeypatch.setattr(Program, "run", lambda *_: int(f"{salary} EUR"))
    run = Feed(api).submit()
    slots.perform(engine.claim(), engine.writer)
    lines = log.getvalue().splitlines()
    assert len(lines) > 3
    assert all(re.match(rf"2027-01-04T08:00:00.000Z ERROR \S+ run={run}: ", line) for line in lines)
    assert "ValueError" in lines[-1]
    assert salary not in log.getvalue()


def test_an_interrupted_run_gets_a_line_and_a_success_does_not(engine, api, log, django_capture_on_commit_callbacks):
    feed = Feed(api)
    with django_capture_on_commit_callbacks(execute=True):
        feed.submit()
        engine.work()
        run = feed.submit()
        engine.claim()
        leases.give_up(engine.writer.worker_id)
    [line] = log.getvalue().splitlines()
    assert f"WARNING runs run={run}: FEED on default: interrupted. Its worker stopped" in line


@pytest.mark.slow
def test_even_the_lowest_level_shows_no_record_or_secret(tmp_path, payroll):
    with migrated(tmp_path / "home", Forked, embedded=True, TICKWELL_LOG_LEVEL="debug") as installation:
        installation.serve()
        api = installation.administrator()
        first = payroll.set_up(api)
        steps = [
            {"id": "people", "type": "http", "connection": "hr", "path": "/people"},
            {"id": "pay", "type": "map", "from": "people", "fields": {"pay": "{{ row.name | number }}"}},
        ]
        run = Feed(api, steps).submit()
        eventually(lambda: f"run={run}: FEED on default: failed. Step “pay” failed." in installation.log.read_text())
        assert "Lind" in api.get(f"/runs/{run}")["reason"]
    text = installation.log.read_text()
    assert f"INFO runs run={first['id']}: PAY on default: succeeded." in text
    assert not re.search(f"Lind|{TOKEN}|/people", text)
