"""Files as people save them, and files that are broken."""

import io
import re
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import MAC_EPOCH

from console.flows.formats import text
from console.flows.formats.base import BLOCK, Unreadable
from console.flows.formats.registry import FORMATS
from console.flows.formats.xml import reader as xml
from tests.support.zones import process_zone  # noqa: F401

CLEAN = [{"sku": "0123", "price": "1,50"}, {"sku": "Müller", "price": "2,00"}]


def batches(name, content, **options):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(FORMATS[name].read(file, FORMATS[name].read_options.of(options)))


def read(name, content, **options):
    return [record for batch in batches(name, content, **options) for record in batch.records()]


def lines(name, content, **options):
    return [line for batch in batches(name, content, **options) for line in batch.origins.lines]


def refusal(name, content, **options):
    with pytest.raises(Unreadable) as raised:
        read(name, content, **options)
    error = raised.value.naming("f")
    assert "secret" not in error.message
    return error.message


@pytest.fixture(params=[4, BLOCK], ids=["tiny blocks", "whole"])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", request.param)
    monkeypatch.setattr(xml, "BLOCK", request.param)


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize(
    "text",
    [
        'sku,price\n0123,"1,50"\nMüller,"2,00"\n',
        '\ufeff"sku","price"\r\n"0123","1,50"\r\n"Müller","2,00"',
        "sku;price\r0123;1,50\rMüller;2,00\r",
        "sku\tprice\n0123\t1,50\nMüller\t2,00\n",
        " sku |price \n0123|1,50\nMüller|2,00\n",
        'sku, price\n0123, "1,50"\nMüller, "2,00"\n',
        "sep=;\nsku;price\n0123;1,50\nMüller;2,00\n",
        "\n\nsku;price\n;\n0123;1,50\n \nMüller;2,00\n;\n\n",
        "sku;price;\n0123;1,50;\nMüller;2,00;\n",
        ";sku;price\n;0123;1,50\n;Müller;2,00\n",
        "Prices, January\nsku;price\n0123;1,50\nMüller;2,00\n",
        "Prices;\nMade today;\n;\nsku;price\n0123;1,50\nMüller;2,00\n",
    ],
)
def test_csv_as_people_save_it(text):
    assert read("csv", text) == CLEAN


@pytest.mark.parametrize("encoding", ["Windows-1252", "UTF-16LE"])
def test_another_encoding_is_read_when_named_and_never_guessed(encoding):
    content = "sku;price\n0123;1,50\nMüller;2,00\n".encode(encoding)
    assert read("csv", content, encoding=encoding) == CLEAN
    assert "set the step's encoding" in refusal("csv", content)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("", {}, []),
        ("a,b\n1\n", {}, [{"a": "1", "b": ""}]),
        ('a,b\n5" nail, x \n', {}, [{"a": '5" nail', "b": " x "}]),
        ("a\nx;y\nz\n", {}, [{"a": "x;y"}, {"a": "z"}]),
        ("tags\nx;y\nz;w\n", {"header_row": 1}, [{"tags": "x;y"}, {"tags": "z;w"}]),
        ("name;price, EUR\nx;1,50\n", {}, [{"name": "x", "price, EUR": "1,50"}]),
        ("Made:,today\na;b\n1;2\n", {"header_row": 2}, [{"a": "1", "b": "2"}]),
        (",a,b\n0,x,y\n", {}, [{"column_1": "0", "a": "x", "b": "y"}]),
        ("a^b\n1^2\n", {"delimiter": "^"}, [{"a": "1", "b": "2"}]),
        ("a,b\nx,1\nTotal,1\n", {"total_row": "skip"}, [{"a": "x", "b": "1"}]),
        ("a,b\nTotal,1\n", {"total_row": "keep"}, [{"a": "Total", "b": "1"}]),
        ("a,b\nTotal,Paris\n", {}, [{"a": "Total", "b": "Paris"}]),
    ],
)
def test_csv_corners(text, options, expected):
    assert read("csv", text, **options) == expected


def test_a_header_alone_gives_the_fields():
    assert [list(batch.fields) for batch in batches("csv", "a,b\n")] == [["a", "b"]]


@pytest.mark.usefixtures("any_blocks")
def test_lines_are_counted_across_breaks_in_cells():
    assert lines("csv", 'a,b\r\n"x\r\ny",1\r\n\r\n' + "z,2\r\n" * 1500) == [2, *range(5, 1505)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('a,b\n1,2\n3,"secret\n4,5\n', "line 3: A quotation mark is opened in this row and never closed."),
        ('a,b\n"1\n",2\n3,"secret\n4,"5"\n', "line 4: A quotation mark in this row is never closed"),
        ("a,b\n1,2\n3,4,secret\n", "line 3: This row has 3 cells, but the header has only 2."),
        ("a,b\nx,y,secret\nx,y,z\n", "line 2: This row has 3 cells"),
        ("a,,c\n1,secret,3\n", "line 2: Column 2 holds a value, but has no name"),
        ("secret, January\n\nsku,price\nA1,2\n", "line 1: This may be a title above line 3, or the header."),
        ("secret\nSmith;John\nDoe;Jane\n", "line 1: This may be a title above line 2, or the header of one column."),
        ("a,b\nx,1\nTotal,1\n", "line 3: This row looks like a total."),
        (b"a\n" + b"x\n" * 200_000 + b"\xfc\n", "line 200002: This is not UTF-8 text."),
        ("a\n" + "x" * 1_000_001, "line 2: A cell holds over 1,000,000 characters"),
        ("a," * 17_000, "line 1: There are more than 16,384 columns."),
    ],
    ids=lambda value: repr(value[:25]),
)
def test_broken_csv(content, cause):
    assert cause in refusal("csv", content)


@pytest.mark.parametrize(
    ("format", "module", "start"), [("csv", "text", "a\n"), ("json", "json", '["'), ("xml", "xml.reader", "<a><b>")]
)
def test_an_endless_record_is_refused(format, module, start, monkeypatch):
    monkeypatch.setattr(f"console.flows.formats.{module}.MAX_RECORD_SIZE", 10**6)
    assert "over 1 MB" in refusal(format, start + "x" * 2 * 10**6)


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize(
    ("text", "options", "starts"),
    [
        ("\ufeff[A,\r\n B]", {}, [1, 2]),
        ("A\n\nB\n", {}, [1, 3]),
        ('{"n": [2], "data": {"items": [\nA, B]}, "more": false}', {"records": "data.items"}, [2, 2]),
    ],
)
def test_json_keeps_every_digit(text, options, starts):
    text = text.replace("A", '{"n": 12345678901234567890.10, "t": "\\ud83d\\ude00"}').replace("B", "1234567890" * 4)
    expected = [{"n": Decimal("12345678901234567890.10"), "t": "😀"}, {"value": int("1234567890" * 4)}]
    assert read("json", text, **options) == expected
    assert lines("json", text, **options) == starts


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1},\n{"a": secret}]', "line 2: This is not valid JSON"),
        ('[{"a": 1},\n{"a": 2}', "line 2: The file ends too soon"),
        ('[{"a": 1},', "line 1: The file ends too soon"),
        ('{"a": 1}\n{"a": "secret\n{"a": 3}\n', "line 2: This is not valid JSON"),
        ('[{"a": 1}\n{"a": 2}]', "line 2: This is not valid JSON: expecting ',' or ']'."),
        ('\n{"secret": 1, "secret": 2}', "line 2: Two fields of one record have the same name."),
        ('{"a": NaN}', "NaN is not a number"),
        ('{"a": "\\ud800"}', "half of a character"),
        ('{"a": ' + "1" * 5000 + "}", "A number in this record is too long."),
        ("[" * 150 + "]" * 150, "nested more than 100 deep"),
        ("[" * 100_000, "nested more than 100 deep"),
    ],
    ids=lambda value: value[:25],
)
def test_broken_json(text, cause):
    assert cause in refusal("json", text)


def test_a_misspelt_list_is_not_an_empty_one():
    assert "There is no field “item”" in refusal("json", '{"items": [{}]}', records="item")
    assert "No element is called “item”" in refusal("xml", "<a><row><b/></row></a>", records="item")
    assert read("xml", "<a><made>today</made><items/></a>", records="item") == []


@pytest.mark.usefixtures("any_blocks")
def test_xml():
    text = """<?xml version="1.0" encoding="ISO-8859-1"?>
        <o:orders xmlns:o="urn:o" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><o:made>today</o:made>
        <o:order id="01"><name>Müller &amp; <![CDATA[<Co>]]></name><note xsi:nil="true"/>
            <line>a</line><line>b</line><sum unit="EUR">1.50</sum></o:order>
        <o:order id="02"/></o:orders>""".encode("latin-1")
    first = {"id": "01", "name": "Müller & <Co>", "note": None, "line": ["a", "b"]}
    assert read("xml", text, records="order") == [first | {"sum": {"unit": "EUR", "value": "1.50"}}, {"id": "02"}]
    assert lines("xml", text, records="order") == [3, 5]
    assert "line 3: The top element holds several kinds of element." in refusal("xml", text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<a>\n<b>secret</a>", "line 2: This is not valid XML: mismatched tag."),
        ("<a><b/>", "This is not valid XML"),
        ('<!DOCTYPE a [<!ENTITY x "y"><!ENTITY z "&x;&x;">]><a><b>&z;</b></a>', "uses entities"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "other.txt">]><a><b>&x;</b></a>', "uses entities"),
        ('<!DOCTYPE a SYSTEM "other.dtd"><a><b>&x;</b></a>', "uses entities"),
        ('<?xml version="1.0" encoding="nope"?><a/>', "an encoding that can't be read"),
        ("<a>" * 101, "nested more than 100 deep"),
    ],
    ids=lambda value: value[:25],
)
def test_broken_xml(text, cause):
    assert cause in refusal("xml", text)


def workbook(formats=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell, shown in (formats or {}).items():
            sheet[cell].number_format = shown
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def altered(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith("sheet1.xml") else old.read(name))
    return saved.getvalue()


@pytest.mark.usefixtures("process_zone")
def test_xlsx_cells_are_what_the_sheet_shows():
    shown = {
        "text": ("0123", "0123"),
        "padded": (123, "0123"),
        "sum": (0.1 + 0.7, Decimal("0.8")),
        "day": (date(2027, 3, 28), date(2027, 3, 28)),
        "midnight": (datetime(2027, 3, 28), datetime(2027, 3, 28)),
        "at": (datetime(2027, 3, 28, 2, 30), datetime(2027, 3, 28, 2, 30)),
        "hour": (time(8, 15), "08:15:00"),
        "empty": (None, None),
        "zero": (0, 0),
    }
    content = workbook({"B5": "0000"}, data=[["Title"], [], list(shown), [], [cell for cell, _ in shown.values()]])
    assert read("xlsx", content) == [{name: value for name, (_, value) in shown.items()}]
    assert lines("xlsx", content) == [5]


def test_other_kinds_of_cell():
    book = openpyxl.Workbook()
    book.epoch = MAC_EPOCH
    rich = CellRichText("Acme ", TextBlock(InlineFont(b=True), "Ltd"))
    book.active.append(list("abcdef"))
    book.active.append([date(2027, 3, 28), timedelta(hours=30), rich, "_x005F_x000D_ x005F_", False, 1e20])
    book.save(saved := io.BytesIO())
    [record] = read("xlsx", saved.getvalue())
    assert list(record.values()) == [date(2027, 3, 28), "30:00:00", "Acme Ltd", "_x000D_ x005F_", False, 10**20]


@pytest.mark.parametrize(
    "change",
    [
        lambda part: re.sub(rb' r="\w+"', b"", part),
        lambda part: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", part).replace(b"xmlns=", b"xmlns:x="),
        lambda part: part.replace(b"><", b">\n  <"),
        lambda part: re.sub(rb'(<c r="A2".*?</c>)(<c r="B2".*?</c>)', rb"\2\1", part),
        lambda part: part.replace(b'<row r="3"', b'<row r="2"'),
    ],
    ids=["no positions", "prefixes", "indented", "cells out of order", "a row's number twice"],
)
def test_xlsx_as_other_programs_write_it(change):
    content = workbook(s=[["a", "b"], *([n, f"x{n}"] for n in range(1200))])
    assert read("xlsx", altered(content, change)) == [{"a": n, "b": f"x{n}"} for n in range(1200)]


def test_rows_with_one_number_are_both_kept_beside_a_blank_row():
    content = altered(workbook(s=[["a", "b"], [1, 2], [3, 4], [" "]]), lambda part: part.replace(b'r="3"', b'r="2"'))
    assert read("xlsx", content) == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]


def test_which_sheet_is_read():
    one, two = [["a", "b"], [1, 2]], [["a", "b"], [3, 4]]
    assert read("xlsx", workbook(cover=[["Made by"], ["us"]], blank=[], one=one)) == [{"a": 1, "b": 2}]
    assert read("xlsx", workbook(cover=[["=TODAY()"]], one=one)) == [{"a": 1, "b": 2}]
    assert read("xlsx", workbook(one=one, two=two), sheet="TWO") == [{"a": 3, "b": 4}]
    assert "Several sheets hold records" in refusal("xlsx", workbook(one=one, two=two))
    assert "no sheet called “three”" in refusal("xlsx", workbook(one=one), sheet="three")


def test_rows_beyond_the_declared_size_are_not_lost():
    content = altered(workbook(s=[["a", "b"], [1, 2]]), lambda part: re.sub(rb'ref="A1:B2"', b'ref="A1"', part))
    assert read("xlsx", content) == [{"a": 1, "b": 2}]


def test_what_follows_the_rows_is_not_held_as_one_long_row(monkeypatch):
    monkeypatch.setattr("console.flows.formats.workbook.package.MAX_RECORD_SIZE", 50_000)
    monkeypatch.setattr("console.flows.formats.workbook.package._PIECE", 1000)
    rules = b'<conditionalFormatting sqref="A1"><cfRule priority="1"/></conditionalFormatting>' * 2000
    content = workbook(s=[["a", "b"], [1, 2], [3, 4]])
    content = altered(content, lambda part: part.replace(b"</sheetData>", b"</sheetData>" + rules))
    assert read("xlsx", content) == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]


def test_a_formula_gives_its_result_and_must_have_one():
    content = workbook(s=[["a"], ["=1+1"]])
    assert "line 2: The formula in column A has no result" in refusal("xlsx", content)
    assert read("xlsx", altered(content, lambda part: re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", part))) == [{"a": 2}]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda part: part + b" " * 20_000_000, "unpacks to more than can be read safely"),
        (lambda part: b'<!DOCTYPE a [<!ENTITY x "y">]>' + part, "XML entities"),
        (lambda part: part[:-200], "damaged"),
        (lambda part: part.replace(b'<row r="2"', b'<row r="2000000000"'), "more than 1,048,576 rows"),
    ],
)
def test_broken_workbooks(change, cause):
    assert cause in refusal("xlsx", altered(workbook(s=[["a"], [1]]), change))


def test_text_that_is_only_named_xlsx():
    assert "not a workbook" in refusal("xlsx", "a,b\n1,2\n")
