"""Every kind of workbook gives the records that its sheet shows."""

import io
import random
import zipfile
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from console.flows.formats.registry import FORMATS
from console.flows.formats.workbook.xlsx_plain import PlainRows
from console.flows.records.batches import ColumnBatch
from tests.connectors.files import test_reading
from tests.support.workbooks import NA, saved_as

read, lines, refusal = (partial(getattr(test_reading, name), "xlsx") for name in ("read", "lines", "refusal"))
DAY = date(2025, 12, 9)


@pytest.fixture(params=["xlsx", "xls", "xlsb", "ods"])
def book(request):
    return partial(saved_as, request.param)


def test_cells_are_what_the_sheet_shows(book):
    shown = {
        "text": ("0123", "0123"),
        "code": ((123, "0000"), "0123"),
        "whole": (12, 12),
        "sum": (0.1 + 0.7, Decimal("0.8")),
        "empty": (None, None),
        "day": ((46000, 14), DAY),
        "chinese": ((46000, 31), DAY),
        "japanese": ((46000, 57), DAY),
    }
    content = book(s=[[], [], [None, *shown], [None, *(cell for cell, _ in shown.values())]])
    [record] = read(content)
    assert [(value, type(value)) for value in record.values()] == [(value, type(value)) for _, value in shown.values()]
    assert lines(content) == [4]


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ('yyyy"年"m"月"d"日"', DAY),
        ('[$-411]ggge"年"', DAY),
        ("[$-ja-JP]aaaa", DAY),
        ("[$-D07041E]ว/ด/ปปปป", DAY),
        (81, DAY),
        ('h"時"mm"分"', datetime(2025, 12, 9)),
        ("yyyy-mm-dd hh:mm:ss.000", datetime(2025, 12, 9)),
        ("000\\-0000", "004-6000"),
        ("000000;@", "046000"),
        ('0 "days"', 46000),
        ("#,##0.00 USD", 46000),
        ("0.00E+00", 46000),
        ("[Red]General", 46000),
        ("G/標準", 46000),
    ],
)
def test_number_formats(code, value):
    assert read(saved_as("xlsx", s=[["a"], [(46000, code)]])) == [{"a": value}]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "xlsb"])
def test_lengths_of_time_keep_their_fractions_of_a_second(kind):
    spans = {83.45: "0:01:23.450000", 135_000.000_001: "37:30:00", 3599.9999: "1:00:00", -5400: "-1:30:00"}
    content = saved_as(kind, s=[["lap"], *([(seconds / 86_400, "[h]:mm:ss.00")] for seconds in spans)])
    assert [record["lap"] for record in read(content, header_row=1)] == list(spans.values())


def test_coded_characters_are_read_as_a_spreadsheet_does():
    content = saved_as("xlsx", s=[["First_x0020_Name"], ["Zo_x00eb__x005F_x0020_"]])
    assert read(content) == [{"First Name": "Zoë_x0020_"}]


def with_shared_texts(content, items, encoding="utf-8"):
    """Excel keeps texts in a part of their own, which openpyxl does not write."""
    link = b'<Relationship Id="texts" Type="any/sharedStrings" Target="texts.xml"/></Relationships>'
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, part.replace(b"</Relationships>", link) if name.startswith("xl/") else part)
        new.writestr("xl/texts.xml", f'<sst xmlns="main"><si>{"</si><si>".join(items)}</si></sst>'.encode(encoding))
    return saved.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("item", "text"),
    [
        ('<t xml:space="preserve"> Zoë &amp;amp; Co_x000D_</t>', " Zoë &amp; Co\r"),
        ("<t>&lt;&#235;</t>", "<ë"),
        ("<r><t>Acme </t></r><r><rPr><b/></rPr><t>Ltd</t></r><rPh><t>akumi</t></rPh>", "Acme Ltd"),
    ],
)
def test_shared_texts(item, text, encoding):
    sheet = saved_as("xlsx", s=[["name"], [2], [1]])
    sheet = test_reading.altered(sheet, lambda part: part.replace(b't="n"', b't="s"'))
    assert read(with_shared_texts(sheet, ["<t></t>", "<t>Ann</t>", item], encoding)) == [
        {"name": text},
        {"name": "Ann"},
    ]


def test_rows_that_are_read_by_a_pattern_are_those_that_a_parser_gives(monkeypatch):
    cells = [
        *(f"><v>{number}</v></c>" for number in ("7", "-7", "12.50", "0.30000000000000004", "1E-3", "-0.0", "1" * 18)),
        *(f' s="{style}"><v>{days}</v></c>' for style in (1, 2, 3, 4) for days in ("46000", "46000.75", "59", "0.5")),
        *(f' t="inlineStr"><is><t>{text}</t></is></c>' for text in ("a &amp;lt; b", "&#233;&gt;", "_x0041_", "a\r\nb")),
        *(' t="b"><v>1</v></c>', ' t="s"><v>0</v></c>', ' t="d"><v>2027-01-31T00:00:00</v></c>', ' s="1"/>', None),
        *("><f>1&lt;2</f><v>2</v></c>", '><f t="shared" si="0"/><v>3</v></c>', ' t="str"><f>""</f><v></v></c>'),
    ]
    odd = [' t="e"><v>#N/A</v></c>', ' s="1"><v>1E9</v></c>', ' t="inlineStr"><is><t></t></is></c>', "><v/></c>"]
    pick, rows = random.Random(1), []
    for line in range(2, 400):
        chosen = {letter: pick.choice(odd if line % 97 == 0 else cells) for letter in "ABCD"[: 2 + line // 100]}
        inner = "".join(f'<c r="{letter}{line}"{cell}' for letter, cell in chosen.items() if cell)
        rows.append(f'<row r="{line}">{inner}</row>' if line % 50 else f'<row r="{line}" ht="9"/>')
    styled = [(name, code) for name, code in zip("abcd", [14, "d/m/yy h:mm", "0000", "[h]:mm"], strict=True)]
    content = test_reading.altered(
        saved_as("xlsx", s=[styled]), lambda part: part.replace(b"</row>", b"</row>" + "".join(rows).encode())
    )
    content = with_shared_texts(content, ["<t>Ann</t>"])
    options = {"header_row": 1, "notes": "keep", "total_row": "keep", "error_cells": "empty"}
    of, given = PlainRows.of, []
    monkeypatch.setattr("console.flows.formats.workbook.package._PIECE", 2000)
    monkeypatch.setattr(PlainRows, "of", lambda *both: given.append(of(*both)) or given[-1])
    quick = read(content, **options), lines(content, **options)
    assert 0 < given.count(None) < len(given) / 3
    monkeypatch.setattr(PlainRows, "of", lambda *_: None)
    assert repr((read(content, **options), lines(content, **options))) == repr(quick)


def test_an_error_cell_makes_a_bad_record(book):
    content = book(s=[[NA], [], ["id", "team"], [1, "Sales"], [2, NA], [3, None]])
    assert "line 5: The cell B5 holds an error" in refusal(content)
    bad = []
    assert [each["id"] for each in read(content, reject=lambda record, _: bad.append(record))] == [1, 3]
    assert bad == [{"id": 2, "team": NA}]
    assert [each["team"] for each in read(content, error_cells="empty")] == ["Sales", None, None]
    assert "A column's name is an error" in refusal(book(s=[["id", NA], [1, 2]]))


def test_a_label_that_is_merged_down_belongs_to_each_row(book):
    rows = [["Sales"], ["region", "order no", "amount"], ["North", 7, 10], [None, None, 20], [], ["South", 8, 5]]
    assert [list(each.values()) for each in read(book(["A1:C1", "A3:A5", "B3:B4"], s=rows))] == [
        ["North", 7, 10],
        ["North", 7, 20],
        ["South", 8, 5],
    ]


def test_a_merged_cell_reaches_across_batches():
    rows = [["region", "n"], ["North", 0], *([None, n] for n in range(1, 1100))]
    assert read(saved_as("xlsx", ["A2:A1101"], s=rows)) == [{"region": "North", "n": n} for n in range(1100)]


@pytest.mark.parametrize(
    ("merged", "rows", "cause", "repeated"),
    [
        ("C2:C3", [["a", "x", 100], ["b", "y"]], "line 3: The merged cell C2 holds a number", 100),
        ("B3:C3", [["a", "x", 1], ["b", "shut"]], "line 3: The merged cell B3 lies across several columns", "shut"),
    ],
)
def test_a_merged_cell_that_may_mean_two_things(book, merged, rows, cause, repeated):
    content = book([merged], s=[["name", "item", "amount"], *rows])
    assert cause in refusal(content)
    assert read(content, merged_cells="repeat")[1]["amount"] == repeated
    assert read(content, merged_cells="first")[1]["amount"] is None


def test_a_heading_that_is_merged_across_is_a_note(book):
    content = book(["A3:B3"], s=[["name", "amount"], ["Ann", 1], ["South"], ["Bob", 2]])
    assert "line 3: This row looks like a note" in refusal(content)
    assert [each["name"] for each in read(content, notes="skip", merged_cells="repeat")] == ["Ann", "Bob"]


def test_merged_headers(book):
    rows = [["region", "Q1", None, "Q2"], [None, "units", "value", "units", "value"], ["North", 1, 2, 3, 4]]
    record = {"region": "North", "Q1 units": 1, "Q1 value": 2, "Q2 units": 3, "Q2 value": 4}
    assert read(book(["A1:A2", "B1:C1", "D1:E1"], s=rows)) == read(book(["B1:C1", "D1:E1"], s=rows)) == [record]
    assert list(read(book(["A1:A2"], s=rows), header_row=2)[0]) == ["region", "units", "value", "units_2", "value_2"]
    assert list(read(book(["B1:C1"], s=[row[:3] for row in rows]))[0]) == ["region", "units", "value"]
    wide = book(["A1:B1", "A2:B2"], s=[["name", None, "n"], ["Ann", None, 1]])
    assert read(wide) == [{"name": "Ann", "n": 1}]


def test_which_sheet_is_read(book):
    accounts, about = [["account"], ["A-1"], ["A-2"], ["A-3"]], [["Report", "Closed accounts"], ["Made by", "Finance"]]
    notes = [["Closed accounts in January"], ["Ask Finance about any of these."]]
    assert "Several sheets hold records" in refusal(book(Accounts=accounts, About=about))
    assert "Several sheets hold records" in refusal(book(Accounts=accounts[:1], About=about))
    assert len(read(book(Accounts=accounts, About=about), sheet="accounts")) == 3
    assert len(read(book(First=notes, Accounts=accounts, Blank=[], _Lists=about))) == 3
    assert "Several sheets hold records" in refusal(book(First=notes, _Accounts=accounts))
    assert "Only a hidden sheet" in refusal(book(Blank=[], _Accounts=accounts))


def test_a_workbook_that_is_cut_short(book):
    content = book(s=[["n", "text"], *([n, f"x{n}"] for n in range(300))])
    for length in (10, len(content) // 2, len(content) * 3 // 4):
        assert "damaged" in refusal(content[:length])


def test_a_time_is_written_as_its_own_clock_shows_it():
    sydney, plain = datetime(2027, 3, 1, 8, tzinfo=ZoneInfo("Australia/Sydney")), datetime(2027, 3, 28, 2, 30)
    file = io.BytesIO()
    file.writelines(
        FORMATS["xlsx"].write([ColumnBatch({"at": [sydney, plain]})], ["at"], FORMATS["xlsx"].write_options())
    )
    assert read(file.getvalue()) == [{"at": datetime(2027, 3, 1, 8)}, {"at": plain}]
