import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.common.errors import Invalid
from console.flows.formats.csv import write_rows
from console.flows.formats.registry import FORMATS
from console.flows.records.batches import ColumnBatch, Objects
from console.flows.records.values import as_text
from tests.connectors.files.conftest import files_in, only_in_a_folder
from tests.support.flows import run

RECORD = {
    "code": "0123",
    "big": 1234567890123456789,
    "price": Decimal("-1.50"),
    "ok": True,
    "at": datetime(2027, 1, 31, 9, 30, tzinfo=UTC),
    "day": date(2027, 1, 31),
    "none": None,
    "tags": ["a", "b"],
}


def write(host, records, path="out.csv", **fields):
    step = {"id": "w", "type": "write_file", "from": "given", "connection": "inbox", "path": path}
    return run([step | fields], host, given=records)


def test_it_writes_and_says_so(host, root):
    ran = write(host, [{"id": 1}, {"id": 2}], "new/s-{{ run.id }}.csv")
    assert files_in(root) == {"new/s-1.csv": "id\n1\n2\n"}
    assert (ran.outcome.summary, ran.report("w").records) == ("Wrote 2 records to a file", 2)
    assert ran.report("w").message == "Wrote “new/s-1.csv”."


def test_a_missing_folder_points_to_the_connection(host, root):
    root.rmdir()
    failure = write(host, [{"id": 1}]).failure
    assert "does not exist" in failure.message
    assert str(root) not in failure.message
    assert failure.connection == "inbox"


@only_in_a_folder
class TestFormats:
    @pytest.mark.parametrize(
        ("path", "expected"),
        [
            (
                "o.csv",
                "code,big,price,ok,at,day,none,tags\r\n"
                '0123,1234567890123456789,-1.50,true,2027-01-31T09:30:00Z,2027-01-31,,"[""a"",""b""]"\r\n',
            ),
            (
                "o.JSON",
                '[\n{"code":"0123","big":1234567890123456789,"price":-1.50,"ok":true,"at":"2027-01-31T09:30:00Z",'
                '"day":"2027-01-31","none":null,"tags":["a","b"]}\n]\n',
            ),
            (
                "o.xml",
                '<?xml version="1.0" encoding="UTF-8"?>\n<records>\n  <record><code>0123</code>'
                "<big>1234567890123456789</big><price>-1.50</price><ok>true</ok><at>2027-01-31T09:30:00Z</at>"
                "<day>2027-01-31</day><none/><tags>a</tags><tags>b</tags></record>\n</records>\n",
            ),
        ],
    )
    def test_every_kind_of_value(self, host, root, path, expected):
        write(host, [RECORD], path)
        assert (root / path).read_bytes().decode() == expected

    def test_a_workbook_keeps_text_as_text_and_every_digit(self, host, root):
        write(host, [RECORD | {"sum": "=1+1", "fine": Decimal("0.1234567890123456")}], "o.xlsx", sheet='A & "B"')
        header, row = openpyxl.load_workbook(root / "o.xlsx")['A & "B"'].rows
        assert [cell.value for cell in header] == [*RECORD, "sum", "fine"]
        assert [cell.value for cell in row] == [
            *["0123", "1234567890123456789", -1.5, True, datetime(2027, 1, 31, 9, 30), datetime(2027, 1, 31)],
            *[None, '["a","b"]', "=1+1", "0.1234567890123456"],
        ]
        assert row[-2].data_type == "s"

    def test_options(self, host, root):
        options = {"delimiter": "semicolon", "encoding": "Windows-1252", "line_ending": "LF", "header": False}
        write(host, [{"a": "Müller;", "b": "x\ry"}], **options)
        assert (root / "out.csv").read_bytes() == b'"M\xfcller;";"x\ry"\n'

    def test_fields_that_only_late_records_have_are_kept(self, host, root):
        write(host, [{"a": 1}] * 2500 + [{"b": 2}])
        lines = (root / "out.csv").read_text().splitlines()
        assert (lines[0], lines[1], lines[-1], len(lines)) == ("a,b", "1,", ",2", 2502)

    @pytest.mark.parametrize(("path", "expected"), [("o.csv", "id,name\n"), ("o.json", "[]\n"), ("o.jsonl", "")])
    def test_no_records(self, host, root, path, expected):
        empty = [ColumnBatch.of_rows(["id", "name"], [])]
        assert write(host, empty, path, if_empty="skip").report("w").records == 0
        assert files_in(root) == {}
        write(host, empty, path)
        assert files_in(root) == {path: expected}

    @pytest.mark.parametrize(
        ("path", "fields", "value", "cause"),
        [
            ("o.csv", {"encoding": "latin-1"}, "secret €", "a character that LATIN-1 does not have"),
            ("o.xml", {}, "secret\x01", "Record 1: A value holds a control character"),
            ("o.xlsx", {}, "secret" * 6000, "Record 1: A worksheet's cell holds at most 32,767"),
        ],
        ids=["csv", "xml", "xlsx"],
    )
    def test_what_a_format_cannot_hold_fails_and_leaves_no_file(self, host, root, path, fields, value, cause):
        failure = write(host, [{"a": value}], path, **fields).failure
        assert cause in failure.message
        assert "secret" not in failure.message
        assert files_in(root) == {}

    @pytest.mark.parametrize(("name", "file"), [("../x", "___x"), ("/etc/x", "_etc_x"), ("A/B\nLtd.", "A_B_Ltd.")])
    def test_an_inserted_value_stays_part_of_the_name(self, host, root, name, file):
        ran = write(host, [{"name": name}], "{{ given.first.name }}.json")
        assert list(files_in(root)) == [f"{file}.json"]
        assert not ran.report("w").message

    def test_an_inserted_value_is_no_way_up(self, host, tmp_path):
        assert "can't leave" in write(host, [{"name": ".."}], "{{ given.first.name }}/x.csv").failure.message
        assert files_in(tmp_path) == {}

    @pytest.mark.parametrize(
        "fields",
        [{"path": "../x.csv"}, {"path": "/x.csv"}, {"path": "x.pdf"}, {"encoding": "hex"}, {"delimiter": ";;"}],
    )
    def test_faults_that_show_before_a_run(self, host, fields):
        with pytest.raises(Invalid, match=next(iter(fields))):
            write(host, [], **fields)

    def test_raw_leaves_formulas(self, host, root):
        write(host, [{"=a": "=1+1"}], "safe.csv")
        write(host, [{"=a": "=1+1"}], "raw.csv", raw=True)
        assert files_in(root) == {"safe.csv": "'=a\n'=1+1\n", "raw.csv": "=a\n=1+1\n"}


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3+cmd|x", " =1", "\tx", "-A1"])
def test_formulas_are_defused(text):
    assert b"".join(write_rows([["a", 1], [text, 2]])).decode() == f"a,1\r\n'{text},2\r\n"


@pytest.mark.parametrize("text", ["-5", "+1.5e-3", "+49 (0)30 123-456", "-", "-12%", "a=b", "a@b.example"])
def test_numbers_and_phone_numbers_are_left_alone(text):
    assert b"".join(write_rows([[text, 1]])).decode() == f"{text},1\r\n"


TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters="\r\n\t"), max_size=8)


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"fixed"}))
@settings(max_examples=60)
@given(rows=st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=4))
def test_text_comes_back_as_it_was_written(name, rows):
    records = [{"id": f"r{number}", "Order date": one, "2 𝒳_x0020_": two} for number, (one, two) in enumerate(rows)]
    written = b"".join(
        FORMATS[name].write([Objects(records)], list(records[0]), FORMATS[name].write_options.of({"raw": True}))
    )
    batches = FORMATS[name].read(io.BytesIO(written), FORMATS[name].read_options())
    assert [record for batch in batches for record in batch.records()] == records


@pytest.mark.parametrize(
    "column",
    [
        ["plain", "", None, "null"],
        ['a "b"', "a,b", "a\nb", "a\rb", " a "],
        [1, None, -(10**30)],
        [datetime(2027, 1, 4, 9, tzinfo=UTC), None, datetime(27, 1, 4, 9, 0, 0, 500, tzinfo=UTC)],
        [datetime(2027, 1, 4, 9, tzinfo=UTC), datetime.fromisoformat("2027-01-04T09:00+01:00")],
        [datetime.fromisoformat("2027-01-04T09:00"), None],
        [True, 1, Decimal("1.50"), {"a": [1]}],
    ],
)
@pytest.mark.parametrize("width", [1, 2])
def test_csv_is_what_pythons_writer_gives(column, width):
    rows = [[value] * width for value in column]
    csv.writer(expected := io.StringIO()).writerows([list(map(as_text, row)) for row in rows])
    assert b"".join(write_rows(rows)).decode() == expected.getvalue()
