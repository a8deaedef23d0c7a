import pytest

from tests.support.feeds import Feed, ical
from tests.support.installation import Forked, eventually, migrated
from tests.support.web import Answer, WebServer

TOKEN = "s3cret-payroll-token"


class Payroll:
    """A live installation's sample, and a feed with a secret, a parameter and a memory, and a failed one."""

    def __init__(self, server):
        self.server = server
        self.people = [{"id": 1, "name": "Åsa\tLind\\"}, {"id": 2, "name": "Ben"}]
        server.on("*", lambda request: self.people)

    def set_up(self, api):
        api.post("/sample")
        auth = {"kind": "bearer", "token": TOKEN}
        api.put("/connections/hr", {"type": "http", "base_url": self.server.url, "auth": auth})
        steps = [
            {"id": "people", "type": "http", "connection": "hr", "path": "/people"},
            {"id": "new", "type": "only_changed", "from": "people", "key": ["id"]},
            {"id": "count", "type": "assign", "parameter": "sent", "value": "{{ params.sent + new.count }}"},
        ]
        api.put(
            "/integrations/PAY", {"name": "Pay", "parameters": [{"name": "sent", "type": "number"}], "steps": steps}
        )
        api.post("/integrations/PAY/activate")
        api.put("/integrations/PAY/schedule", ical("FREQ=YEARLY", **{"from": "2100-01-01"}))  # so it never falls due
        self._fail_halfway(api)
        return self.run(api)

    def _fail_halfway(self, api):
        """The first payment is delivered, the second has an unknown outcome, and the third is refused."""
        self.server.on("GET /due", [{"id": id} for id in (1, 2, 3)])
        self.server.on("POST /pay", {"receipt": "Å"}, Answer(status=500), Answer(status=400), {"receipt": "B"})
        steps = [
            {"id": "due", "type": "http", "connection": "hr", "path": "/due"},
            {"id": "pay", "type": "http", "connection": "hr", "method": "POST", "path": "/pay", "from": "due"},
            {"id": "say", "type": "message", "text": "{{ pay.first.receipt }}"},
        ]
        Feed(api, steps, code="BANK")
        self.run(api, "BANK", "failed")

    def run(self, api, code="PAY", status="succeeded"):
        path = f"/runs/{api.post(f'/integrations/{code}/runs')['id']}"
        eventually(lambda: api.get(path)["finished_at"])
        run = api.get(path)
        assert run["status"] == status, run
        return run

    def check_carries_on(self, api, first):
        """History is as it was, the secret still signs in, and only what is new is sent."""
        assert api.get(f"/runs/{first['id']}") == first
        self.people.append({"id": 3, "name": "Cy"})
        run = self.run(api)
        assert self.server.requests[-1].headers["Authorization"] == f"Bearer {TOKEN}"
        assert (run["parameters_before"], run["parameters_after"]) == ({"sent": 2}, {"sent": 3})
        assert self.run(api, "BANK")["steps"][-1]["message"] == "Å"
        assert [each.json["id"] for each in self.server.requests if each.path == "/pay"] == [1, 2, 3, 3]
        assert [item["record"] for item in api.get("/failed-records?state=unknown")["items"]] == [{"id": 2}]
        return run


@pytest.fixture
def payroll():
    with WebServer() as server:
        yield Payroll(server)


@pytest.fixture
def installation(tmp_path):
    with migrated(tmp_path / "home", Forked, embedded=True) as installation:
        yield installation


def stop(serve):
    serve.terminate()
    serve.wait(30)


def refusal(installation, *arguments):
    """The sentence that a command is turned down with."""
    done = installation.run(*arguments, check=False)
    assert done.returncode == 1, done.stdout
    assert "Traceback" not in done.stderr
    return done.stderr
