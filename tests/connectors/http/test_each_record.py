import pytest

from tests.support.web import HANG_UP, Answer

ROWS = [{"id": number} for number in range(1, 8)]


def test_one_call_for_each_record(server, bench):
    server.on("*", lambda request: {"name": request.path[-1]})
    records = bench.records(ROWS[:2], path="items/{{ row.id }}", keep_fields=True)
    assert records == [{"id": 1, "name": "1"}, {"id": 2, "name": "2"}]
    assert (bench.control.writes, bench.report.wrote) == (0, False)


def test_one_call_for_each_batch(server, bench):
    server.on("*", Answer(status=204))
    bench.records(ROWS, method="POST", batch=3)
    bench.records(ROWS, method="POST", batch=7, body={"records": "{{ rows }}"})
    assert [request.json for request in server.requests] == [ROWS[:3], ROWS[3:6], ROWS[6:], {"records": ROWS}]
    assert (bench.control.writes, bench.report.records) == (4, 7)
    assert bench.ran.outcome.summary == "Sent 7 records to a web service"


def test_no_records_make_no_call(server, bench):
    assert bench.records([], method="POST") == []
    assert not server.requests


def test_a_failure_names_the_record_and_counts_those_sent(server, bench):
    server.on("*", {}, {}, Answer(status=422))
    assert bench.failure(ROWS, method="POST").message.startswith("Record 3: ")
    assert (bench.report.records, bench.report.wrote, len(server.requests)) == (2, True, 3)


@pytest.mark.parametrize(
    ("answer", "cause"), [(Answer("No VAT", 422), "No VAT"), (Answer(status=500), "500"), (HANG_UP, "unknown")]
)
@pytest.mark.parametrize(("batch", "aside"), [(None, [2]), (2, [3, 4])])
def test_what_is_refused_is_set_aside_and_sent_only_once(server, bench, answer, cause, batch, aside):
    server.on("*", {}, answer, {})
    bench.records(ROWS, method="POST", batch=batch, on_error="set_aside")
    kept = bench.host.set_aside("step")
    assert [record["id"] for record in kept] == aside
    assert cause in kept[0]["cause"]
    assert (bench.report.records, len(server.requests)) == (7 - len(aside), 4 if batch else 7)


@pytest.mark.parametrize(
    ("answers", "rows", "calls"), [([401], 7, 1), ([200, 503], 7, 6), ([200, 500], 7, 6), ([403], 2, 2)]
)
def test_a_server_that_is_down_fails_the_step_even_so(server, bench, answers, rows, calls):
    server.on("*", *(Answer(status=status) for status in answers))
    assert str(answers[-1]) in bench.failure(ROWS[:rows], method="POST", on_error="set_aside").message
    assert len(server.requests) == calls


def test_a_record_is_not_set_aside_once_some_of_its_pages_have_passed(server, bench):
    server.on("*", ROWS, Answer(status=400))
    assert "Record 1: Page 2: " in bench.failure(ROWS, paging={"kind": "page"}, on_error="set_aside").message
