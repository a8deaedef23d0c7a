"""The whole path, through real processes."""

import pytest

from tests.alerts.conftest import Flaky
from tests.support.installation import Forked, eventually, migrated
from tests.support.web import Answer


@pytest.mark.slow
def test_an_alert_that_could_not_be_sent_outlives_a_restart(tmp_path, slack):
    with migrated(tmp_path / "home", Forked, embedded=True, TICKWELL_URL="http://tickwell.example.com") as installation:
        api, server = installation.administrator(), installation.serve()
        api.put("/connections/chat", slack.connection)
        api.post("/alert-rules", {"name": "Ops", "connection": "chat", "conditions": ["failed"]})
        slack.on("*", Answer("oops", 500), None)
        run = Flaky(api).fail()
        eventually(lambda: api.get("/alerts?state=retrying")["items"])
        server.terminate()
        server.wait()
        installation.serve()
        eventually(lambda: api.get("/alerts?state=sent")["items"])
    [message] = slack.messages
    assert message.startswith("*Feed failed*")
    assert f"http://tickwell.example.com/runs/{run}/" in message
