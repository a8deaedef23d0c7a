from base64 import b64decode
from email import message_from_bytes

import pytest

from console.flows.checks.survey import problems
from tests.support.flows import run
from tests.support.web import Answer, Raw

ROWS, CSV = [{"id": "1", "name": "Zoë"}], "id,name\r\n1,Zoë\r\n".encode()
WRITE = {"id": "w", "type": "write_file", "from": "given", "path": "pay.csv"}
CALL = {"id": "call", "type": "http", "connection": "it"}
DOWNLOAD = [
    CALL | {"path": "report", "download": True},
    {"id": "r", "type": "read_files", "content": "{{ call.file }}"},
]


@pytest.fixture
def sent(bench, server):
    def sent(*answers, **fields):
        server.on("*", *answers, {"ok": True})
        assert not run([WRITE, CALL | {"method": "POST"} | fields], bench.host, given=ROWS).failure
        return server.requests[-1]

    return sent


def test_a_file_is_the_body_of_every_try(sent, server):
    request = sent(Answer(status=503), method="PUT", body="{{ w.file }}")
    assert [each.body for each in server.requests] == [CSV, CSV]
    assert request.headers["Content-Type"] == "text/csv"


def test_base64_is_streamed_into_json_and_xml(sent, bench, monkeypatch):
    monkeypatch.setattr("console.flows.records.files.MAX_AS_TEXT", 0)
    monkeypatch.setattr("console.flows.records.files.CHUNK", 6)
    encoded = "{{ w.file | base64 }}"
    assert b64decode(sent(body={"a": [{"b": encoded}]}).json["a"][0]["b"]) == CSV
    assert b64decode(sent(body=f'{{"a": "{encoded}"}}').json["a"]) == CSV
    assert b64decode(sent(body=f"<a>{encoded}</a>").body[3:-4]) == CSV
    assert bench.host.kept("call", "sent")[-1]["body"] == "<a>(pay.csv in base64, 24 bytes)</a>"


def test_a_file_is_escaped_where_it_must_be(sent):
    assert sent(body={"a": "{{ w.file }}"}).json == {"a": CSV.decode()}
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert sent(body={"a": "{{ w.file | base64 }}"}, headers=form).body.endswith(b"%3D")


def test_multipart(sent):
    request = sent(multipart={"title": "Pay {{ w.count }}", 'the "file"': "{{ w.file }}"})
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    title, file = message_from_bytes(head + request.body).get_payload()
    assert (title.get_payload(), title.get_filename()) == ("Pay 1", None)
    assert (file.get_payload(decode=True), file.get_filename()) == (CSV, "pay.csv")
    assert file.get_param("name", header="Content-Disposition") == "the %22file%22"


def test_a_download_is_kept_under_the_name_that_it_came_with(bench, server):
    server.on("*", Answer(CSV, headers={"Content-Disposition": 'attachment; filename="../x/pay.csv"'}))
    ran = run(DOWNLOAD, bench.host)
    assert [(each["name"], each["size"]) for each in ran.records("call")] == [("pay.csv", len(CSV))]
    assert ran.records("r") == ROWS


def test_a_download_has_a_limit_of_its_own(bench_with, server, monkeypatch):
    server.on("*", Answer(b"0" * 3_000_000))
    bench = bench_with(largest_reply=1)
    assert bench.records(download=True)[0]["size"] == 3_000_000
    monkeypatch.setattr("console.connectors.http.transport.MAX_DOWNLOAD", 2_000_000)
    assert "larger than 2 MB" in bench.failure(download=True).message


def test_a_download_that_is_cut_short_fails(bench, server):
    server.on("*", Raw([b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n" + CSV]))
    assert "cut short" in run(DOWNLOAD, bench.host).failure.message


def test_a_download_cannot_carry_a_secret_out(bench_with, server):
    server.on("*", lambda request: request.headers["Authorization"])
    bench = bench_with(auth={"kind": "bearer", "token": "a-long-secret"})
    assert "secrets" in run(DOWNLOAD, bench.host).failure.message


@pytest.mark.parametrize(
    ("steps", "field"),
    [
        ([CALL, DOWNLOAD[1]], "1.content"),
        ([CALL | {"download": True, "records": "items"}], "0.records"),
        ([CALL | {"multipart": {"a": "b"}}], "0.multipart"),
        ([CALL | {"method": "POST", "multipart": {"a": "b"}, "body": "c"}], "0.multipart"),
    ],
)
def test_settings_that_do_not_go_together(steps, field):
    assert [problem.field for problem in problems({"name": "x", "steps": steps})] == [f"steps.{field}"]
