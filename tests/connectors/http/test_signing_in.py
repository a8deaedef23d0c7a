import html
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.flows.redaction import Redactor
from tests.support.vendors import basic
from tests.support.web import Answer, Raw

SECRET = "s3cret+/=&zebra"
AUTHS = {
    "basic": {"kind": "basic", "username": "ada", "password": SECRET},
    "bearer": {"kind": "bearer", "token": f" {SECRET}\n"},
    "header": {"kind": "api_key", "in": "header", "name": "X-Key", "value": SECRET},
    "query": {"kind": "api_key", "in": "query", "name": "key", "value": SECRET},
}


@pytest.fixture
def oauth(server):
    numbers = count(1)
    server.on("POST /token", lambda request: {"access_token": f"zebra-token-{next(numbers)}", "expires_in": "3600"})
    return {"kind": "oauth2", "token_url": f"{server.url}/token", "client_id": "id", "client_secret": SECRET}


def test_each_kind_signs_in(server, bench_with):
    server.on("*", {})
    for auth in AUTHS.values():
        bench_with(auth=auth).records(path="x?a=1", headers={"x-key": "other"})
    by_password, by_token, by_header, by_query = server.requests
    assert by_password.headers["Authorization"] == basic("ada", SECRET)
    assert by_token.headers["Authorization"] == f"Bearer {SECRET}"
    assert by_header.headers.get_all("X-Key") == [SECRET]
    assert by_query.query == {"a": "1", "key": SECRET}


@pytest.mark.parametrize("link", ["?p=2", f"?key={quote_plus(SECRET)}&p=2"])
def test_a_key_in_the_query_goes_once_with_each_page(server, bench_with, link):
    server.on("*", {"next": link}, {})
    bench_with(auth=AUTHS["query"]).records(paging={"kind": "next_url", "field": "next"})
    assert server.requests[1].query == {"key": SECRET, "p": "2"}
    assert server.targets[1].count("key=") == 1


def test_runs_share_one_token_until_it_expires(server, bench_with, oauth, shared):
    server.on("*", {})
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: bench_with(auth=oauth | {"scope": "read"}).records(), range(8)))
    assert server.targets.count("/token") == 1
    assert server.requests[0].form == {"grant_type": "client_credentials", "scope": "read"}
    shared.ahead = 3590
    bench_with(auth=oauth | {"scope": "read"}).records()
    assert server.requests[-1].headers["Authorization"] == "Bearer zebra-token-2"


def test_a_rejected_token_is_renewed_only_once(server, bench_with, oauth):
    server.on("*", Answer(status=401))
    assert bench_with(auth=oauth).failure().connection == "it"
    assert server.targets == ["/token", "/api", "/token", "/api"]


def test_a_service_may_want_the_client_secret_in_the_body(server, bench_with, oauth):
    server.on("*", {})
    server.on("POST /token", lambda sent: {"access_token": "t"} if "client_id" in sent.form else Answer(status=401))
    bench_with(auth=oauth).records()
    assert server.requests[1].form["client_secret"] == SECRET
    assert "Authorization" not in server.requests[1].headers


@pytest.mark.parametrize(
    ("taken", "tries"), [(basic("a%3Ab+c", "s3cret%2B%2F%3D%26zebra"), 1), (basic("a:b c", SECRET), 3)]
)
def test_the_id_and_secret_are_form_encoded_unless_the_service_does_not_decode(server, bench_with, oauth, taken, tries):
    def token(sent):
        return {"access_token": "t"} if sent.headers["Authorization"] == taken else Answer(status=401)

    server.on("*", {})
    server.on("POST /token", token)
    bench_with(auth=oauth | {"client_id": "a:b c"}).records()
    assert server.targets.count("/token") == tries


@pytest.mark.parametrize("answer", [lambda request: Answer(request.body, 400), {"token": "zebra-token"}])
def test_a_failed_sign_in_is_never_blamed_on_a_record(server, bench_with, oauth, answer):
    server.on("POST /token", answer)
    bench = bench_with(auth=oauth)
    assert "token address" in bench.failure([{"id": 1}], on_error="set_aside").message
    assert (bench.ran.failure.connection, bench.report.set_aside) == ("it", 0)
    assert "zebra" not in bench.everything_said


def echo(request):
    return {"target": request.target, "headers": dict(request.headers), "known": SECRET}


@pytest.mark.parametrize("kind", [*AUTHS, "oauth2"])
@pytest.mark.parametrize(
    "answer",
    [
        echo,
        lambda request: Answer(echo(request), 400),
        lambda request: Answer(html.escape(str(echo(request))), headers={"Content-Type": "text/html"}),
        lambda request: Answer(status=302, headers={"Location": f"/out/{quote(SECRET)}{request.target}"}),
        lambda request: Raw([f"{SECRET}\r\n\r\n".encode()]),
    ],
)
def test_no_secret_shows_even_when_the_server_echoes_it(server, bench_with, oauth, caplog, kind, answer):
    caplog.set_level(logging.DEBUG)
    server.on("*", answer)
    bench = bench_with(auth=AUTHS.get(kind, oauth))
    ran = bench.run()
    shown = f"{bench.everything_said} {ran.given} {caplog.text}"
    assert ran.failure or "•••" in shown
    assert "zebra" not in shown
    assert basic("ada", SECRET)[6:] not in shown


def test_a_short_password_spoils_no_record(server, bench_with):
    server.on("*", {"role": "admin"})
    assert bench_with(auth=AUTHS["basic"] | {"password": "admin"}).records() == [{"role": "admin"}]


@given(st.text(st.characters(exclude_categories=["C"]), min_size=1, max_size=12))
def test_a_secret_is_hidden_in_every_spelling(middle):
    secret = f"zebra{middle}end"
    spellings = [secret, quote(secret), quote_plus(secret), json.dumps(secret)[1:-1], html.escape(secret)]
    assert {Redactor([secret]).redact(spelling) for spelling in spellings} == {"•••"}
