from itertools import count

import pytest

from console.connectors.http.declaration import HttpConnection
from console.flows.dry_run import try_program
from console.flows.program import compile_flow
from console.flows.web.vendors import PRESETS
from tests.connectors.http.conftest import Bench, configured
from tests.support.flows import FakeHost, flow_of
from tests.support.vendors import Fusion, Salesforce
from tests.support.web import Answer, WebServer

ITEMS = [{"id": number} for number in range(7)]
ACCOUNTS = [{"Id": f"001{number}", "Name": f"Account {number}"} for number in range(7)]
NEXT_URL = {"records": "items", "paging": {"kind": "next_url", "field": "next"}}


def test_a_next_link_is_requested_exactly_as_given(server, bench):
    link = "/api/items?status=open&after=a%2Fb+c%3d&f[x]=1,2"
    header = f'<{server.url}/api/items>; rel="prev", <{server.url}{link}>; rel="next"'
    server.on("*", Answer(ITEMS[:3], headers={"Link": header}), ITEMS[3:])
    assert bench.records(path="items", query={"status": "open"}, paging={"kind": "link_header"}) == ITEMS
    assert server.targets == ["/api/items?status=open", link]
    assert server.connections == 1


def test_a_next_url_may_be_relative_and_a_page_may_be_empty(server, bench):
    pages = [(ITEMS[:3], "?p=2"), ([], "/api/items?p=3"), (ITEMS[3:], None)]
    server.on("*", *({"value": items, "@odata.nextLink": link} for items, link in pages))
    assert (
        bench.records(path="items", records="value", paging={"kind": "next_url", "field": "@odata.nextLink"}) == ITEMS
    )
    assert server.targets == ["/api/items", "/api/items?p=2", "/api/items?p=3"]


def test_a_next_link_cannot_leave_the_connection(server, bench):
    with WebServer() as other:
        for link in [f"{other.url}/api", f"{server.url}/admin", f"{server.url}/api/../admin"]:
            server.on("*", {"items": ITEMS, "next": link})
            assert "Page 2: The link to the next page leads outside" in bench.failure(**NEXT_URL).message
        assert not other.requests
    assert set(server.targets) == {"/api"}


def test_offsets_advance_by_what_was_received(server, bench):
    server.on("*", lambda request: ITEMS[int(request.query["offset"]) :][:3])
    assert bench.records(paging={"kind": "offset", "size": 100}) == ITEMS
    assert server.targets == [f"/api?limit=100&offset={offset}" for offset in (0, 3, 6, 7, 0, 3)]


@pytest.mark.parametrize(
    ("ending", "calls"), [({}, 5), ({"total": "count"}, 5), ({"more": "next"}, 5), ({"check_shifts": False}, 3)]
)
def test_pages_by_number(server, bench, ending, calls):
    def page(request):
        start = (int(request.query["page"]) - 1) * 3
        return {"count": 7, "next": "yes" if start < 6 else None, "items": ITEMS[start : start + 3]}

    server.on("*", page)
    assert bench.records(records="items", paging={"kind": "page", "start": 1, "size": 50, **ending}) == ITEMS
    assert len(server.requests) == calls


def test_pages_by_cursor(server, bench):
    server.on("*", {"items": ITEMS[:3], "meta": {"next": "a+b="}}, {"items": ITEMS[3:], "meta": {"next": ""}})
    assert bench.records(records="items", query={"a": "1"}, paging={"kind": "cursor", "field": "meta.next"}) == ITEMS
    assert server.requests[1].query == {"a": "1", "cursor": "a+b="}


def test_the_cursor_may_be_the_last_record_s_id(server, bench):
    server.on("*", {"data": ITEMS[:1], "has_more": True}, {"data": ITEMS[1:], "has_more": False})
    paging = {"kind": "cursor", "field": "data.-1.id", "parameter": "starting_after", "more": "has_more"}
    assert bench.records(records="data", paging=paging) == ITEMS
    assert server.targets == ["/api", "/api?starting_after=0"]


def test_paging_that_would_never_end_fails(server, bench):
    numbers = count()
    server.on("*", ITEMS)
    assert "Page 2 repeats an earlier page" in bench.failure(paging={"kind": "offset"}).message
    server.on("*", lambda request: {"items": [{"id": next(numbers)}], "next": "?again"})
    assert "Page 2 leads back" in bench.failure(**NEXT_URL).message
    assert "more than 20 pages" in bench.failure(records="items", paging={"kind": "page", "most_pages": 20}).message


@pytest.mark.parametrize(
    ("reply", "paging", "said"),
    [
        ({"nextUrl": "?p=2"}, {"kind": "next_url", "field": "next_url"}, "Did you mean “nextUrl”?"),
        ({"hasMore": True}, {"kind": "link_header"}, "has more pages"),
        ({"hasMore": True}, {"kind": "offset", "more": "hasmore"}, "nothing at “hasmore”"),
        ({"more": True}, {"kind": "cursor", "field": "after", "more": "more"}, "no cursor at “after”"),
        ({"more": True, "items": []}, {"kind": "offset", "more": "more"}, "says that there are more"),
    ],
)
def test_a_first_page_never_passes_for_the_whole(server, bench, reply, paging, said):
    server.on("*", {"items": ITEMS} | reply)
    assert said in bench.failure(records="items", paging=paging).message


def test_a_trial_gets_a_token_reads_two_pages_and_sends_nothing():
    query = {"type": "http", "connection": "it", **PRESETS["Salesforce: a query"]}
    steps = [
        {"id": "accounts", **query},
        {"id": "each", **query, "from": "accounts"},
        {"id": "post", **query, "method": "POST", "safe_to_repeat": True},
        {"id": "tell", "type": "notify", "connection": "chat", "text": "Hello"},
    ]
    with Salesforce(ACCOUNTS, page_size=3) as salesforce:
        connection = configured(salesforce.connection).open
        dry_run = try_program(compile_flow(flow_of(steps)), FakeHost({"it": connection, "chat": connection}))
    assert [step.status for step in dry_run.outcome.steps] == ["succeeded", "succeeded", "skipped", "skipped"]
    assert len(dry_run.samples["accounts"].records) == 6
    assert [request.method for request in salesforce.requests] == ["POST", *["GET"] * 2, *["GET"] * 2 * 5]


def test_the_fusion_presets_read_every_supplier_though_pages_are_capped():
    suppliers = [{"SupplierId": 300000047414503 + number} for number in range(1200)]
    with Fusion(suppliers) as fusion:
        assert Bench(fusion.connection).records(**PRESETS["Oracle Fusion: a list"]) == suppliers
        assert [request.query["offset"] for request in fusion.requests] == ["0", "499", "998", "0", "499"]
        assert "with JSON" in configured(HttpConnection.presets["Oracle Fusion"] | fusion.connection).test().message


def test_the_salesforce_presets_read_every_account_though_the_token_lapses_on_page_3():
    with Salesforce(ACCOUNTS, page_size=2) as salesforce:
        salesforce.on("*", None, None, None, lambda request: salesforce.tokens.clear(), None)
        records = Bench(salesforce.connection).records(**PRESETS["Salesforce: a query"])
        assert [record["Name"] for record in records] == [account["Name"] for account in ACCOUNTS]
        assert [request.method for request in salesforce.requests] == ["POST", *["GET"] * 3, "POST", "GET", "GET"]
        assert "Got a token." in configured(HttpConnection.presets["Salesforce"] | salesforce.connection).test().message


@pytest.mark.parametrize("items", [ITEMS, ITEMS[:2]])
def test_the_first_page_of_a_service_that_counts_from_0_is_not_missed(server, bench, items):
    server.on("*", lambda request: items[int(request.query["page"]) * 3 :][:3])
    assert "Set “First page” to 0" in bench.failure(paging={"kind": "page"}).message
    assert bench.records(paging={"kind": "page", "start": 0}) == items


@pytest.mark.parametrize("page_0", [Answer({}, status=400), [], ITEMS[:3], ITEMS[6:], [{"id": -1}, *ITEMS[:2]]])
def test_a_service_that_counts_from_1_may_answer_for_page_0_as_it_likes(server, bench, page_0):
    pages = [page_0, ITEMS[:3], ITEMS[3:6], ITEMS[6:], []]
    server.on("*", lambda request: pages[int(request.query["page"])])
    assert bench.records(paging={"kind": "page"}) == ITEMS


@pytest.mark.parametrize("kind", ["next_url", "cursor"])
@pytest.mark.parametrize(
    ("rest", "place"),
    [
        ({"next_page_url": "?p=2"}, "next_page_url"),
        ({"meta": {"paging": {"nextCursor": "abc"}}}, "meta.paging.nextCursor"),
        ({"_links": {"next": {"href": "?p=2"}}}, "_links.next.href"),
    ],
)
def test_a_wrong_place_for_the_next_page_does_not_pass_off_the_first_as_the_whole(server, bench, kind, rest, place):
    server.on("*", {"items": ITEMS, **rest})
    assert f"Did you mean “{place}”?" in bench.failure(records="items", paging={"kind": kind, "field": "next"}).message


def test_a_single_page_may_hold_other_things_that_come_next(server, bench):
    server.on("*", {"items": ITEMS, "nextSyncToken": "abc", "links": {"next": None}})
    assert bench.records(**NEXT_URL) == ITEMS
