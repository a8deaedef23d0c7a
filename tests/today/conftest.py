from datetime import timedelta

import pytest
from django.utils import timezone

from runs.alerts.watching import ConditionMonitor
from tests.alerts.conftest import Flaky
from tests.support.engine import at


def daily(clock, **fields):
    hour, minute = clock.split(":")
    return {"rules": [{"kind": "cron", "expression": f"{int(minute)} {int(hour)} * * *"}], **fields}


class Office:
    """Integrations whose runs take time, on the engine's clock."""

    def __init__(self, api, engine):
        self.api, self.engine, self.monitor = api, engine, ConditionMonitor()

    def add(self, code, schedule):
        feed = Flaky(self.api, code)
        self.api.patch(f"{feed.path}/parameters", {"broken": False})
        feed.start(schedule)
        return feed

    def spoil(self, feed, broken=True):
        self.api.patch(f"{feed.path}/parameters", {"broken": broken})

    def run(self, clock, day, *minutes):
        """The scheduler looks, and the runs that can then go, one after another, take this long each."""
        self.engine.look(clock, day)
        for length in minutes:
            job = self.engine.claim()
            self.engine.traveller.move_to(timezone.now() + timedelta(minutes=length), tick=False)
            self.engine.finish(job)
            self.engine.look()

    def day(self, day=None, query=""):
        return self.api.get(f"/today?{query}" + (f"&date={at('00:00', day).date()}" if day is not None else ""))

    def due(self, code, day=None):
        """The integration's last due time of that day."""
        return [item for item in self.day(day)["items"] if item["integration"] == code][-1]

    def watch(self):
        self.api.put("/connections/hook", {"type": "http", "base_url": "https://alerts.example"})
        conditions = ["deadline_at_risk", "deadline_missed"]
        self.api.post("/alert-rules", {"name": "Ops", "connection": "hook", "conditions": conditions})

    def alerts(self):
        """After a look, all that have been raised, oldest first."""
        self.monitor.look()
        return [(alert["subject"], alert["text"]) for alert in self.api.get("/alerts")["items"][::-1]]

    def report(self):
        return self.api.get("/reports/due-times")


@pytest.fixture
def office(api, engine):
    return Office(api, engine)


@pytest.fixture
def close(office):
    """Load takes 30 minutes from 20:00, and Post then takes 20, with a deadline of 21:30. It is 08:00 on day 3."""
    office.load = office.add("LOAD", daily("20:00"))
    office.post = office.add("POST", daily("20:10", wait_for=[{"integration": "LOAD"}], deadline={"at": "21:30"}))
    for day in range(3):
        office.run("20:00", day, 30, 20)
    office.engine.look("08:00", 3)
    return office
