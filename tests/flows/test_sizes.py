"""All that comes from a CSV file is text, and numerals and times among it still compare by size."""

import random
from decimal import Decimal

import pytest

from console.flows.errors import StepError
from console.flows.steps import sort
from tests.flows.test_expressions import value
from tests.support.flows import run


def step(values, **fields):
    return run([{"id": "s", "from": "given", **fields}], given=[{"n": each} for each in values])


def in_order(values, by="n"):
    return [record["n"] for record in step(values, type="sort", by=by).records("s")]


def extremes(values):
    return step(values, type="summarize", totals={"min": "min(n)", "max": "max(n)"})


@pytest.mark.parametrize(
    ("less", "more"),
    [
        ("900", "1000"),
        ("-10", "-9"),
        ("007", "10"),
        ("9.5", "10.25"),
        (" 9 ", "+10"),
        (".5", "1."),
        ("9.5E-05", "0.001"),
        ("9007199254740992", "09007199254740993"),
        ("2027-01-31", "2027-02-01"),
        ("2027-01-31T09:00:00", "2027-01-31 10:00:00"),
        ("2027-01-31T10:00:00+02:00", "2027-01-31T09:00:00Z"),
        ("2027-01-31T09:00:00Z", "2027-01-31T09:00:00.5Z"),
        ("9:30", "10:00"),
        ("A10", "A9"),
        ("1.2.10", "1.2.9"),
        ("10 High Street", "9 High Street"),
        ("Mark 10", "Mark 9"),
    ],
)
def test_everywhere_that_sizes_are_compared(less, more):
    assert value("[row.a < row.b, row.a <= row.b, row.a > row.b, row.a >= row.b]", a=less, b=more) == [1, 1, 0, 0]
    assert value("[row.l | min, row.l | max, row.l | sort]", l=[more, less]) == [less, more, [less, more]]
    assert in_order([more, "", less]) == [less, more, ""]
    assert extremes([more, "", less]).records("s") == [{"min": less, "max": more}]


def test_equality_between_texts_stays_exact():
    assert value("['007' == '7', '1.0' != '1', '7' in ['007'], '1,50' == '1,50', '1.0' <= '1']") == [0, 1, 0, 1, 1]


def test_a_date_may_be_compared_with_a_year_or_a_month():
    assert value("[row.d >= '2027', row.d < '2027-02', '2028' <= row.d]", d="2027-01-31") == [True, True, False]


def test_an_empty_text_is_neither_less_nor_greater():
    given = [{"a": "900", "b": "1000"}, {"a": "", "b": "1"}, {"a": "1200", "b": "1000"}, {"a": "5", "b": ""}]
    steps = [{"id": "s", "type": "filter", "from": "given", "where": "row.a > row.b"}]
    assert run(steps, given=given).records("s") == [given[2]]
    assert run(steps, given=[*given, {"a": "5", "b": " "}]).records("s") == [given[2]]


AMOUNTS = ["1,50", "1,234", "1.234,50", "1,234.50", "1 234", "1'234.50", "$900", "9,50 €", "EUR 12", "(12.50)", "12-"]
DATES = ["01/02/2027", "31.01.2027", "1-2-27", "15-JAN-27", "Jan 5, 2027", "2027-1-5", "1/2/2027 9:00", "9:30 PM"]


SHOWING_THEIR_MARK = ["1,50", "1.234,50", "1,234.50"]
DOUBTFUL_AMOUNTS = [each for each in AMOUNTS if each not in SHOWING_THEIR_MARK]


@pytest.mark.parametrize("text", SHOWING_THEIR_MARK)
def test_an_amount_that_shows_its_decimal_mark_has_its_size(text):
    assert in_order(["9000", text, "1"]) == ["1", text, "9000"]


@pytest.mark.parametrize(
    ("text", "other", "conversion"),
    [
        *[(each, "900", "number(") for each in [*DOUBTFUL_AMOUNTS, "5%", "1e3", "1000 BRL", "1000円", "1000.00 CR"]],
        *[
            (each, "2027-01-31", "date(")
            for each in [*DATES, "2027年1月5日", "March 2027", "Sun, 31 Jan 2027 10:00:00 GMT"]
        ],
    ],
)
def test_a_doubtful_spelling_is_refused_with_its_conversion(text, other, conversion):
    failures = [step([other, text], type="sort", by="n").failure, extremes([other, text]).failure]
    for expression in ("row.l[0] < row.l[1]", "row.l | max", "row.l | sort"):
        with pytest.raises(StepError) as caught:
            value(expression, l=[text, other])
        failures.append(caught.value)
    for failure in failures:
        assert conversion in failure.message
        assert f"“{text}”" in failure.detail
        assert f"“{text}”" not in failure.message


@pytest.mark.parametrize("text", ["1000 kg", "1,5kg", "7.5 h", "10 Days"])
def test_numbers_with_a_unit_are_not_compared_letter_by_letter(text):
    for expression in ("row.l[0] < row.l[1]", "row.l | max"):
        with pytest.raises(StepError, match="A number with a unit"):
            value(expression, l=[text, "900 kg"])
    assert in_order(["900 kg", text]) == [text, "900 kg"]
    assert value("row.l | max", l=["12G", "3M"]) == "3M"


def test_a_numeral_and_other_text_have_no_greatest():
    for expression in ("row.l | min", "row.l | max", "row.l[0] > row.l[1]"):
        with pytest.raises(StepError, match="numeral"):
            value(expression, l=["n/a", "900"])
    assert "different kinds" in extremes([*["900"] * 1000, "n/a"]).failure.message


def test_sort_puts_numerals_first_and_an_odd_value_among_text_is_text():
    assert in_order(["b", "10", "", "A", "9", "-1"]) == ["-1", "9", "10", "A", "b", ""]
    assert in_order(["b", "10", "", "A", "9"], "n desc") == ["b", "A", "10", "9", ""]
    assert in_order(["Pears", "50%", "Apples"]) == ["50%", "Apples", "Pears"]


def test_the_order_holds_from_one_batch_to_the_next(monkeypatch):
    monkeypatch.setattr(sort, "RECORDS_AT_ONCE", 200)
    numerals = [str(Decimal(number) / 4) for number in random.Random(1).sample(range(99_999), 1500)]
    right = sorted(numerals, key=Decimal)
    assert in_order([*numerals[:700], "b", "A", *numerals[700:]]) == [*right, "A", "b"]
    assert extremes(numerals).records("s") == [{"min": right[0], "max": right[-1]}]


@pytest.mark.parametrize("expression", ["'(12.50)' + '3.00'", "'1 200' + '.5'", "1 if '0.00' else 2"])
def test_an_amount_does_not_pass_for_mere_text(expression):
    with pytest.raises(StepError, match=r"\| (number|boolean)"):
        value(expression)


def test_one_object_is_not_counted_by_its_fields():
    assert value("row.line | list | length", line={"sku": "A", "qty": "2"}) == 1
    with pytest.raises(StepError, match="not one object"):
        value("row.line | length", line={"sku": "A", "qty": "2"})
