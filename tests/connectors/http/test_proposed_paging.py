import pytest

from console.common import exactjson
from console.common.validation import parse
from console.flows.registry import STEPS
from console.flows.web import Call, Reply
from console.flows.web.outlines import likeliest, outline
from console.flows.web.replies import page_of

ROWS = [{"id": 1, "tags": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}, {"id": 2, "tags": []}]
NEXT = "https://api.example.com/items?after=2"


def found_in(data, headers=None):
    reply = Reply(
        200, "https://api.example.com/items", "application/json", exactjson.encode(data).decode(), headers or {}
    )
    return likeliest(outline(reply, None, lambda at: page_of(reply, Call(), None, at, None)))


def by_url(field):
    return {"kind": "next_url", "field": field}


def by_cursor(field, parameter):
    return {"kind": "cursor", "field": field, "parameter": parameter}


@pytest.mark.parametrize(
    ("data", "records", "paging"),
    [
        (ROWS, "", None),
        ({"id": 7, "name": "Acme"}, "", None),
        ({"id": 7, "name": "Acme", "tags": ["a", "b"], "notes": []}, "", None),
        ({"columns": ["a", "b", "c"], "rows": ROWS}, "rows", None),
        ([{"page": 1, "pages": 3}, ROWS], "1", {"kind": "page", "parameter": "page"}),
        ({"errors": [], "data": {"items": ROWS}, "total": 2}, "data.items", None),
        ({"count": 9, "next": NEXT, "previous": None, "results": ROWS}, "results", by_url("next")),
        ({"count": 2, "next": None, "previous": None, "results": ROWS}, "results", by_url("next")),
        ({"value": ROWS, "@odata.nextLink": NEXT}, "value", by_url("@odata.nextLink")),
        ({"d": {"results": ROWS, "__next": NEXT}}, "d.results", by_url("d.__next")),
        ({"done": False, "nextRecordsUrl": "/query/01g-2000", "records": ROWS}, "records", by_url("nextRecordsUrl")),
        ({"_embedded": {"a": ROWS}, "_links": {"next": {"href": NEXT}}}, "_embedded.a", by_url("_links.next.href")),
        ({"files": ROWS, "nextPageToken": "x"}, "files", by_cursor("nextPageToken", "pageToken")),
        ({"data": ROWS, "meta": {"next_cursor": ""}}, "data", by_cursor("meta.next_cursor", "cursor")),
        ({"results": ROWS, "paging": {"next": {"after": "2"}}}, "results", by_cursor("paging.next.after", "after")),
        ({"records": ROWS, "offset": "itrX/recY"}, "records", by_cursor("offset", "offset")),
        (
            {"object": "list", "data": ROWS, "has_more": True},
            "data",
            by_cursor("data.-1.id", "starting_after") | {"more": "has_more"},
        ),
        (
            {"items": ROWS, "hasMore": True, "limit": 2, "offset": 0, "links": [{"rel": "self"}] * 3},
            "items",
            {"kind": "offset", "parameter": "offset", "more": "hasMore"},
        ),
        (
            {"startAt": 0, "total": 9, "isLast": False, "values": ROWS},
            "values",
            {"kind": "offset", "parameter": "startAt"},
        ),
        (
            {"totalResults": 9, "startIndex": 1, "Resources": ROWS},
            "Resources",
            {"kind": "offset", "parameter": "startIndex", "start": 1},
        ),
        (
            {"data": ROWS, "links": [{"rel": "next", "href": "/items?skip=2"}]},
            "data",
            {"kind": "offset", "parameter": "skip"},
        ),
        ({"data": ROWS, "meta": {"current_page": 1, "last_page": 5}}, "data", {"kind": "page", "parameter": "page"}),
        ({"content": ROWS, "page": {"number": 0, "totalPages": 5}}, "content", {"kind": "page", "start": 0}),
        ({"data": ROWS, "next_page": 2}, "data", {"kind": "page"}),
        ({"tickets": ROWS, "next_page": NEXT}, "tickets", by_url("next_page")),
    ],
)
def test_the_list_and_its_paging_are_found_in_the_reply(data, records, paging):
    found = found_in(data)
    assert (found.records, found.proposal.paging) == (records, paging)
    parse(STEPS["http"], {"id": "a", "type": "http", "connection": "web", "records": records, "paging": paging})


@pytest.mark.parametrize(
    ("headers", "kind"),
    [
        ({"link": f'<{NEXT}>; rel="next"'}, "link_header"),
        ({"x-wp-totalpages": "3"}, "page"),
        ({"x-next-page": ""}, "page"),
    ],
)
def test_paging_is_found_in_the_headers(headers, kind):
    assert found_in(ROWS, headers).proposal.paging == {"kind": kind}


@pytest.mark.parametrize(
    ("data", "is_sure"),
    [
        (ROWS, True),
        (ROWS * 50, False),
        ({"items": ROWS, "total_count": 9}, False),
        ({"items": ROWS, "more": True}, False),
    ],
)
def test_a_reply_that_may_be_only_a_part_is_not_called_whole(data, is_sure):
    proposal = found_in(data).proposal
    assert (proposal.paging, proposal.is_sure) == (None, is_sure)
