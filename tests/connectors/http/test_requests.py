from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.connectors.http import addresses
from console.flows.checks.survey import problems
from console.flows.web import Call
from tests.support.web import Answer, WebServer

AWKWARD = 'a/b?c=d&e#f "é" <x>\\ 100%+\n'


def test_numbers_keep_every_digit_both_ways(server, bench):
    text = b'{"id":12345678901234567890123,"amount":0.10000000000000000000001,"rate":1.50}'
    server.on("*", text)
    [record] = bench.records()
    assert record == {"id": 12345678901234567890123, "amount": Decimal("0.10000000000000000000001"), "rate": 1.5}
    bench.records([record], method="post")
    assert server.requests[-1].body == text
    assert server.requests[-1].headers["Content-Type"] == "application/json"


def test_values_are_encoded_in_the_path_and_the_query(server, bench):
    server.on("*", {})
    row = {"id": AWKWARD, "at": datetime(2027, 1, 1, tzinfo=UTC)}
    query = {"q": "name = '{{ row.id }}'", "since": "{{ row.at }}", "tag": ["a", "b"]}
    bench.records([row], path="/items/{{ row.id }}/lines?own={{ row.id }}", query=query)
    [request] = server.requests
    assert [unquote(part) for part in request.path.split("/")] == ["", "api", "items", AWKWARD, "lines"]
    assert request.query == {"own": AWKWARD, "q": f"name = '{AWKWARD}'", "since": "2027-01-01T00:00:00Z", "tag": "b"}
    assert request.target.endswith("tag=a&tag=b")


def test_dots_and_a_slash_stay_text_in_the_path(server, bench):
    server.on("*", {})
    bench.records([{"id": "../x"}], path="items/{{ row.id }}")
    assert server.targets == ["/api/items/..%2Fx"]


@pytest.mark.parametrize("value", ["..", ".", "", None, "../../admin", "..\\..\\admin", "%2e%2e/%2e%2e/admin"])
def test_no_value_sends_a_call_elsewhere(server, bench, value):
    failure = bench.failure([{"id": value}], method="DELETE", path="items/{{ row.id }}")
    assert failure.message.startswith("Record 1: ")
    assert "path" in failure.message
    assert not server.requests


@given(st.lists(st.sampled_from(["..", ".", "/", "%2e", "%2f", "\\", ";", "a", "api", "@", "?", "#"])).map("".join))
def test_whatever_counts_as_inside_stays_below_the_address(path):
    base = "https://erp.example/api"
    if addresses.is_inside(url := f"{base}{path}", base):
        kept = []
        for part in unquote(addresses.target(url).partition("?")[0]).split("/"):
            kept = kept[:-1] if part == ".." else kept if part in ("", ".") else [*kept, part]
        assert kept[0] == "api"


@pytest.mark.parametrize(
    "url",
    [
        "http://erp.example/api",
        "https://erp.example:444/api",
        "https://erp.example/apiv2",
        "https://erp.example/",
        "https://erp.example@other.example/api",
        "https://erp.example/api/..;/x",
        "https://[/api",
        "file:///api",
    ],
)
def test_other_places_are_outside(url):
    assert not addresses.is_inside(url, "https://erp.example/api")


def test_the_same_place_spelt_otherwise_is_inside():
    assert addresses.is_inside("https://ERP.example:443/api/x?next=../..", "https://erp.example/api/")
    assert (
        addresses.address_of(Call(path="x?limit=1&a=b", query={"limit": "2"}), "http://h/") == "http://h/x?a=b&limit=2"
    )


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"path": "https://other.example/x"}, "path"),
        ({"path": "//other.example/x"}, "path"),
        ({"path": "a/%2e%2e/b"}, "path"),
        ({"path": "{{ row.id }}"}, "path"),
        ({"body": "x"}, "body"),
        ({"batch": 5}, "batch"),
        ({"on_error": "set_aside"}, "on_error"),
        ({"headers": {"Host": "other.example"}}, "headers"),
        ({"headers": {"A: b": "c"}}, "headers"),
        ({"paging": {"kind": "next_url"}}, "paging.field"),
    ],
)
def test_faults_block_activation(fields, field):
    [problem] = problems({"name": "T", "steps": [{"id": "s", "type": "http", "connection": "c", **fields}]})
    assert problem.field.startswith(f"steps.0.{field}")


def test_a_value_cannot_break_a_header(server, bench):
    server.on("*", {})
    rows = [{"ref": "a\r\nX-Admin: yes"}, {"ref": "Zoë"}]
    bench.records(rows, headers={"X-Ref": "{{ row.ref }}", "accept": "text/csv"}, on_error="set_aside")
    [request] = server.requests
    assert request.headers["X-Ref"].encode("latin-1").decode() == "Zoë"
    assert request.headers.get_all("Accept") == ["text/csv"]
    assert "line break" in bench.host.set_aside("step")[0]["cause"]


@pytest.mark.parametrize(
    "body",
    [
        {"name": "Dear {{ row.name }}", "n": "{{ row.n }}"},
        '{"name": "Dear {{ row.name }}", "n": {{ row.n }} }',
        '{"name": {{ "Dear " ~ row.name }}, "n": {{ row.n }} }\n',
    ],
)
def test_values_stay_values_in_json_however_it_is_written(server, bench, body):
    server.on("*", {})
    bench.records([{"name": AWKWARD, "n": 5}], method="POST", body=body)
    assert server.requests[0].json == {"name": f"Dear {AWKWARD}", "n": 5}


def test_values_stay_values_in_xml_and_forms(server, bench):
    server.on("*", {})
    form = {"content-type": "application/x-www-form-urlencoded"}
    bench.records([{"v": "</a>&"}], method="POST", body="<a>{{ row.v }}</a>")
    bench.records([{"v": AWKWARD}], method="POST", body="v={{ row.v }}", headers=form)
    bench.records([{"v": AWKWARD}], method="POST", headers=form)
    assert server.requests[0].body == b"<a>&lt;/a&gt;&amp;</a>"
    assert server.requests[1].form == server.requests[2].form == {"v": AWKWARD}


def test_a_redirect_is_followed_only_inside_the_connection(server, bench):
    server.on("GET /api/old", Answer(status=301, headers={"Location": "new"}))
    server.on("GET /api/new", {"id": 1})
    assert bench.records(path="old") == [{"id": 1}]
    with WebServer() as other:
        for location in [f"{other.url}/api/new", "/admin", "../admin", other.url.removeprefix("http:"), "http://["]:
            server.on("GET /api/old", Answer(status=302, headers={"Location": location}))
            assert "leads outside the connection's address" in bench.failure(path="old").message
        assert not other.requests
    assert "/admin" not in server.targets
    server.on("GET /api/old", Answer(status=302, headers={"Location": "old"}))
    assert "more than 5 times" in bench.failure(path="old").message


def test_a_redirected_post_never_passes_for_done_by_becoming_a_get(server, bench):
    server.on("POST /api/new", {"made": 1})
    server.on("GET /api/new", {"read": 1})
    server.on("POST /api/old", *(Answer(status=status, headers={"Location": "new"}) for status in (307, 303, 302)))
    assert bench.records(method="POST", path="old", body={"a": 1}) == [{"made": 1}]
    assert server.requests[1].json == {"a": 1}
    assert bench.records(method="POST", path="old") == [{"read": 1}]
    assert "answered 302" in bench.failure(method="POST", path="old").message


@pytest.mark.parametrize(
    ("path", "name", "text", "sent"),
    [
        ("services/data/v62.0/query", "q", "WHERE Name = '{{ row.v }}'", "WHERE Name = 'O\\'B \"x'"),
        ("people", "$filter", "Name eq '{{ row.v }}'", "Name eq 'O''B \"x'"),
        ("people", "where", '{"name": "{{ row.v }}"}', '{"name": "O\'B \\"x"}'),
        ("people", "q", "name='{{ row.v | replace(\"'\", '_') }}'", "name='O_B \"x'"),
        ("people", "note", "It's {{ row.v }}'s", "It's O'B \"x's"),
    ],
)
def test_a_value_stays_a_value_in_the_language_of_a_query(server, bench, path, name, text, sent):
    server.on("*", {})
    bench.records([{"v": "O'B \"x"}], path=path, query={name: text})
    assert server.requests[0].query == {name: sent}


def test_a_quotation_mark_is_doubled_in_an_odata_key_and_refused_in_an_unknown_language(server, bench):
    server.on("*", {})
    bench.records([{"v": "O'B"}], path="People('{{ row.v }}')")
    assert "quotation mark" in bench.failure([{"v": "O'B"}], query={"q": "name='{{ row.v }}'"}).message
    assert server.targets == ["/api/People('O%27%27B')"]


@pytest.mark.parametrize("value", [None, " ", []])
def test_a_delete_is_not_sent_with_an_empty_filter(server, bench, value):
    assert "match everything" in bench.failure([{"v": value}], method="DELETE", query={"id": "{{ row.v }}"}).message
    assert not server.requests
