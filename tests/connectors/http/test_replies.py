import gzip
import tracemalloc

import pytest

from console.flows.checks.survey import problems
from tests.support.flows import flow_of, run
from tests.support.web import Answer


def typed(body, media_type):
    return Answer(body, headers={"Content-Type": media_type})


@pytest.mark.parametrize(
    ("answer", "path", "records"),
    [
        ([{"a": 1}, 2], "", [{"a": 1}, {"value": 2}]),
        ({"a": 1}, "", [{"a": 1}]),
        ({"d": {"x.y": [{"a": 1}]}}, "d.x.y", [{"a": 1}]),
        ({"d": None}, "d", []),
        (Answer(status=204), "d", []),
        (b'\xef\xbb\xbf{"a": 1}', "", [{"a": 1}]),
        (typed('{"a": "é"}'.encode("latin-1"), "application/json; charset=ISO-8859-1"), "", [{"a": "é"}]),
        (Answer(gzip.compress(b'{"a": 1}'), headers={"Content-Encoding": "gzip"}), "", [{"a": 1}]),
        (typed("a;b\n01;2\n", "text/csv"), "", [{"a": "01", "b": "2"}]),
        (typed("<r><i><a>1</a></i><i><a>2</a></i></r>", "text/xml"), "i", [{"a": "1"}, {"a": "2"}]),
        ("pong", "", [{"status": 200, "text": "pong"}]),
    ],
)
def test_records_are_found(server, bench, answer, path, records):
    server.on("*", answer)
    assert bench.records(records=path) == records


@pytest.mark.parametrize(
    ("answer", "path", "said"),
    [
        ({"items": []}, "item", "Did you mean “items”?"),
        ({"items": 5}, "items", "not a list of records"),
        (typed("<html>Sign in</html>", "text/html"), "", "a web page"),
        (b'[{"a": 1}, {"a"', "", "not valid JSON"),
        ('[{"a": 1}, {"a"', "", "not valid JSON"),
        (b"", "items", "not valid JSON"),
        (b"[" * 100_000, "", "not valid JSON"),
        (b'{"a": "\xe9"}', "", "not text"),
    ],
    ids=range(8),
)
def test_an_unfit_reply_fails_with_its_cause(server, bench, answer, path, said):
    server.on("*", answer)
    failure = bench.failure(records=path)
    assert said in (failure.detail or failure.message)


def test_a_reply_is_quoted_only_in_the_detail(server, bench):
    server.on("*", Answer({"error": "Salary of Ada is too high"}, 422))
    failure = bench.failure()
    assert "422" in failure.message
    assert "Ada" not in failure.message
    assert "Salary of Ada" in failure.detail


def test_the_size_is_capped_after_unpacking(server, bench_with):
    server.on("*", Answer(gzip.compress(b" " * 60_000_000, 1), headers={"Content-Encoding": "gzip"}))
    bench = bench_with(largest_reply=1)
    with bench.settings.open():
        tracemalloc.start()
    message = bench.failure().message
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "larger than 1 MB" in message
    assert peak < 15_000_000
    assert len(server.requests) == 1


SOAP = '<?xml version="1.0" encoding="ISO-8859-1"?><s:E xmlns:s="urn:s"><s:Body><i><a>é</a></i></s:Body></s:E>'


@pytest.mark.parametrize(
    ("body", "media_type", "fields"),
    [
        (SOAP.encode("latin-1"), "application/soap+xml", {"records": "i", "method": "POST"}),
        (SOAP.encode("latin-1"), "application/atom+xml; charset=ISO-8859-1", {"records": "i"}),
        (SOAP.encode("utf-16"), "text/xml", {"records": "i"}),
        (SOAP, "text/html; charset=utf-8", {"records": "i", "format": "xml"}),
        ('[{"a": "é"}]', "application/vnd.api+json", {}),
        ('{"a": "é"}\n\n', "application/jsonl", {"format": "jsonl"}),
        ("a\né\n", "text/tab-separated-values", {}),
        ("a\né\n", "text/plain", {"format": "csv"}),
        ("a\né\n", "application/octet-stream", {"format": "csv", "method": "POST"}),
    ],
    ids=range(9),
)
def test_a_reply_is_read_by_its_label_or_by_the_steps_format(server, bench, body, media_type, fields):
    server.on("*", typed(body, media_type))
    assert bench.records(**fields) == [{"a": "é"}]


def test_an_element_that_repeats_on_a_later_page_is_a_list_on_all(server, bench):
    pages = ["<r><next>?2</next><i><tag>a</tag></i></r>", "<r><i><tag>b</tag><tag>c</tag></i></r>"]
    server.on("*", *(typed(page, "text/xml") for page in pages))
    records = bench.records(records="i", paging={"kind": "next_url", "field": "next"})
    assert records == [{"tag": ["a"]}, {"tag": ["b", "c"]}]
    assert bench.records(records="i", reading={"lists": "tag"}) == records[1:]


def test_a_doubt_about_csv_is_settled_as_for_a_file(server, bench):
    server.on("*", typed("1,10.50\n2,20.50\n", "text/csv"))
    assert bench.failure()
    assert bench.records(reading={"columns": ["id", "pay"]}) == [
        {"id": "1", "pay": "10.50"},
        {"id": "2", "pay": "20.50"},
    ]


def test_a_reply_with_no_header_needs_names_for_its_columns():
    call = {"id": "call", "type": "http", "connection": "it", "reading": {"header_row": 0}}
    [problem] = problems(flow_of([call]))
    assert "the columns must be named" in problem.message


def test_the_semicolons_in_a_reply_for_each_record_put_its_numbers_in_doubt(server, bench):
    server.on("*", typed("id;pay\n1;1.200\n", "text/csv"))
    call = {"id": "call", "type": "http", "connection": "it", "from": "given", "keep_fields": True}
    number = {"id": "n", "type": "map", "from": "call", "fields": {"n": "{{ row.pay | number }}"}}
    assert "could be read in two ways" in run([call, number], bench.host, given=[{"a": 1}]).failure.message
    stated = call | {"reading": {"decimal": ","}}
    assert run([stated, number], bench.host, given=[{"a": 1}]).records("n") == [{"n": 1200}]
