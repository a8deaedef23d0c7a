from datetime import date, datetime
from decimal import Decimal

import pytest

from console.flows.records.files import File
from schedules.gallery.from_file import keys, profile, readings
from schedules.gallery.from_file.profile import FileLayout
from tests.support.workbooks import saved_as


def typing(values, name="Column"):
    return readings.propose({name: values})[name]


def read(content, name="a.csv", **layout):
    return profile.read(File(name, [content.encode() if isinstance(content, str) else content]), FileLayout(**layout))


@pytest.mark.parametrize(
    ("values", "proposed"),
    [
        (["Alder", "Birch"], "text"),
        (["12", "-3", " 7"], "whole"),
        ([12, 3], "whole"),
        ([12, Decimal("3.5")], "number ."),
        ([Decimal("1.234")], "number ."),
        (["1,234.50", "12"], "number ."),
        (["1.234,50", "12"], "number ,"),
        (["1,234", "1,5"], "number ,"),
        (["1,234,567", "1,234"], "number ."),
        (["$1,234.50", "$7"], "number . $"),
        (["12,50 €"], "number , €"),
        (["00123", "456"], "text"),
        (["0.5", "0"], "number ."),
        (["+4930123", "+4930124"], "text"),
        (["4111111111111111"], "text"),
        (["1E5", "2E7"], "text"),
        (["12%", "7%"], "text"),
        (["10.1.1", "10.1.2"], "text"),
        (["13/04/2027", "03/04/2027"], "date DD/MM/YYYY"),
        (["4/13/2027", "3/4/2027"], "date MM/DD/YYYY"),
        (["4/13/2027 2:05 PM"], "date MM/DD/YYYY hh:mm A"),
        (["31.01.2027 18:00"], "date DD.MM.YYYY HH:mm"),
        (["31.01.27"], "date DD.MM.YY 1950"),
        (["03-Apr-27"], "date DD-MON-YY 1950"),
        (["3 April 2027"], "date"),
        (["2027-03-04"], "date"),
        (["2027-03-04T10:00:00Z"], "datetime"),
        ([date(2027, 3, 4)], "date"),
        ([date(2027, 3, 4), "13/04/2027"], "date DD/MM/YYYY"),
        ([date(2027, 3, 4), datetime(2027, 3, 4, 10)], "datetime"),
        (["Yes", "no"], "boolean"),
        ([True], "boolean"),
        (["NO", "NO"], "text"),
        ([], "text"),
    ],
)
def test_the_type_that_is_proposed(values, proposed):
    assert typing(values).proposed == proposed


@pytest.mark.parametrize(
    ("values", "examples"),
    [
        (["01/01/2027", "03/04/2027"], ["03/04/2027 is 3 April 2027", "03/04/2027 is 4 March 2027"]),
        (["01/01/2027"], ["01/01/2027 is 1 January 2027"] * 2),
        (["12", "1,234"], ["1,234 is the number 1234", "1,234 is 1 and 234 thousandths"]),
        (["1.000"], ["1.000 is 1 and 0 thousandths", "1.000 is the number 1000"]),
        (["31.01.65"], ["31.01.65 is 31 January 1965", "31.01.65 is 31 January 2065"]),
        (["20270131"], ["20270131 is the number 20270131", "20270131 is 31 January 2027"]),
    ],
)
def test_two_readings_are_asked_about(values, examples):
    found = typing(values)
    assert (found.proposed, [fit.example for fit in found.rivals]) == ("", examples)


@pytest.mark.parametrize(
    ("name", "proposed"), [("ZIP", "text"), ("OrderNo", "text"), ("No of items", "whole"), ("Unit price", "number")]
)
def test_the_name_says_what_later_digits_may_be(name, proposed):
    assert typing(["12345", "23456"], name).proposed == proposed


def test_a_few_misfits_are_named_and_many_make_it_text():
    numbers = [f"{n}.5" for n in range(40)]
    found = typing([*numbers, "n/a", "n/a"])
    assert (found.proposed, found.fits[1].misfits, found.fits[1].misfit) == ("number .", 2, "n/a")
    assert typing([*numbers, *["n/a"] * 10]).proposed == "text"


def test_whole_numbers_go_by_the_files_decimal_mark():
    assert readings.propose({"Qty": ["2"], "Price": ["1,5"]})["Qty"].proposed == "whole ,"


@pytest.mark.parametrize(("other", "proposed"), [("1,5", "number ,"), ("1.5", "number ."), ("2", "number")])
def test_no_decimal_mark_is_fixed_that_the_file_does_not_show(other, proposed):
    assert readings.propose({"Salary": ["950"], "Size": [other]})["Salary"].proposed == proposed


def test_the_header_is_found_chosen_or_absent():
    found = read("Orders\n\nid;qty\n1;2\n")
    assert (found.header_line, list(found.lines), found.options) == (3, [1, 3, 4], {})
    headless = "1,2027-01-01\n2,2027-01-02\n"
    assert ("looks like a record" in read(headless).fault, len(read(headless).lines)) == (True, 2)
    found = read(headless, header_row=0)
    assert (found.rows, found.options) == (2, {"header_row": 0, "columns": ["Column A", "Column B"]})


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_sheet_is_named_only_where_several_hold_records(kind):
    table = [["id", "qty"], [1, 2]]
    one = read(saved_as(kind, About=[["Read me"]], March=table), f"a.{kind}")
    assert (one.sheets, one.sheet, one.options["sheet"]) == (["About", "March"], "March", "")
    assert read(saved_as(kind, North=table, South=table), f"a.{kind}").options["sheet"] == "North"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Name,Staff ID\nAda,1\nBo,2", ["Staff ID"]),
        ("Name,Amount\nAda,1\nBo,2", []),
        ("Order no,Line,Qty\n1,1,5\n1,2,5\n2,1,5", ["Order no", "Line"]),
        ("Staff ID,Day,Hours\n1,2027-01-01,8\n1,2027-01-02,8", ["Staff ID", "Day"]),
        ("Code,Qty\nA,1\n,2\nB,3\nC,4", []),
        ("Name,ZIP,Phone\nAda,10115,1234\nBo,20095,2345", []),
    ],
)
def test_the_key_that_is_suggested(text, key):
    assert keys.suggest(read(text).columns) == key


def test_excels_numbers_for_dates_are_asked_about_where_the_name_is_a_dates():
    found = typing(["46418", "46419"], "Due date")
    assert [fit.example for fit in found.rivals] == ["46418 is 31 January 2027", "46418 is the number 46418"]
    assert typing(["46418.75"], "Belegdatum").rivals[0].reading.kind == "datetime"
    assert typing(["46418"], "Miles").proposed == "whole"
