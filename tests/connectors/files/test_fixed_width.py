from decimal import Decimal

import pytest

from console.common.errors import Invalid
from tests.connectors.files.conftest import drop, files_in, only_in_a_folder
from tests.support.flows import run

pytestmark = only_in_a_folder

COLUMNS = [
    {"name": "cheque", "width": 6, "align": "right", "fill": "0"},
    {"name": "amount", "width": 8, "fill": 0, "decimals": 2},
    {"width": 1},
    {"name": "payee", "width": 8},
]
FIXED = {"format": "fixed", "columns": COLUMNS}
CHEQUES = [
    {"cheque": 17, "amount": Decimal("1250.5"), "payee": "Acme"},
    {"cheque": "18", "amount": "-3", "payee": "Müller"},
]
LINES = "00001700125050 Acme    \r\n000018-0000300 Müller \r\n"
READ_BACK = [
    {"cheque": "17", "amount": Decimal("1250.50"), "payee": "Acme"},
    {"cheque": "18", "amount": Decimal("-3.00"), "payee": "Müller"},
]
WRITE = {"id": "w", "type": "write_file", "from": "given", "connection": "inbox", "path": "pay.dat"}
READ = {"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*.dat"}


def read(host, root, text, *later, **fields):
    drop(root, {"pay.dat": text})
    return run([READ | FIXED | fields, *later], host)


def test_a_positive_pay_file_has_its_count_and_total(host, root):
    steps = [
        {"id": "sums", "type": "summarize", "from": "given", "totals": {"total": "sum(amount)"}},
        WRITE
        | FIXED
        | {
            "first_line": 'H{{ run.event_time | format("YYYYMMDD") }}',
            "last_line": "T{{ given.count | digits(4) }}{{ sums.first.total | digits(10, decimals=2) }}",
        },
    ]
    assert not run(steps, host, given=[CHEQUES[0], CHEQUES[1] | {"amount": -3}]).failure
    assert (root / "pay.dat").read_bytes().decode() == f"H20270131\r\n{LINES}T00020000124750\r\n"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"payee": "Acme Holdings"}, "Column “payee”: The value takes 13 characters, and there is room for 8."),
        ({"payee": "Müllerin"}, "Column “payee”: The value takes 9 bytes, and there is room for 8."),
        ({"amount": 1_000_000}, "Column “amount”: The value takes 9 characters"),
        ({"amount": Decimal("1.005")}, "more than 2 decimal places"),
        ({"amount": "1,234"}, "could be read in two ways"),
        ({"amount": True}, "takes a number"),
        ({"payee": "A\nB"}, "line break"),
    ],
)
def test_a_value_that_does_not_fit_is_a_bad_record(host, root, value, cause):
    given = [CHEQUES[0], CHEQUES[0] | value, CHEQUES[1]]
    message = run([WRITE | FIXED], host, given=given).failure.message
    assert message.startswith("Record 2: ")
    assert cause in message
    assert files_in(root) == {}
    ran = run([WRITE | FIXED | {"on_error": "set_aside"}], host, given=given)
    assert (ran.report("w").records, ran.report("w").set_aside) == (2, 1)
    assert (root / "pay.dat").read_bytes().decode() == LINES


def test_no_record_is_set_aside_from_under_a_trailer(host, root):
    step = WRITE | FIXED | {"on_error": "set_aside", "last_line": "T{{ given.count }}"}
    failure = run([step], host, given=[*CHEQUES, CHEQUES[0] | {"payee": "x" * 9}]).failure
    assert "count or total would then be wrong" in failure.message
    assert files_in(root) == {}


def test_a_total_that_does_not_fit_fails(host, root):
    failure = run([WRITE | FIXED | {"last_line": "{{ 100 | digits(4, 2) }}"}], host, given=CHEQUES).failure
    assert failure.message == "Last line: The number does not fit in 4 digits."


def test_empty_values_keep_their_room_in_a_line(host, root):
    line = "{{ given.first.no | fit(2) }}{{ given.first.no | digits(3) }}{{ given.first.payee | fit(5) }}|"
    run([WRITE | FIXED | {"first_line": line}], host, given=[CHEQUES[0] | {"no": None}])
    assert files_in(root)["pay.dat"].startswith("     Acme |\n")


def test_an_unknown_amount_is_not_zero(host, root):
    run([WRITE | FIXED], host, given=[CHEQUES[0] | {"amount": None}])
    assert files_in(root) == {"pay.dat": "000017         Acme    \n"}
    assert run([READ | FIXED], host).records("r")[0]["amount"] is None


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        LINES.replace("\r", ""),
        LINES.replace("\r\n", "\r"),
        f"\ufeff\n{LINES}\n   \n",
        LINES.encode("utf-16"),
        "00001700125050 Acme\n0000180000300- Müller\n",
        LINES.replace("\r\n", "     \r\n"),
        LINES.replace("Müller ", "Müller  "),  # its widths count characters
    ],
)
def test_it_is_read_as_it_is_really_saved(host, root, text):
    assert read(host, root, text).records("r") == READ_BACK


NAME_FIRST = [{"name": "name", "width": 8}, {"name": "code", "width": 3}, {"name": "memo", "width": 6}]
RENT = {"name": "Müller", "code": "EUR", "memo": "rent"}


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "Müller "),
        ({"encoding": "utf-8-sig"}, "Müller "),
        ({"widths_in": "characters"}, "Müller  "),
        ({"encoding": "Windows-1252"}, "Müller  "),
        ({"encoding": "UTF-16"}, "Müller  "),
    ],
)
def test_an_accent_shifts_nothing_in_a_record_or_a_header(host, root, options, name):
    layout = FIXED | {"columns": NAME_FIRST} | options
    run([WRITE | layout | {"first_line": "{{ given.first.name | fit(8) }}H"}], host, given=[RENT | {"memo": "rental"}])
    assert (root / "pay.dat").read_text(options.get("encoding", "utf-8")) == f"{name}H\n{name}EURrental\n"
    assert run([READ | layout | {"skip_first": 1}], host).records("r") == [RENT | {"memo": "rental"}]


def test_a_header_is_not_made_longer_by_an_accent(host, root):
    step = WRITE | FIXED | {"first_line": "{{ given.first.payee | fit(6) }}H"}
    assert "First line: A value does not fit" in run([step], host, given=CHEQUES[1:]).failure.message


def test_a_character_that_the_encoding_lacks_makes_a_bad_record(host, root):
    ran = run([WRITE | FIXED | {"encoding": "ASCII", "on_error": "set_aside"}], host, given=CHEQUES)
    assert (ran.report("w").set_aside, files_in(root)) == (1, {"pay.dat": "00001700125050 Acme    \n"})


@pytest.mark.parametrize(("widths_in", "line"), [("bytes", "Müller EURrent"), ("characters", "Müller  EURrent")])
def test_a_short_line_with_an_accent_is_not_guessed_at(host, root, widths_in, line):
    assert "(widths_in)" in read(host, root, f"{line}\n", columns=NAME_FIRST).failure.message
    assert read(host, root, f"{line}\n", columns=NAME_FIRST, widths_in=widths_in).records("r") == [RENT]


def test_a_header_or_trailer_is_not_taken_for_a_record(host, root):
    like_one = "99999900124750 Total   \r\n"
    assert "Only empty lines" in read(host, root, f"\r\n{like_one}{LINES}", skip_first=1).failure.message
    assert read(host, root, f"{LINES}{like_one}\x1a\r\n", skip_last=1).records("r") == READ_BACK


def test_widths_in_bytes_do_not_shift_later_columns(host, root):
    columns = [{"name": "name", "width": 8}, {"name": "pay", "width": 4, "decimals": 0}]
    assert read(host, root, "Müller 1234\n", columns=columns).records("r") == [{"name": "Müller", "pay": 1234}]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("000019001", "has 9 characters, and the columns have 23"),
        ("00001900125050 Acme Holdings", "has 28 characters"),
        ("000019  12.50  Acme    ", "Column “amount”: The text is not a number"),
        ("000019\t00125050\tAcme", "holds a tab"),
    ],
)
def test_a_line_that_does_not_fit_is_a_bad_record(host, root, line, cause):
    message = read(host, root, f"{LINES}{line}\n").failure.message
    assert message.startswith("“pay.dat”, line 3: ")
    assert cause in message
    assert read(host, root, f"{line}\n{LINES}", on_error="set_aside").records("r") == READ_BACK


@pytest.mark.parametrize("layout", [FIXED, {"format": "csv", "columns": ["cheque", "amount"]}])
def test_a_flow_can_check_the_control_total(host, root, layout):
    body = LINES if layout is FIXED else "17,5\n18,7\n"
    say = {"id": "m", "type": "message", "text": "{{ r.first_line }} {{ r.last_line | right(6) | from_digits(2) }}"}
    ran = read(host, root, f'H"1\n{body}T124750\r\n\r\n,,\n', say, **layout, skip_first=1, skip_last=1)
    assert [each["cheque"] for each in ran.records("r")] == ["17", "18"]
    assert ran.report("m").detail == 'H"1 1247.50'


def test_skipped_lines_are_found_across_blocks(host, root, monkeypatch):
    monkeypatch.setattr("console.flows.formats.text.BLOCK", 7)
    say = {"id": "m", "type": "message", "text": "{{ r.first_line }}|{{ r.last_line }}"}
    ran = read(host, root, f"Head one\nHead two\n{LINES}Tail one\nTail two\n\n\n", say, skip_first=2, skip_last=2)
    assert ran.records("r") == READ_BACK
    assert ran.report("m").detail == "Head one\nHead two|Tail one\nTail two"


def test_a_file_without_its_trailer_is_refused(host, root):
    for text in ("H\n", "\n"):
        assert "has fewer" in read(host, root, text, skip_first=len(text) - 1, skip_last=1).failure.message
    assert read(host, root, "H\nT\n", skip_first=1, skip_last=1).records("r") == []


def test_one_file_s_trailer_does_not_stand_for_several(host, root):
    drop(root, {"other.dat": f"{LINES}T1\n"})
    assert len(read(host, root, f"{LINES}T2\n", skip_last=1).records("r")) == 4
    say = {"id": "m", "type": "message", "text": "{{ r.last_line }}"}
    assert "it read 2 files" in read(host, root, f"{LINES}T2\n", say, skip_last=1).failure.message


def test_values_in_a_csv_trailer_stay_in_their_cells(host, root):
    lines = {"first_line": 'H,{{ given.first.a }},"{{ given.first.a }}"\n', "last_line": "T,{{ given.count }},{{ -1 }}"}
    run([WRITE | lines | {"path": "pay.csv", "header": False}], host, given=[{"a": 'x, "y"'}])
    assert files_in(root) == {"pay.csv": 'H,"x, ""y""","x, ""y"""\n"x, ""y"""\nT,1,-1\n'}
    failure = run([WRITE | lines | {"path": "new.csv"}], host, given=[{"a": "x\ny"}]).failure
    assert "First line: A value holds a line break" in failure.message


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (WRITE | {"format": "fixed"}, "Add the columns"),
        (WRITE | FIXED | {"columns": ["a"]}, "Column 1 needs a width"),
        (WRITE | FIXED | {"columns": [{"name": "a", "width": 4, "align": "left", "fill": "0"}]}, "Align it right"),
        (WRITE | {"path": "pay.txt", "columns": COLUMNS}, "is for another format"),
        (WRITE | {"path": "pay.json", "last_line": "T"}, "is for another format"),
        (READ | {"pattern": "*.txt", "columns": COLUMNS}, "Widths are for a fixed-width file"),
        (READ | FIXED | {"columns": [COLUMNS[0], COLUMNS[0]]}, "Two columns are called"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(host, step, cause):
    with pytest.raises(Invalid, match=cause):
        run([step], host, given=[])
