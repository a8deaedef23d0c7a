"""One answer to "will this run?", which is what the scheduler then does."""

import pytest

from console.accounts.roles import Role
from console.integrations import deployments
from runs.future import outlook
from runs.models import Run
from tests.support.clients import add_user
from tests.support.engine import at
from tests.support.feeds import Feed, ical

HOURLY = ical("FREQ=HOURLY;BYHOUR=9,10,11,12,13")
COPY = [{"id": "read", "type": "read_files", "connection": "inbox", "pattern": "*.csv"}]
FEED = "/integrations/FEED/schedule"
SKIP_TEN = ("POST", f"{FEED}/skip", {"due_at": "2027-01-04T10:00:00Z"})
PAUSE = ("POST", f"{FEED}/pause", {"until": "2027-01-04T11:30:00Z"})
PAUSE_ALL = ("POST", "/runtimes/default/pause", {"reason": "Upgrade", "until": "2027-01-04T12:30:00Z"})
NO_ROLE = ("PATCH", "/users/ben", {"roles": [Role.VIEWER]})


@pytest.fixture
def feed(engine, api, tmp_path):
    add_user("ben", Role.USER)
    api.put(
        "/connections/inbox",
        {"name": "Inbox", "type": "folder", "path": str(tmp_path), "granted_to": {"users": ["ben"]}},
    )
    feed = Feed(api, COPY)
    feed.start(HOURLY, run_as="ben")
    return feed


@pytest.mark.parametrize(
    ("calls", "causes"),
    [
        ([], "- - - - -"),
        ([SKIP_TEN], "- request - - -"),
        ([SKIP_TEN, PAUSE], "pause request pause - -"),
        ([SKIP_TEN, PAUSE_ALL], "hold request hold hold -"),
        ([PAUSE, PAUSE_ALL], "pause pause pause hold -"),
        ([("POST", f"{FEED}/pause", {})], "pause pause pause pause pause"),
        ([SKIP_TEN, PAUSE, NO_ROLE, PAUSE_ALL], "pause request pause lost_access lost_access"),
        ([("PATCH", "/users/ben", {"locked": True})], "user_locked " * 5),
        ([("DELETE", "/users/ben", None)], "user_deleted " * 5),
    ],
)
def test_what_is_foretold_is_what_happens(engine, api, feed, calls, causes):
    for call in calls:
        api.call(*call)
    times, foretold = [at(f"{hour}:00") for hour in range(9, 14)], outlook.of(deployments.find("FEED"))
    assert [found.cause if (found := foretold.obstacle_at(time)) else "-" for time in times] == causes.split()
    assert foretold.next_run == next((time for time in times if not foretold.obstacle_at(time)), None)
    engine.run_until("13:30")
    happened = [run.cause or "-" for run in Run.objects.order_by("due_at") for _ in range(run.covers)]
    assert happened == causes.split()
