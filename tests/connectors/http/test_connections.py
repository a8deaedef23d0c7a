import pytest

from tests.support.smtp import MailServer
from tests.support.vendors import Fusion, Salesforce, Slack, Teams
from tests.support.web import Answer


@pytest.mark.parametrize(
    ("stand_in", "secret"),
    [
        (Salesforce, Salesforce.SECRET),
        (Fusion, Fusion.PASSWORD),
        (Slack, "standIn"),
        (Teams, "standIn"),
        (MailServer, "mail-pass"),
    ],
)
def test_each_type_is_saved_tested_and_keeps_its_secret(api, pages, stand_in, secret):
    with stand_in() as server:
        shown = api.put("/connections/it", server.connection)
        api.put("/connections/it", shown)
        assert api.post("/connections/it/test")["ok"]
    assert secret not in str(shown) + str(api.get("/audit")) + pages.get("/connections/it/").text


@pytest.mark.parametrize(
    ("document", "field"),
    [
        ({"type": "http", "base_url": "erp.example"}, "base_url"),
        ({"type": "http", "base_url": "https://ada:s3cret@erp.example"}, "base_url"),
        ({"type": "http", "base_url": "https://erp.example?key=s3cret"}, "base_url"),
        ({"type": "http", "base_url": "https://erp.example:port"}, "base_url"),
        ({"type": "http", "base_url": "https://erp.example", "certificate": "s3cret"}, "certificate"),
        ({"type": "http", "base_url": "https://e.example", "auth": {"kind": "bearer", "token": "a\nb"}}, "auth.token"),
        ({"type": "slack", "webhook_url": "s3cret"}, "webhook_url"),
        ({"type": "smtp", "host": "mail.example", "sender": "s3cret"}, "sender"),
        ({"type": "smtp", "host": "mail.example", "sender": "a@example.com", "username": "a"}, "password"),
    ],
)
def test_a_bad_setting_is_refused_at_its_field(api, document, field):
    reply = api.put("/connections/it", document, status=422)
    assert [error["field"] for error in reply["errors"]] == [field]
    assert "s3cret" not in str(reply)


@pytest.mark.parametrize(
    ("answer", "path", "status", "said"),
    [
        ({}, "", 200, "answered with JSON"),
        (Answer("<html>", headers={"Content-Type": "text/html"}), "", 200, "a web page, not JSON"),
        (Answer(status=404), "", 200, "give a path to test with"),
        (Answer(status=404), "/me", 422, "404 Not Found"),
        (Answer(status=401), "", 422, "Check the connection's sign-in"),
        (Answer(status=429, headers={"Retry-After": "60"}), "", 422, "too busy"),
    ],
)
def test_test_says_what_it_found_at_once(api, server, answer, path, status, said):
    server.on("*", answer)
    api.put("/connections/it", {"type": "http", "base_url": server.url, "test_path": path})
    assert said in str(api.post("/connections/it/test", status=status))
    assert len(server.requests) == 1
