"""A long JSON reply's list is decoded a part at a time, and gives just what a short one does."""

from decimal import Decimal

import pytest

from console.flows.web import long_lists
from tests.support.web import Answer

ITEMS = [{"id": n, "amount": Decimal(f"{n}.50"), "note": 'é, "]'} for n in range(50)]


@pytest.fixture(autouse=True)
def decoded(monkeypatch):
    """Here a reply of 200 characters is long. Gives how many items were decoded at once, each time."""
    sizes, decode = [], long_lists.LongList._decoded
    monkeypatch.setattr(long_lists, "LONG_REPLY", 200)
    monkeypatch.setattr(
        long_lists.LongList, "_decoded", lambda *given: sizes.append(len(part := decode(*given))) or part
    )
    return sizes


@pytest.mark.parametrize(
    ("body", "path"),
    [(ITEMS, ""), ({"total": 50, "data": {"items": ITEMS}}, "data.items"), ({"a.b": ITEMS, "a": 1}, "a.b")],
    ids=["bare", "wrapped", "dotted"],
)
def test_the_records_are_the_same(server, bench, decoded, body, path):
    server.on("GET /api", body)
    assert bench.records(records=path, succeeded_if="row.id >= 0") == ITEMS
    assert max(decoded) < 10


def test_items_that_are_no_objects_and_a_reply_that_is_one_record(server, bench):
    server.on("GET /api", list(range(200)), {"lines": ITEMS})
    assert bench.records() == [{"value": n} for n in range(200)]
    assert bench.records() == [{"lines": ITEMS}]


def test_a_reply_that_is_cut_short_is_still_noticed(server, bench):
    server.on("GET /api", {"total_count": 51, "items": ITEMS}, Answer(b"[" + b"1," * 200))
    assert "counts more records" in bench.failure(records="items").message
    assert "not valid JSON" in bench.failure().message


def test_pages_that_overlap(server, bench):
    server.on("GET /api", lambda request: ITEMS[int(request.query.get("offset", 0)) :][:20])
    assert bench.records(paging={"kind": "offset", "parameter": "offset"}) == ITEMS


def test_an_inner_list_is_completed(server, bench):
    cut = {"id": 50, "lines": [{"n": 1}], "lines@odata.nextLink": f"{server.url}/api/rest"}
    server.on("GET /api", [*ITEMS, cut])
    server.on("GET /api/rest", {"value": [{"n": 2}]})
    assert bench.records()[-1] == {"id": 50, "lines": [{"n": 1}, {"n": 2}]}
