from datetime import timedelta

import pytest
from django.utils import timezone

from runs.alerts import delivery
from runs.alerts.watching import ConditionMonitor
from tests.support.feeds import Feed
from tests.support.vendors import Slack

FAIL = {"id": "fail", "type": "stop", "outcome": "failed", "text": "The ledger is closed."}


class Flaky(Feed):
    """An integration that fails for as long as it is `broken`."""

    def __init__(self, api, code="FEED"):
        steps = [{"id": "check", "type": "if", "condition": "{{ params.broken }}", "then": [FAIL]}]
        super().__init__(api, steps, code=code, parameters=[{"name": "broken", "type": "boolean", "default": True}])

    def fail(self, **body):
        return self.submit(parameters={"broken": True}, **body)

    def succeed(self, **body):
        return self.submit(parameters={"broken": False}, **body)


class Desk:
    """Rules, and the alerts' own work stepped by hand on the engine's clock."""

    def __init__(self, api, engine):
        self.api, self.engine, self.watcher = api, engine, ConditionMonitor()

    def rule(self, *conditions, status=None, **fields):
        body = {"name": "Ops", "connection": "chat", "conditions": conditions or ["failed"], **fields}
        return self.api.post("/alert-rules", body, status=status)

    def change(self, rule, **fields):
        return self.api.put(f"/alert-rules/{rule['id']}", rule | fields)

    def alerts(self, query=""):
        """Oldest first."""
        return self.api.get(f"/alerts?limit=1000&{query}")["items"][::-1]

    def subjects(self, query=""):
        return [alert["subject"] for alert in self.alerts(query)]

    def states(self):
        return [alert["state"] for alert in self.alerts()]

    def look(self, clock=None, days=0):
        if clock:
            self.engine.move_to(clock, days)
        self.watcher.look()
        return self.subjects()

    def wait(self, seconds):
        self.engine.traveller.move_to(timezone.now() + timedelta(seconds=seconds), tick=False)

    def send(self, after=3):
        self.wait(after)
        for destination in delivery.due():
            delivery.deliver(destination)


@pytest.fixture
def slack():
    with Slack() as server:
        yield server


@pytest.fixture
def desk(engine, api, slack):
    api.put("/connections/chat", slack.connection)
    return Desk(api, engine)


@pytest.fixture
def feed(desk, api):
    return Flaky(api)
