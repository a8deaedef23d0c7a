"""Against a quick service, the next intents are committed while the last calls still go."""

import time
from threading import current_thread

import pytest

from console.flows.deliveries.entries import NoDeliveries
from console.flows.web import dispatch
from tests.connectors.http.conftest import Bench
from tests.support.web import WebServer

ROWS = [{"id": number} for number in range(100)]


class SlowLog(NoDeliveries):
    def __init__(self, fails_in_background):
        self.fails_in_background, self.in_background = fails_in_background, 0
        self.intended, self.delivered = set(), set()

    def write(self, changes):
        if current_thread().name.startswith("call"):
            self.in_background += 1
            time.sleep(0.05)  # the calls that were prepared before these run out meanwhile
            if self.fails_in_background:
                raise ConnectionError
        self.intended.update(each.id for each in changes.intents)
        self.delivered.update(each.id for each in changes.outcomes)


@pytest.mark.parametrize("fails_in_background", [False, True])
def test_no_call_leaves_before_its_intent_is_committed(monkeypatch, fails_in_background):
    monkeypatch.setattr(dispatch, "SOON", 600)  # so every call counts as recent, however busy the machine
    log, was_committed = SlowLog(fails_in_background), {}

    def answer(request):
        key = request.headers["Idempotency-Key"]
        was_committed[key] = key in log.intended
        return {}

    with WebServer() as server:
        server.on("*", answer)
        bench = Bench({"type": "http", "base_url": server.url, "idempotency_header": "Idempotency-Key"})
        bench.host.deliveries = log
        assert not bench.run(ROWS, method="POST", path="payments").failure
    assert log.in_background
    assert list(was_committed.values()) == [True] * len(ROWS)
    assert log.intended == log.delivered == was_committed.keys()
