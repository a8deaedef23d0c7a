"""A sender may stall, and only some files show by themselves that it has finished."""

import gzip
import io
import os
import zipfile

import pytest

from console.flows.checks.survey import problems
from console.flows.dry_run import try_program
from console.flows.program import compile_flow
from console.flows.storage.truncation import is_finished
from tests.connectors.files.conftest import drop, files_in, only_in_a_folder
from tests.connectors.files.test_taking import append, copied, copy, ids, named, read
from tests.support.flows import flow_of


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "one\ntwo\n")
    return content.getvalue()


def stall(host, file, seconds, rest):
    """The sender goes on once the run has waited that long."""

    def sleep(length):
        host.control.slept.append(length)
        if rest and sum(host.control.slept) >= seconds:
            append(file, rest.pop(0))

    host.control.sleep = sleep


@pytest.mark.parametrize(
    ("format", "content", "finished"),
    [
        ("csv", b"id\n1\n", True),
        ("csv", b"id\r1\r", True),
        ("csv", b"id\r\n1\r\n\x1a", True),
        ("csv", "имя\nАда\n".encode("utf-16"), True),
        ("csv", "id\n1\n".encode("utf-16-be"), True),
        ("csv", "id\n1\n".encode("utf-32"), True),
        ("csv", b"PK,name\n1,Ada\n", True),
        ("csv", b"id\n1", False),
        ("csv", b"[id]\n[1]", False),
        ("csv", b"", False),
        ("csv", b"id\n1\n" + bytes(100), False),
        ("json", b'\xef\xbb\xbf[{"id": 1}]', True),
        ("json", '{"id": 1}'.encode("utf-16"), True),
        ("json", b'[{"id": 1}', False),
        ("json", b'[\n{"id": 1},\n', False),
        ("json", b"42", False),
        ("jsonl", b'{"id": 1}\n{"id": 2}', True),
        ("jsonl", b'{"id": 1}\n{"id": 2', False),
        ("xml", b'<?xml version="1.0"?><!-- x --><a:b c="1"><d/></a:b><!-- end -->', True),
        ("xml", b"<rows/>", True),
        ("xml", b"<rows>\n<row>1</row>\n", False),
        ("xlsx", zipped(), True),
        ("xlsx", zipped()[:-1], False),
        ("zip", zipped()[: zipped().index(b"\n") + 1], False),
        ("pdf", b"%PDF-1.7\n%%EOF\r\n", True),
        ("pdf", b"%PDF-1.7\nendobj\n", False),
        ("gz", gzip.compress(b"id") + b"\n", False),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,  # an archive holds the time when it was made
)
def test_what_shows_that_a_file_is_finished(format, content, finished):
    assert is_finished(content, content, len(content), format) is finished


def test_a_stall_in_mid_line_is_waited_out(host, root):
    drop(root, {"a.csv": "id,amount\n1,42"})
    stall(host, root / "a.csv", 50, ["50.00\n2,7\n"])
    assert [row["amount"] for row in read(host, after="archive").records("r")] == ["4250.00", "7"]
    assert list(files_in(root)) == ["archive/a.csv"]
    assert sum(host.control.slept) < 60


def test_no_half_of_a_file_is_copied(host, root, tmp_path):
    drop(root, {"a.dat": ""})
    stall(host, root / "a.dat", 20, ["1,42", "50.00\n"])
    assert copied(host, after="delete") == ["a.dat"]
    assert files_in(tmp_path / "out") == {"a.dat": "1,4250.00\n"}


def test_files_with_no_last_line_break_share_one_minute(host, root):
    drop(root, {"a.csv": "id\n1", "b.csv": "id\n2\n", "c.csv": "id\n3"})
    assert ids(host) == ["1", "2", "3"]
    assert 55 < sum(host.control.slept) < 61


@only_in_a_folder
def test_the_chosen_format_proves_the_end(host, root):
    drop(root, {"a.csv": '[{"id": 1}]'})
    assert ids(host, format="json") == [1]
    assert sum(host.control.slept) <= 3


@only_in_a_folder
def test_try_does_not_wait_the_minute(host, root):
    drop(root, {"a.csv": "id\n1"})
    flow = flow_of([{"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*"}])
    dry_run = try_program(compile_flow(flow), host)
    assert "a run would first wait" in dry_run.outcome.steps[0].message
    assert sum(host.control.slept) <= 3


@only_in_a_folder
@pytest.mark.parametrize(
    ("ready_file", "marker"),
    [("*.done", "a.csv.done"), ("*.done", "A.DONE"), (".ok", "a.ok"), ("READY", "READY"), ("{{ run.id }}.go", "2.go")],
)
def test_a_file_waits_for_its_marker_and_leaves_with_it(host, root, ready_file, marker):
    drop(root, {"a.csv": "id\n1"})
    ran = read(host, pattern="*", ready_file=ready_file, after="archive")
    assert ran.records("r") == []
    assert "“a.csv” has no marker yet" in ran.report("r").message
    drop(root, {marker: ""})
    assert ids(host, pattern="*", ready_file=ready_file, after="archive") == ["1"]
    assert set(files_in(root)) == {"archive/a.csv", f"archive/{marker}"}
    assert host.control.slept == []


def test_yesterdays_marker_does_not_vouch_for_todays_file(host, root):
    drop(root, named("a.csv", "b.csv") | {"READY": ""})
    later = (root / "READY").stat().st_mtime + 5
    os.utime(root / "b.csv", (later, later))
    ran = copy(host, ready_file="READY", after="delete")
    assert [record["name"] for record in ran.records("c")] == ["a.csv"]
    assert "“b.csv” was written after its marker" in ran.report("c").message
    assert set(files_in(root)) == {"b.csv", "READY"}


@pytest.mark.parametrize("name", ["*", "in/READY", "{name}.done", "*.*"])
def test_a_marker_that_could_never_come_is_refused(name):
    step = {"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*", "ready_file": name}
    assert [at for at, _ in problems({"name": "Test", "steps": [step]})] == ["steps.0.ready_file"]
