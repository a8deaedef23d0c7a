from datetime import date, datetime
from decimal import Decimal
from random import Random

import pytest

from console.common.errors import Invalid
from console.flows.tables.layout import Layout, TableColumn
from console.tables import cells, files, positions


@pytest.mark.parametrize(
    ("type", "given", "stored"),
    [
        ("text", ["007", 7, Decimal("1.50"), " a ", "  ", None], ["007", "7", "1.50", " a ", "", ""]),
        ("number", ["7.50", 3, 0.1, " -2 ", "1e3", "(5)", "0.5"], ["7.50", "3", "0.1", "-2", "1000", "-5", "0.5"]),
        ("number", ["1,5", "1.234", "1.234,50"], ["1.5", "1234", "1234.50"]),
        ("number", ["1,234", "1,234.50"], ["1234", "1234.50"]),
        ("date", ["2027-01-31", "31.01.2027", "31 Jan 2027", datetime(2027, 1, 31)], ["2027-01-31"] * 4),
        ("date", ["3/4/2027", "31/01/2027"], ["2027-04-03", "2027-01-31"]),
        ("date", ["03/04/2027", "1/31/2027"], ["2027-03-04", "2027-01-31"]),
        ("datetime", ["2027-01-31T09:30Z", date(2027, 1, 31)], ["2027-01-31 09:30:00+00:00", "2027-01-31 00:00:00"]),
        ("boolean", [True, "no", "Y", 0], ["Yes", "No", "Yes", "No"]),
    ],
)
def test_cells_are_read_as_people_write_them_and_then_stay_as_they_are(type, given, stored):
    assert list(cells.read(type, given)) == stored == list(cells.read(type, stored))


@pytest.mark.parametrize(
    ("type", "given", "cause"),
    [
        ("number", "007", "would lose its zeros"),
        ("number", "1,234", "could be 1234 or 1.234"),
        ("number", "12 €", "is not a number"),
        ("number", True, "is not a number"),
        ("number", Decimal("1e900"), "at most 200 digits"),
        ("date", "03/04/2027", "could be more than one"),
        ("date", "2027-01-31 09:00", "has a time of day"),
        ("boolean", "perhaps", "is not Yes or No"),
        ("text", ["a"], "can't hold a list"),
        ("text", "x" * 2001, "at most 2,000 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_cell_that_does_not_fit_says_why(type, given, cause):
    [fault] = cells.read(type, [given])
    assert isinstance(fault, cells.BadCell)
    assert cause in str(fault)


def test_a_file_is_read_by_its_decimal_marks():
    layout = Layout((TableColumn("1", "Code"), TableColumn("2", "Rate", "number")), ("1",))
    rows = files.pasted("Code;Rate\na;1.200\nb;12,50").rows_for(layout)
    assert [row["2"] for row in rows.values()] == ["1200", "12.50"]
    in_doubt = files.pasted("Code;Rate\na;1.200\nb;950")
    assert in_doubt.proposal()["columns"][1]["type"] == "text"
    with pytest.raises(Invalid, match=r"Line 2: “1\.200” could be"):
        in_doubt.rows_for(layout)


def test_a_decimal_comma_in_one_cell_does_not_turn_a_point_in_another_into_thousands():
    point, comma = cells.read("number", ["1.234", "1,5"])
    assert point == "1.234"
    assert "has a decimal comma" in str(comma)


def test_whatever_might_be_a_code_is_proposed_as_text():
    columns = [["007", "12"], ["1.5", 2, ""], ["2027-01-31"], ["2027-13-31"], [True], ["12345678901234567890"]]
    proposed = [cells.type_of(values, is_key=False) for values in columns]
    assert proposed == ["text", "number", "date", "text", "boolean", "text"]
    assert cells.type_of([1, 2], is_key=True) == "text"


def test_rows_keep_their_order_and_only_those_that_must_move_do():
    random, places = Random(1), positions.placed([None] * 30)
    for _ in range(200):
        old = list(places)
        old.insert(random.randrange(30), old.pop(random.randrange(30)))
        old[random.randrange(30)] = None
        places = positions.placed(old)
        assert places == sorted(set(places))
        assert sum(before != after for before, after in zip(old, places, strict=True)) <= 2
    assert positions.placed([1, None, None, 2, 100]) == [1, 28, 52, 76, 100]


@pytest.mark.parametrize(
    ("values", "type", "first"),
    [
        (["31/01/2027", "01/02/2027"], "date", "2027-01-31"),
        (["1.2.2027", "31 Jan 2027"], "date", "2027-02-01"),
        (["1.234,50", "80,00"], "number", "1234.50"),
        (["(15.25)", "1,234.50"], "number", "-15.25"),
        (["01/02/2027", "03/04/2027"], "text", "01/02/2027"),
        (["1,234", "2,500"], "text", "1,234"),
        (["01.10", "02.20"], "text", "01.10"),
    ],
)
def test_a_type_is_proposed_for_any_spelling_that_has_one_reading(values, type, first):
    assert cells.type_of(values, is_key=False) == type
    assert next(cells.read(type, values)) == first
