from threading import Timer

import pytest

from console.common.validation import parse
from console.connectors.registry import all_types
from tests.support.flows import FakeHost, run
from tests.support.shared_state import FakeSharedState
from tests.support.web import WebServer


def configured(document, shared=None, **changes):
    settings = parse(all_types()[document["type"]], {"code": "it", "name": "It", **document, **changes})
    return settings.sharing(shared or FakeSharedState())


class Bench:
    """Runs one step, called `step`, on a connection. Waits take no time, and are listed in `control.slept`."""

    def __init__(self, document, type="http", **changes):
        self.type = type
        self.settings = configured(document, **changes)
        self.host = FakeHost({"it": self.settings.open}, traces=True)
        self.control = self.host.control

    def run(self, given=None, **fields):
        step = {"id": "step", "type": self.type, "connection": "it", **fields}
        if given is not None and self.type == "http":
            step["from"] = "given"
        self.ran = run([step], self.host, given=given or [])
        self.report = self.ran.report("step")
        return self.ran

    def records(self, given=None, **fields):
        return self.run(given, **fields).records("step")

    def failure(self, given=None, **fields):
        assert self.run(given, **fields).failure, "It succeeded."
        return self.ran.failure

    def halt_soon(self):
        Timer(0.2, self.control.halt).start()

    @property
    def everything_said(self):
        return repr((self.ran.outcome, dict(self.host.chunks)))


@pytest.fixture
def server():
    with WebServer() as server:
        yield server


@pytest.fixture
def shared():
    return FakeSharedState()


@pytest.fixture
def bench_with(server, shared):
    return lambda **changes: Bench({"type": "http", "base_url": f"{server.url}/api"}, shared=shared, **changes)


@pytest.fixture
def bench(bench_with):
    return bench_with()
