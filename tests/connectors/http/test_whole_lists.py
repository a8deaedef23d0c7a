"""A step gives a whole list or fails, and a whole list passes without a word."""

from decimal import Decimal
from itertools import count

import pytest

from console.flows.dry_run import try_program
from console.flows.program import compile_flow
from tests.support.flows import flow_of
from tests.support.web import Answer

ITEMS = [{"id": number} for number in range(7)]
LINES = [
    {"sku": "A", "quantity": 2, "price": 100, "amount": 200},
    {"sku": "B", "quantity": 1, "price": 50, "amount": 50},
]
OFFSET = {"records": "items", "paging": {"kind": "offset", "size": 2}}
NUMBERED = {"records": "items", "paging": {"kind": "page", "size": 2, "start": 1}}


def tried(bench, **fields):
    step = {"id": "step", "type": "http", "connection": "it", **fields}
    return try_program(compile_flow(flow_of([step])), bench.host, 3)


def xml(text):
    return Answer(text, headers={"Content-Type": "application/soap+xml"})


@pytest.mark.parametrize(
    "rest",
    [
        {"hasMore": True},
        {"has_more": "true"},
        {"more": 1},
        {"done": False},
        {"isLast": False},
        {"pageInfo": {"hasNextPage": True}},
        {"next": "/p2"},
        {"next_page": 2},
        {"nextPageToken": "abc"},
        {"@odata.nextLink": "/p2"},
        {"__next": "/p2"},
        {"offset": "itr/rec"},
        {"links": {"next": "/p2"}},
        {"_links": {"next": {"href": "/p2"}}},
        {"id": "bundle", "link": [{"relation": "next", "url": "/p2"}]},
        {"paging": {"next": {"after": "7"}}},
        {"response_metadata": {"next_cursor": "abc"}},
        {"count": 7, "next": "/p2"},
        {"total": 200},
        {"total": "200", "query": "open"},
        {"count": 200},
        {"totalResults": 200, "count": 7},
        {"@odata.count": 200},
        {"total": {"value": 200, "relation": "eq"}},
        {"meta": {"pagination": {"total": 200}}},
        {"page": {"number": 0, "totalElements": 200}},
        {"total_pages": 3},
        {"cursor": "abc"},
        {"additional_data": {"pagination": {"more_items_in_collection": True}}},
        {"page_context": {"has_more_page": True}},
        {"hasMoreResults": "Y"},
        {"is_last": 0},
        {"nextPageId": "x"},
        {"totalNumberOfRecords": 200},
        {"total": 200, "has_more": False},
    ],
    ids=str,
)
def test_a_reply_that_says_there_is_more_needs_paging(server, bench, rest):
    server.on("*", {"items": ITEMS, **rest})
    assert "kind: none" in bench.failure(records="items").message
    assert "kind: none" in tried(bench, records="items").outcome.failure.message
    assert bench.records(records="items", paging={"kind": "none"}) == ITEMS
    assert not bench.report.message


@pytest.mark.parametrize(
    ("answer", "fields"),
    [
        (Answer(ITEMS, headers={"Link": "</api?p=2>; rel=next"}), {}),
        (Answer(ITEMS, headers={"X-Total-Count": "200"}), {}),
        (Answer(ITEMS, headers={"X-WP-TotalPages": "2"}), {}),
        (Answer(ITEMS, 206, {"Content-Range": "0-6/200"}), {}),
        (Answer("id\n1\n", headers={"Content-Type": "text/csv", "Sforce-Locator": "MTAw"}), {}),
        ({"items": ITEMS, "total": 200}, {}),
        ({"data": {"items": ITEMS, "has_more": True}}, {}),
        ({"data": {"items": ITEMS}, "meta": {"total": 200}}, {"records": "data.items"}),
        ({"results": ITEMS, "has_more": True}, {"method": "POST"}),
        ({"issues": ITEMS, "total": 200}, {"method": "POST", "records": "issues"}),
        (xml("<E><Body><r><done>false</done><i><a>1</a></i></r></Body></E>"), {"records": "i"}),
        (xml("<r><next>/2</next><all><i><a>1</a></i></all></r>"), {"records": "i"}),
        (xml('<feed><id>1</id><link rel="next" href="/2"/><entry><a>1</a></entry></feed>'), {"records": "entry"}),
        (xml('<list total="2"><i><a>1</a></i></list>'), {}),
        ([{"page": 1, "pages": 3}, ITEMS], {"records": "1"}),
    ],
    ids=range(15),
)
def test_more_is_noticed_wherever_it_is_said(server, bench, answer, fields):
    server.on("*", answer)
    assert "kind: none" in bench.failure(**fields).message


@pytest.mark.parametrize(
    "rest",
    [
        {"total": 2, "next": None, "has_more": False, "total_pages": 1, "offset": 0, "limit": 100},
        {"has_more": False, "next_cursor": "abc"},
        {"total_count": 2, "next_offset": 2},
        {"paging": {"cursors": {"before": "a", "after": "b"}}},
        {"cursor": {"current": "a", "next": None}, "done": 0},
        {"next_cursor": "0", "nextSyncToken": "abc", "links": {"next": ""}},
        {"total": 250},
        {"total": Decimal("312.50")},
        {"total": 300, "currency": "EUR"},
        {"id": 7, "total": 300, "count": 9, "done": False, "next": "Tuesday", "pages": 320},
        {"total_items": 3},
        {"total": 3, "others": [{"id": 1}]},
        {"count": 100},
        {"summary": {"total": 999}, "rate_limit": {"total": 5000}},
    ],
    ids=str,
)
@pytest.mark.parametrize("path", ["items", ""])
def test_a_whole_list_neither_fails_nor_nags(server, bench, rest, path):
    server.on("*", reply := {"items": LINES, **rest})
    assert bench.records(records=path, query={"count": 100}) == (LINES if path else [reply])
    assert not bench.report.message


@pytest.mark.parametrize(
    "reply",
    [{"totalSize": 900, "done": True, "records": []}, {"done": False}, {"name": "Acme", "total": 9, "staff": ITEMS}],
)
def test_one_record_is_not_taken_for_a_page(server, bench, reply):
    server.on("*", reply)
    assert bench.records() == [reply]


@pytest.mark.parametrize(
    "header",
    [
        '</api?p=2;x=a,b>; rel="next"',
        '</api?p=2;x=a,b>; title="a=b"; rel="next"',
        "</api?p=2;x=a,b>;REL=next",
        '</api?p=2;x=a,b> ; crossorigin ; rel = "last NEXT"',
        '</no>; title="x, </no>; rel=next \\" y"; rel=prev, </api?p=2;x=a,b>; rel=next',
        "</no>; rel=prev; rel=next,, </api?p=2;x=a,b>; rel=next",
    ],
)
def test_link_headers_as_the_standard_allows_them(server, bench, header):
    server.on("*", Answer(ITEMS[:3], headers={"Link": header}), ITEMS[3:])
    assert bench.records(paging={"kind": "link_header"}) == ITEMS
    assert server.targets[1] == "/api?p=2;x=a,b"


def test_xml_is_paged_as_json_is(server, bench):
    server.on("*", xml("<r><m><next>?p=2</next></m><i><a>1</a></i></r>"), xml("<r><i><a>2</a></i></r>"))
    assert bench.records(records="i", paging={"kind": "next_url", "field": "m.next"}) == [{"a": "1"}, {"a": "2"}]


@pytest.mark.parametrize(
    "paging", [{"kind": "link_header"}, {"kind": "cursor", "field": "c"}, {"kind": "page", "more": "m", "start": 1}]
)
@pytest.mark.parametrize("count", [{"totalCount": 200}, {"total_pages": 2}])
def test_a_list_that_ends_short_of_its_count_fails(server, bench, paging, count):
    server.on("*", {"items": ITEMS, "m": False, **count})
    assert "ignore_total" in bench.failure(records="items", paging=paging).message
    assert bench.records(records="items", paging=paging | {"ignore_total": True}) == ITEMS


def test_a_cursor_may_pass_over_what_is_added_behind_it(server, bench):
    server.on("*", {"items": ITEMS[:3], "total": 7, "next": "a"}, {"items": ITEMS[3:], "total": 8})
    assert bench.records(records="items", paging={"kind": "cursor", "field": "next"}) == ITEMS


@pytest.mark.parametrize(("name", "total"), [("total_pages", 3), ("n", 3), ("n", 5), ("count", 5), ("total", 3)])
def test_a_total_that_is_not_of_the_records_loses_none(server, bench, name, total):
    items = [{"id": number} for number in range(15)]
    server.on("*", lambda request: {"items": items[(int(request.query["page"]) - 1) * 5 :][:5], name: total})
    assert bench.records(records="items", paging={"kind": "page", "start": 1, "total": name}) == items


@pytest.mark.parametrize("past_the_end", [Answer(status=404), {"count": 4, "items": ITEMS[2:4]}])
def test_a_service_may_have_no_page_after_its_last(server, bench, past_the_end):
    pages = {"1": {"count": 4, "items": ITEMS[:2]}, "2": {"count": 4, "items": ITEMS[2:4]}}
    server.on("*", lambda request: pages.get(request.query["page"], past_the_end))
    assert bench.records(**NUMBERED) == ITEMS[:4]
    del pages["2"]
    server.on("*", lambda request: pages.get(request.query["page"], Answer(status=404)))
    assert "Page 2: " in bench.failure(**NUMBERED).message


def test_a_limit_on_how_far_a_list_can_be_read_is_not_its_end(server, bench):
    pages = {"1": ITEMS[:2], "2": ITEMS[2:3]}
    server.on("*", lambda request: {"items": pages[page]} if (page := request.query["page"]) in pages else refusal)
    refusal = Answer(status=400)
    assert "Page 3: " in bench.failure(**NUMBERED).message
    refusal = Answer(status=404)
    assert bench.records(**NUMBERED) == ITEMS[:3]


def test_page_0_is_not_taken_for_absent_when_the_service_is_down(server, bench):
    server.on("*", lambda request: {"0": Answer(status=503), "1": ITEMS}.get(request.query["page"], []))
    assert "503" in bench.failure(paging={"kind": "page"}).message


@pytest.mark.parametrize("paging", [{"kind": "offset"}, {"kind": "next_url", "field": "nextUrl"}])
def test_a_trial_shows_paging_that_does_not_work(server, bench, paging):
    server.on("*", {"items": ITEMS, "next_url": "?p=2"})
    failure = tried(bench, records="items", paging=paging).outcome.failure
    assert failure.message == bench.failure(records="items", paging=paging).message


class Living:
    """A list that `change` alters before each call, given the call's number."""

    def __init__(self, change, *, key="id", counts=False):
        self.items = [{key: name} for name in "ABCDE"]
        self.change, self.key, self.counts, self.calls = change, key, counts, count(1)

    def __call__(self, request):
        self.change(self, next(self.calls))
        query = request.query
        start = int(query["offset"]) if "offset" in query else (int(query["page"]) - 1) * 2
        return {"items": self.items[start : start + 2]} | ({"total": len(self.items)} if self.counts else {})


CHANGES = {
    "deleted": lambda items, new: items[1:],
    "last of a page deleted": lambda items, new: items[:1] + items[2:],
    "page deleted": lambda items, new: items[2:],
    "added in front": lambda items, new: [new, *items],
    "deleted and added": lambda items, new: [*items[1:], new],
    "moved to the end": lambda items, new: [*items[1:], items[0]],
    "moved to the front": lambda items, new: [items[-1], *items[:-1]],
    "two opposite moves": lambda items, new: [items[-1], *items[1:-1], items[0]],
    "moved, deleted and added": lambda items, new: [items[-1], *items[1:-1], new],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    ("fields", "key", "counts"), [(OFFSET, "id", True), (OFFSET, "name", False), (NUMBERED, "name", False)]
)
def test_a_list_that_shifts_is_read_again(server, bench, change, fields, key, counts):
    def once(living, call):
        if call == 2:
            living.items = CHANGES[change](living.items, {key: "new"})

    server.on("*", living := Living(once, key=key, counts=counts))
    assert bench.records(**fields) == living.items
    assert bench.control.slept in ([], [1])


def test_a_list_that_will_not_keep_still_fails(server, bench):
    server.on("*", Living(lambda living, call: living.items.append(living.items.pop(0)), counts=True))
    assert "The list changed" in bench.failure(**OFFSET).message
    assert len(bench.control.slept) == 2


@pytest.mark.parametrize(("path", "key"), [("items", "id"), ("suppliers", "SupplierId")])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_pages_that_always_overlap_fail(server, bench, path, key, method):
    pages = {"0": "AB", "2": "DA"}
    server.on("*", lambda sent: {"items": [{key: id} for id in pages.get(sent.query["offset"], "")], "total": 4})
    paging = {"kind": "offset", "size": 2, "total": "total"}
    assert "came twice" in bench.failure(path=path, method=method, records="items", paging=paging).message
    assert len(server.requests) == (6 if method == "GET" else 2)


@pytest.mark.parametrize("fields", [OFFSET, NUMBERED])
@pytest.mark.parametrize("counts", [True, False])
@pytest.mark.parametrize("when", [2, 4])
def test_growth_at_the_end_is_no_shift(server, bench, fields, counts, when):
    def grow(living, call):
        living.items += [{"id": name} for name in "FGH" if call == when]

    server.on("*", living := Living(grow, counts=counts))
    assert bench.records(**fields) in (living.items, living.items[:5] if counts and when == 4 else None)
    assert not bench.control.slept


@pytest.mark.parametrize("key", ["id", "name"])
@pytest.mark.parametrize("length", [1, 4, 5])
@pytest.mark.parametrize("fields", [OFFSET, NUMBERED])
def test_values_that_change_in_place_are_no_shift(server, bench, key, length, fields):
    def stamp(living, call):
        living.items = [item | {"signed_link": f"{item[key]}{call}"} for item in living.items]

    living = Living(stamp, key=key)
    living.items = living.items[:length]
    server.on("*", living)
    assert [record[key] for record in bench.records(**fields)] == list("ABCDE")[:length]
    assert not bench.control.slept


def sliced(items, request, size=10):
    query = request.query
    start = int(query["offset"]) if "offset" in query else (int(query["page"]) - 1) * size
    return items[start : start + size]


@pytest.mark.parametrize(
    ("kind", "length", "counts", "calls"),
    [
        ("offset", 95, True, 19),
        ("offset", 95, False, 20),
        ("offset", 4, True, 2),
        ("page", 25, True, 5),
        ("page", 25, False, 6),
    ],
)
@pytest.mark.parametrize("key", ["id", "name"])
def test_a_list_that_keeps_still_costs_few_calls(server, bench, kind, length, counts, calls, key):
    items = [{key: number} for number in range(length)]
    server.on("*", lambda request: {"items": sliced(items, request)} | ({"total": length} if counts else {}))
    assert bench.records(records="items", paging={"kind": kind, "start": int(kind == "page")}) == items
    assert len(server.requests) == calls


@pytest.mark.parametrize("fields", [OFFSET, NUMBERED])
def test_records_that_only_two_fields_tell_apart_may_have_one_that_always_changes(server, bench, fields):
    items, calls = [{"who": who, "day": day} for who in "ABC" for day in (1, 2)], count()
    server.on("*", lambda request: {"items": [item | {"at": next(calls)} for item in sliced(items, request, 4)]})
    assert [{"who": row["who"], "day": row["day"]} for row in bench.records(**fields)] == items


@pytest.mark.parametrize("fields", [OFFSET, NUMBERED])
def test_a_single_page_may_come_in_any_order(server, bench, fields):
    calls = count()
    server.on("*", lambda request: {"items": sliced(ITEMS[(at := next(calls) % 7) :] + ITEMS[:at], request)})
    assert sorted(record["id"] for record in bench.records(**fields)) == list(range(7))


@pytest.mark.parametrize(
    "items",
    [
        [{"pay": 1}, {"pay": 2}, {"pay": 2}, {"pay": 1}, {"pay": 2}],
        [{"id": 1, "line": 1}, {"id": 2, "line": 1}, {"id": 2, "line": 2}],
    ],
)
def test_records_that_are_alike_are_no_shift(server, bench, items):
    server.on("*", lambda request: {"items": items[int(request.query["offset"]) :][:2]})
    assert bench.records(**OFFSET) == items


def test_lists_within_records_are_read_to_their_ends(server, bench):
    def part(items, link=None):
        return {"totalSize": 7, "done": not link, "records": items} | ({"nextRecordsUrl": link} if link else {})

    server.on("GET /api", {"records": [{"Contacts": part(ITEMS[:2], "/api/c2")}, {"Contacts": None}]})
    server.on("GET /api/c2", part(ITEMS[2:6], "/api/c3"))
    server.on("GET /api/c3", part([{"Lines": ITEMS[:1], "Lines@odata.nextLink": "/api/lines"}]))
    server.on("GET /api/lines", {"value": ITEMS[1:]})
    whole = part([*ITEMS[:6], {"Lines": ITEMS}])
    assert bench.records(records="records") == [{"Contacts": whole}, {"Contacts": None}]


@pytest.mark.parametrize(
    "inner",
    [
        {"items": ITEMS, "hasMore": True, "links": [{"rel": "self"}]},
        {"records": ITEMS, "totalSize": 900, "done": False},
        {"nodes": ITEMS, "pageInfo": {"hasNextPage": True}},
        {"comments": ITEMS, "maxResults": 7, "total": 900},
    ],
)
def test_a_list_within_a_record_that_stays_cut_short_fails(server, bench, inner):
    server.on("*", records := [{"id": 1, "sites": inner}])
    assert "cut short, as the service says at “sites." in bench.failure().message
    assert bench.records(allow_cut_lists=True) == records


def test_a_records_own_fields_are_not_taken_for_paging(server, bench):
    server.on("*", records := [{"done": False, "total": 900, "next": "Tuesday", "tasks": ITEMS}])
    assert bench.records() == records
