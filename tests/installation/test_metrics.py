import re
from pathlib import Path

import pytest
from django.test import Client

from console.accounts.roles import HOLDERS, Ability, Role
from console.audit.models import Entry
from runs.runtimes import health
from tests.support.clients import Api, add_user
from tests.support.engine import at
from tests.support.feeds import Feed, ical


def scrape(api):
    lines = api.client.get("/metrics", headers={"Host": "10.0.0.7:8000"}).text.splitlines()
    assert all(line.endswith(" gauge") for line in lines if line.startswith("# TYPE"))
    samples = [line.removeprefix("tickwell_").split() for line in lines if not line.startswith("#")]
    return {name: float(figure) for name, figure in samples}


@pytest.mark.parametrize("role", Role)
def test_only_those_who_may_monitor_get_them(db, role):
    expected = 200 if role in HOLDERS[Ability.MONITOR] else 403
    assert Api(add_user("ben", role)).client.get("/metrics").status_code == expected
    refused = Entry.objects.filter(action="access.refused").values_list("actor", "target")
    assert list(refused) == [("ben", "GET /metrics")] * (expected == 403)


def test_a_token_is_needed(pages):
    for client in [pages, Client(headers={"Authorization": "Bearer tw_wrong"})]:
        assert client.get("/metrics").status_code == 401


def test_they_say_what_ran_what_waits_and_what_is_overdue(engine, api, monkeypatch):
    monkeypatch.setattr(health, "_started_at", float("-inf"))  # past the grace that a new process gives
    good, bad = Feed(api), Feed(api, [{"id": "no", "type": "stop", "outcome": "failed"}], code="BAD")
    good.start(ical("FREQ=HOURLY;BYMINUTE=30"))
    engine.run_until("09:00")
    bad.submit()
    engine.look("09:30:02")
    engine.work()
    bad.submit(), bad.submit()
    engine.move_to("09:31:02")
    expected = {
        'runs_last_hour{integration="FEED",runtime="default",status="succeeded"}': 1,
        'runs_last_hour{integration="BAD",runtime="default",status="failed"}': 1,
        'last_success_timestamp_seconds{integration="FEED",runtime="default"}': at("09:30").timestamp(),
        'last_success_timestamp_seconds{integration="BAD",runtime="default"}': 0,
        'runs{status="waiting"}': 1,
        'runs{status="queued"}': 1,
        'runs{status="running"}': 0,
        'queue_age_seconds{runtime="default"}': 60,
        'schedules{state="started"}': 1,
        'slots{runtime="default"}': 4,
        "start_delay_max_seconds": 2,
        "schedule_overdue_seconds": 0,
        "scheduler_up": 0,
    }
    assert expected.items() <= scrape(api).items()
    engine.move_to("10:35")
    assert scrape(api)["schedule_overdue_seconds"] == 300


def test_the_manual_lists_every_metric(api):
    manual = (Path(__file__).parents[2] / "docs/reference/running.md").read_text()
    names = re.findall(r"# TYPE (\w+)", api.client.get("/metrics").text)
    assert len(names) > 10
    assert [name for name in names if f"`{name}`" not in manual] == []
