import re
from itertools import chain, repeat
from threading import Event
from time import monotonic

import pytest

from console.connectors import network
from console.connectors.egress_policy import OffLimits
from tests.connectors.http.conftest import Bench
from tests.support.tls import identity
from tests.support.web import HANG_UP, Answer, Raw, WebServer, bound_socket

ROWS = [{"id": number} for number in range(1, 8)]
HEAD = b"HTTP/1.1 200 OK\r\n"


def busy(status=429, **headers):
    return Answer(status=status, headers={name.replace("_", "-"): value for name, value in headers.items()})


def dripping(start):
    return Raw(chain([start], repeat(b" ")), pause=0.05)


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        (busy(Retry_After="7"), 7),
        (busy(503, Retry_After="7"), 7),
        (busy(Retry_After="Sun, 06 Nov 1994 08:49:44 GMT", Date="Sun, 06 Nov 1994 08:49:37 GMT"), 7),
        (busy(Retry_After="Sun Nov  6 08:49:37 1994"), 0.1),
        (busy(Retry_After="soon"), 1),
        (busy(), 1),
    ],
)
def test_a_busy_page_is_waited_for_and_repeated_alone(server, bench, answer, seconds):
    server.on("*", ROWS[:2], answer, ROWS[2:], [], ROWS[:2], ROWS[2:])
    assert bench.records(paging={"kind": "page", "start": 1}) == ROWS
    assert [request.query["page"] for request in server.requests] == ["1", "2", "2", "3", "1", "2"]
    assert bench.control.slept == [seconds]


def test_waiting_has_a_cap(server, bench):
    server.on("*", busy(Retry_After="200"))
    assert "wait 200 s (Retry-After). Tickwell waits at most 300 s" in bench.failure().message
    assert bench.control.slept == [200]
    server.on("*", busy(Retry_After="0"))
    assert "10 times" in bench.failure().message


@pytest.mark.parametrize("fault", [HANG_UP, Answer(status=502), Raw([HEAD + b"Content-Length: 9\r\n\r\n[]"])])
@pytest.mark.parametrize("fields", [{}, {"method": "PUT"}, {"method": "POST", "safe_to_repeat": True}])
def test_what_is_safe_to_repeat_is_tried_three_times(server, bench, fault, fields):
    server.on("*", fault, fault, ROWS, fault)
    assert bench.records(**fields) == ROWS
    assert bench.control.writes == (3 if fields else 0)
    assert "unknown" not in bench.failure(**fields).message
    assert len(server.requests) == 6


@pytest.mark.parametrize("method", ["POST", "PATCH"])
@pytest.mark.parametrize("fault", [HANG_UP, Answer(status=504), busy(503, Retry_After="1"), Answer(delay=60)])
@pytest.mark.slow
def test_a_write_that_may_have_arrived_is_not_sent_again(server, bench, method, fault):
    server.on("*", fault, {})
    assert "The outcome is unknown" in bench.failure(method=method, timeout=1).message
    assert len(server.requests) == 1


def test_a_post_that_was_turned_away_is_sent_again(server, bench):
    server.on("*", busy(Retry_After="1"), {"id": 1})
    assert bench.records(method="POST") == [{"id": 1}]
    assert bench.control.writes == 2


def test_a_repeated_delete_that_finds_nothing_has_succeeded(server, bench):
    server.on("*", HANG_UP, Answer(status=404))
    assert bench.records(method="DELETE") == [{"status": 204, "text": ""}]
    assert "404" in bench.failure(method="DELETE").message


def test_a_post_that_never_left_has_a_known_outcome(bench_with):
    with bound_socket() as closed:
        bench = bench_with(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        failure = bench.failure(ROWS, method="POST", on_error="set_aside")
    assert "refused the connection" in failure.message
    assert "unknown" not in failure.message
    assert (failure.connection, len(bench.control.slept)) == ("it", 2 * 5)
    assert [each.fate for each in bench.host.failed_records.rejections] == ["not_arrived"] * 5


def test_a_socket_that_the_server_has_dropped_is_not_used_for_a_post(server, bench, monkeypatch):
    server.on("*", Raw([HEAD + b"Content-Length: 2\r\n\r\n{}"]))
    monkeypatch.setattr(bench.control, "before_write", lambda: Event().wait(0.2))
    assert bench.records(ROWS[:2], method="POST") == [{}, {}]
    assert not bench.control.slept


@pytest.mark.parametrize("start", [HEAD + b"X-Slow:", HEAD + b"\r\n"])
@pytest.mark.slow
def test_the_timeout_bounds_the_whole_reply(server, bench, start):
    server.on("*", dripping(start))
    assert "did not answer in full within 1 s" in bench.failure(method="POST", timeout=1).message


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("answer", [Answer(delay=60), Raw([HEAD + b"\r\n[]"], pause=60)])
def test_an_abort_breaks_off_a_slow_reply(answer, secure):
    with WebServer(identity().context if secure else None) as server:
        server.on("*", answer)
        bench = Bench({"type": "http", "base_url": server.url, "certificate": identity().certificate})
        bench.halt_soon()
        started = monotonic()
        assert bench.run().outcome.halted
        assert monotonic() - started < 20


def test_an_abort_breaks_off_a_handshake(bench_with):
    with bound_socket() as mute:
        mute.listen()
        bench = bench_with(base_url=f"https://127.0.0.1:{mute.getsockname()[1]}")
        bench.halt_soon()
        started = monotonic()
        assert bench.run().outcome.halted
        assert monotonic() - started < 20


def test_only_addresses_that_the_guard_has_passed_are_dialled(server, bench_with, monkeypatch):
    def refuse(host, port):
        raise OffLimits

    server.on("*", {})
    bench = bench_with(base_url=server.url.replace("127.0.0.1", "localhost"))
    assert bench.records() == [{}]
    monkeypatch.setattr(network, "resolve", refuse)
    assert "link-local" in bench.failure().message
    assert server.connections == 1


def test_certificates_are_verified():
    with WebServer(identity().context) as server:
        server.on("*", {})
        document = {"type": "http", "base_url": server.url, "certificate": identity().certificate}
        assert Bench(document).records(ROWS) == [{}] * 7
        assert server.connections == 1
        for change in [{"certificate": ""}, {"base_url": server.url.replace("127.0.0.1", "localhost")}]:
            assert "can't be trusted" in Bench(document, **change).failure().message
        assert len(server.requests) == 7


def test_a_failure_names_the_connection_beside_its_server(server, bench):
    server.on("*", Answer(status=401))
    assert re.search(r"“.+” \(127.0.0.1:\d+\) answered 401", bench.failure().message)
