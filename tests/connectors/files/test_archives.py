import gzip
import io
import zipfile
from base64 import b64encode

import pytest

from console.flows.checks.survey import problems
from tests.connectors.files.conftest import drop, only_in_a_folder
from tests.support.flows import run

pytestmark = only_in_a_folder

CSV, ROWS = "id,name\n1,Zoë\n", [{"id": "1", "name": "Zoë"}]


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return data.getvalue()


def read(host, **options):
    return run([{"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*"} | options], host)


def read_content(data, **options):
    step = {"id": "r", "type": "read_files", "content": "{{ report.first.bytes | from_base64 }}", "format": "csv"}
    return run([step | options], report=[{"bytes": b64encode(data).decode()}])


def test_members_that_match_are_read_in_order_of_name(host, root):
    members = {"b/Z.CSV": "id,name\n2,Bo\n", "a.csv": CSV, "notes.pdf": "x", "__MACOSX/._a.csv": "\0", "b/": ""}
    drop(root, {"in.ZIP": zipped(members), "more.csv.gz": gzip.compress(b"id,name\n3,Cy\n")})
    assert [row["id"] for row in read(host, members="*.csv").records("r")] == ["1", "2", "3"]
    assert read(host).failure.message.startswith("“in.ZIP/notes.pdf”: The name does not end in")


def test_a_member_is_found_behind_a_backslash(host, root):
    drop(root, {"in.zip": zipped({"out\\a.csv": CSV, "a.csv": CSV})})
    assert read(host, members="a.csv").records("r") == ROWS * 2


def test_a_fault_names_the_member_and_line(host, root):
    drop(root, {"in.zip": zipped({"a.csv": CSV + "2,Bo,extra\n3,Cy\n"})})
    assert "“in.zip/a.csv”, line 3" in read(host).failure.message


def test_a_damaged_archive_gives_no_record_and_goes_to_the_error_folder(host, root):
    damaged = zipped({"a.csv": CSV, "b.csv": "id,name\n2,Bo\n"}, zipfile.ZIP_STORED).replace(b"2,Bo", b"9,Bo")
    drop(root, {"bad.zip": damaged, "good.zip": zipped({"a.csv": CSV})})
    assert read(host, error_folder="errors").records("r") == ROWS
    assert (root / "errors/bad.zip").exists()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.zip", zipped({"a.csv": CSV})[:-30], "cut short"),
        ("a.zip", CSV, "not a .zip"),
        ("a.zip", zipped({}), "No file in it matches"),
        ("a.zip", zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2), "Deflate"),
        ("a.zip", zipped({"a.csv": "0" * 600, "b.csv": "0" * 600}), "unpacks to more than"),
        ("a.csv.gz", gzip.compress(b"0" * 1200, mtime=0), "unpacks to more than"),
        ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-4], "cut short"),
        ("a.csv.gz", b"", "empty"),
        ("a.csv.pgp", CSV, "Choose the keys"),
        ("a.zip", zipped({"a.csv": CSV}) + zipped({"b.csv": CSV}), "such as another one"),
    ],
    ids=range(10),
)
def test_what_cannot_be_unpacked_is_named(host, root, monkeypatch, name, data, cause):
    monkeypatch.setattr("console.flows.storage.archives.MAX_UNPACKED", 1000)
    drop(root, {name: data})
    assert cause in read(host).failure.message


def test_a_trailer_is_offered_from_inside_an_archive(host, root):
    drop(root, {"in.zip": zipped({"a.csv": CSV + "TOTAL 1\n"})})
    step = {"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*", "skip_last": 1}
    ran = run([step, {"id": "m", "type": "map", "from": "r", "fields": {"last": "{{ r.last_line }}"}}], host)
    assert ran.records("m") == [{"last": "TOTAL 1"}]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (CSV.encode(), {}),
        (CSV.encode("utf-8-sig"), {}),
        (CSV.encode("utf-16"), {}),
        (CSV.encode("cp1252"), {"encoding": "cp1252"}),
        (zipped({"report.csv": CSV}), {}),
        (gzip.compress(CSV.encode(), mtime=0), {}),
        ('<?xml version="1.0"?><a><b><id>1</id><name>Zoë</name></b></a>'.encode(), {"format": "xml", "record": "b"}),
    ],
    ids=range(7),
)
def test_content_is_read_as_a_file_would_be(connection, data, options):
    assert read_content(data, **options).records("r") == ROWS


@pytest.mark.parametrize("data", [CSV.encode(), CSV.encode() * 400, zipped({"a.csv": CSV})], ids=range(3))
def test_content_that_is_still_in_base64_is_not_read_as_a_header(connection, data):
    assert "Add | from_base64" in read_content(data, content="{{ report.first.bytes }}").failure.message


def test_a_column_of_codes_is_not_taken_for_base64(connection):
    assert len(read_content(b"Code\nAB12\nCD34\nEF56\n").records("r")) == 3


def test_an_attribute_that_only_some_elements_have_needs_no_second_expression(connection):
    xml = '<D><O><A Ccy="EUR">5</A></O><O><A>6</A></O></D>'
    fields = {"amount": '{{ row.A["#text"] }}', "currency": '{{ row.A["@Ccy"] }}'}
    steps = [{"id": "r", "type": "read_files", "content": xml, "format": "xml", "record": "O"}]
    ran = run([*steps, {"id": "m", "type": "map", "from": "r", "fields": fields}])
    assert ran.records("m") == [{"amount": "5", "currency": "EUR"}, {"amount": "6", "currency": None}]


def test_content_that_is_missing_fails(connection):
    step = {"id": "r", "type": "read_files", "content": "{{ report.first.bytes | from_base64 }}", "format": "csv"}
    assert "no file to read" in run([step], report=[{"bytes": None}]).failure.message


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({}, ["connection", "pattern"]),
        ({"content": "a"}, ["format"]),
        ({"content": "a", "format": "csv", "connection": "inbox", "after": "delete"}, ["connection", "after"]),
    ],
)
def test_a_step_reads_either_content_or_a_connection(connection, options, fields):
    found = problems({"name": "x", "steps": [{"id": "r", "type": "read_files"} | options]})
    assert [problem.field for problem in found] == [f"steps.0.{field}" for field in fields]
