"""Several calls at once. The server holds calls until others have come, so no test depends on timing."""

from collections import Counter
from threading import Barrier, Lock

import pytest

from tests.support.servers import eventually
from tests.support.web import Answer

ROWS = [{"id": number} for number in range(1, 25)]
BY_ID = "items/{{ row.id }}"
PATIENCE = 30


def id_of(request):
    return request.json["id"] if request.body else int(request.path.rpartition("/")[2])


class Crowd:
    """Answers in groups of just that many, and notes the most that were there at once, in all and at one address."""

    def __init__(self, size):
        self.barrier, self.lock, self.present = Barrier(size, timeout=PATIENCE), Lock(), Counter()
        self.most = self.most_at_one = 0

    def __call__(self, request):
        with self.lock:
            self.present[request.path] += 1
            self.most = max(self.most, self.present.total())
            self.most_at_one = max(self.most_at_one, self.present[request.path])
        self.barrier.wait()
        with self.lock:
            self.present[request.path] -= 1
        return {"id": id_of(request)}


@pytest.mark.parametrize(
    ("fields", "at_once"),
    [
        ({"path": BY_ID}, 8),
        ({"path": BY_ID, "parallel": 1}, 1),
        ({"path": BY_ID, "paging": {"kind": "cursor", "field": "next", "size": 5}, "parallel": 2}, 2),
        ({"path": BY_ID, "method": "PUT"}, 1),
        ({"path": "items", "method": "POST"}, 1),
        ({"path": "items", "method": "POST", "parallel": 12}, 12),
    ],
)
def test_so_many_calls_go_at_once(server, bench, fields, at_once):
    crowd = Crowd(at_once)
    server.on("*", lambda request: crowd(request) | {"next": None})
    assert [record["id"] for record in bench.records(ROWS, **fields)] == list(range(1, 25))
    assert (crowd.most, len(server.requests)) == (at_once, 24)


@pytest.mark.parametrize("method", ["GET", "PATCH"])
def test_results_keep_their_order_though_the_first_comes_last(server, bench, method):
    def answer(request):
        if id_of(request) == 1:
            eventually(lambda: len(server.requests) == 8)
        return {"name": f"No. {id_of(request)}"}

    server.on("*", answer)
    records = bench.records(ROWS[:8], method=method, path=BY_ID, parallel=2, keep_fields=True)
    assert records == [row | {"name": f"No. {row['id']}"} for row in ROWS[:8]]


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_calls_for_one_address_keep_their_order(server, bench, method):
    server.on("*", crowd := Crowd(3))
    bench.records(ROWS, method=method, path="accounts/{{ row.id % 3 }}", query={"v": "{{ row.id }}"}, parallel=8)
    assert (crowd.most, crowd.most_at_one) == (3, 1)
    assert [id_of(request) for request in server.requests if request.path.endswith("/1")] == list(range(1, 25, 3))


def test_a_failure_waits_for_the_calls_that_have_left_and_counts_them(server, bench):
    crowd = Crowd(4)

    def answer(request):
        if id_of(request) <= 4:
            crowd(request)
        return Answer(status=400) if id_of(request) == 1 else Answer({}, delay=0.05)

    server.on("*", answer)
    assert bench.failure(ROWS, method="POST", parallel=4).message.startswith("Record 1: ")
    assert 3 <= bench.report.records == len(server.requests) - 1 < 16


def test_an_abort_breaks_off_every_call(server, bench):
    arrived = Barrier(8, bench.control.halt, PATIENCE)
    server.on("*", lambda _: (arrived.wait(), Answer(delay=600))[1])
    assert bench.run(ROWS, path=BY_ID).outcome.halted
    assert len(server.requests) == 8


def test_records_are_set_aside_in_their_order(server, bench):
    server.on("*", lambda request: Answer(status=404) if id_of(request) % 3 == 0 else {})
    bench.records(ROWS, path=BY_ID, on_error="set_aside")
    assert [record["id"] for record in bench.host.set_aside("step")] == list(range(3, 25, 3))
