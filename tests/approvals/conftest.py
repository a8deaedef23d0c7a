import pytest

from tests.support.clients import Api, add_user
from tests.support.feeds import Feed, ical

HOURLY = ical("FREQ=HOURLY;BYMINUTE=30")
STEPS = [{"id": "say", "type": "message", "text": "{{ run.event_time }}"}]


class Company:
    """The default runtime needs approval, and FEED runs there hourly. `dev` wrote it, and `eve` approves."""

    def __init__(self, admin):
        self.admin = admin
        self.dev = Api(add_user("dev", "ServiceDeveloper"))
        self.approver = add_user("eve", "Approver")
        self.eve = Api(self.approver)
        self.feed = Feed(self.dev, STEPS, parameters=[{"name": "p"}, {"name": "q"}])
        self.feed.start(HOURLY)
        admin.put("/runtimes/default", {"needs_approval": True})

    def propose(self, method, path, body=None, *, by=None):
        reply = (by or self.dev).call(method, path, body, status=202)
        assert reply["change"]["state"] == "pending"
        return f"/changes/{reply['change']['id']}"

    def set_parameter(self, value="new", **options):
        return self.propose("PATCH", "/integrations/FEED/parameters", {"p": value}, **options)

    def approve(self, change, **expected):
        return self.eve.post(f"{change}/approve", {"comment": "Checked"}, **expected)

    def approved(self, *call, **options):
        assert self.approve(self.propose(*call, **options))["state"] == "approved"


@pytest.fixture
def company(engine, api):
    return Company(api)
