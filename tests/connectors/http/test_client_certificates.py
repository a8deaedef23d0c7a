import ssl

import pytest

from console.connectors.keys import locked
from tests.connectors.http.conftest import Bench
from tests.support.tls import identity
from tests.support.web import WebServer

OURS, OTHER = identity("Ours"), identity("Other")


def shown(holder):
    return {"client_certificate": holder.certificate, "client_key": holder.key}


@pytest.fixture
def bank():
    own = identity("Bank")
    own.context.verify_mode = ssl.CERT_REQUIRED
    own.context.load_verify_locations(cadata=OURS.certificate)
    with WebServer(own.context) as server:
        server.on("*", {"ok": True})
        server.connection = {"type": "http", "base_url": server.url, "certificate": own.certificate}
        yield server


def test_the_certificate_is_shown_to_the_service_and_to_its_token_address(bank):
    bank.on("POST /token", {"access_token": "t"})
    auth = {"kind": "oauth2", "token_url": f"{bank.url}/token", "client_id": "id", "client_secret": "secret"}
    assert Bench(bank.connection | shown(OURS), auth=auth).records() == [{"ok": True}]
    assert bank.targets == ["/token", "/"]


@pytest.mark.parametrize("line_break", ["\n  ", " "], ids=["indented", "joined"])
def test_a_certificate_is_shown_however_its_lines_were_pasted(bank, line_break):
    pasted = {name: text.replace("\n", line_break) for name, text in shown(OURS).items()}
    assert Bench(bank.connection | pasted).records() == [{"ok": True}]


@pytest.mark.parametrize("settings", [{}, shown(OTHER)], ids=["none", "another's"])
def test_a_service_that_wants_another_certificate_gets_no_call(bank, settings):
    failure = Bench(bank.connection | settings).failure()
    assert "wants a client certificate" in failure.message
    assert (failure.connection, bank.requests) == ("it", [])


def test_the_key_is_kept_unseen_until_the_certificate_is_removed(api, bank):
    api.put("/connections/bank", bank.connection | shown(OURS))
    saved = api.put("/connections/bank", bank.connection | {"client_certificate": OURS.certificate})
    assert "PRIVATE KEY" not in str(saved)
    assert "valid until 2200-01-01" in str(api.post("/connections/bank/test"))
    api.put("/connections/bank", bank.connection)
    api.post("/connections/bank/test", status=422)


@pytest.mark.parametrize(
    ("change", "field", "said"),
    [
        ({"client_key": OTHER.key}, "client_key", "not the key of that certificate"),
        ({"client_key": ""}, "client_key", "Give both"),
        ({"client_key": "secret"}, "client_key", "PEM format"),
        ({"client_key": locked(OURS.key, b"phrase").decode()}, "client_key", "locked with a passphrase"),
        ({"client_certificate": OURS.certificate + OURS.key}, "client_certificate", "holds a private key"),
        ({"base_url": "http://bank.example"}, "client_certificate", "https://"),
    ],
    ids=range(6),
)
def test_what_cannot_be_shown_is_refused_at_its_field(api, change, field, said):
    document = {"type": "http", "base_url": "https://bank.example"} | shown(OURS) | change
    [error] = api.put("/connections/bank", document, status=422)["errors"]
    assert error["field"] == field
    assert said in error["message"]
