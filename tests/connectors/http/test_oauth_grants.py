"""Refresh tokens and JWT bearer, for web services and for email."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.db.models import F

from console.connections.models import Connection
from console.connections.pruning import spent_texts
from console.connections.settings_merge import stored_secrets
from console.connections.shared_state import SharedText, StoredState
from console.connectors import keys
from console.connectors.http.tokens import LEASE_SECONDS, Tokens
from console.connectors.sharing import SharedValue
from tests.connectors.http.conftest import Bench
from tests.support.feeds import Feed
from tests.support.oauth import Issuer
from tests.support.smtp import MailServer
from tests.support.tls import identity

HELLO = {"to": "ada@example.com", "subject": "Hello", "text": "Good morning."}


@pytest.fixture
def issuer(server):
    return Issuer(server)


def test_runs_at_once_use_each_refresh_token_once(server, bench_with, issuer, shared):
    for hour in (1, 2, 3):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda _: bench_with(auth=issuer.auth).records(), range(6)))
        assert (issuer.issued, issuer.is_revoked) == (hour, False)
        assert server.requests[-1].headers["Authorization"] == f"Bearer zebra-access-{hour}"
        shared.ahead += 3600
    assert server.requests[0].form == {
        "grant_type": "refresh_token",
        "refresh_token": "zebra-refresh-0",
        "client_id": "id",
    }


def test_the_new_refresh_token_is_stored_before_the_first_call(server, bench_with, issuer, shared):
    server.on("GET /api", lambda _: {"is_stored": "zebra-refresh-1" in str(shared.texts)})
    assert bench_with(auth=issuer.auth).records() == [{"is_stored": True}]


def test_the_lease_of_a_worker_that_died_lapses(bench_with, issuer, shared):
    bench = bench_with(auth=issuer.auth)
    tokens = SharedValue(shared, bench.settings.auth.shared_name, Tokens)
    tokens.change(lambda _, now: Tokens(lease="dead", leased_until=now + LEASE_SECONDS))
    bench.control.sleep = lambda _: setattr(shared, "ahead", shared.ahead + 10)
    bench.records()
    assert issuer.issued == 1
    assert shared.ahead >= LEASE_SECONDS - 10


def test_a_revoked_refresh_token_is_named_as_the_cause_and_not_shown(bench_with, issuer, shared):
    bench = bench_with(auth=issuer.auth)
    bench.records()
    issuer.is_revoked, shared.ahead = True, 3600
    assert "Enter a new one" in bench.failure().message
    assert "zebra" not in bench.everything_said


def test_the_new_refresh_token_outlasts_tests_edits_runs_and_pruning(api, engine, server, issuer):
    document = {"type": "http", "name": "Shop", "base_url": server.url, "auth": issuer.auth, "calls_per_minute": 60_000}
    api.put("/connections/shop", document)
    api.post("/connections/shop/test")
    kept = {name: value for name, value in issuer.auth.items() if name != "refresh_token"}
    api.put("/connections/shop", document | {"auth": kept | {"scope": "orders"}})
    feed = Feed(api, [{"id": "all", "type": "http", "connection": "shop"}])
    run = feed.submit()
    engine.work()
    assert feed.run(run)["status"] == "succeeded"
    assert "zebra" not in str(list(SharedText.objects.values()))

    SharedText.objects.update(changed_at=F("changed_at") - timedelta(days=2))
    assert [text.name.partition(":")[0] for text in spent_texts()] == ["pace"]
    spent_texts().delete()
    api.post("/connections/shop/test")
    assert (issuer.issued, issuer.is_revoked) == (3, False)


def test_of_two_workers_that_read_one_version_only_the_first_stores(db):
    state = StoredState()
    for version in (0, 1):
        assert state.read("it").version == version
        assert [state.replace("it", version, text) for text in ("first", "second")] == [True, False]
        assert state.read("it").text == "first"


def rsa_key():
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


@pytest.mark.parametrize(("make_key", "algorithm"), [(rsa_key, "RS256"), (lambda: identity().key, "ES256")])
def test_a_signed_assertion_gets_a_token(server, bench_with, make_key, algorithm):
    key = make_key()
    server.on("POST /token", {"access_token": "zebra-access"})
    server.on("*", {})
    auth = {"kind": "oauth2_jwt", "token_url": f"{server.url}/token", "issuer": "app", "subject": "ada", "key_id": "k1"}
    bench_with(auth=auth | {"private_key": key.replace("\n", "\\n")}).records()
    asked, called = server.requests
    assertion, public = asked.form["assertion"], keys.private_key(key).public_key()
    assert asked.form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert jwt.decode(assertion, public, [algorithm], audience=auth["token_url"], issuer="app")["sub"] == "ada"
    assert jwt.get_unverified_header(assertion)["kid"] == "k1"
    assert called.headers["Authorization"] == "Bearer zebra-access"


@pytest.fixture
def mail(issuer):
    with MailServer() as mail:
        mail.connection |= {"auth": issuer.auth, "username": "", "password": ""}
        yield mail


def test_email_signs_in_with_a_token_and_replaces_one_that_is_rejected(mail, issuer):
    bench = Bench(mail.connection, "notify")
    for token in ("zebra-access-1", "zebra-access-1", "zebra-access-2"):
        mail.tokens = {token}
        assert not bench.run(**HELLO).failure
    assert (len(mail.emails), issuer.issued) == (3, 2)


def test_a_mail_server_that_takes_no_token_is_named_as_the_cause(mail, issuer):
    bench = Bench(mail.connection, "notify")
    failure = bench.failure(**HELLO)
    assert "did not accept the token for tickwell@example.com" in failure.message
    assert (failure.connection, issuer.issued, mail.emails) == ("it", 2, [])
    assert "zebra" not in bench.everything_said


def test_changing_email_from_a_password_to_oauth_removes_the_password(api, mail, issuer):
    mail.tokens = {"zebra-access-1"}
    settings = {name: value for name, value in mail.connection.items() if name not in ("auth", "password")}
    api.put("/connections/mail", settings | {"username": "tickwell", "password": "mail-pass-2027"})
    api.put("/connections/mail", settings | {"auth": issuer.auth})
    assert "signed in as tickwell@example.com" in str(api.post("/connections/mail/test"))
    assert "password" not in stored_secrets(Connection.objects.get(code="mail"))
