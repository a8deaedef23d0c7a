"""What a spreadsheet can't check: exact results, and the places where it would be silently wrong."""

import random
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from console.flows.errors import RecordError, StepError
from console.flows.expressions.formulas.compiler import FormulaCompiler
from console.flows.expressions.formulas.library import FUNCTIONS
from console.flows.expressions.formulas.tokens import Mistake, spelt
from console.flows.expressions.notes import Notes
from console.flows.expressions.syntax import BadExpression, Formula
from console.flows.records.values import KINDS, as_text
from console.flows.templates import Template
from tests.formulas.evaluating import column, value
from tests.formulas.libreoffice import cases

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("formula", "a", "right"),
    [
        ("=ROUND([a], 2)", "7.7", "7.70"),
        ("=ROUND([a], 2)", "-0.001", "0.00"),
        ("=[a] * 1000 + 1", "12345678901234567890.123", "12345678901234567890124.000"),
        ("=[a] / 0.5", "100", "200"),
        ("=[a] / 3", "100000000000000", "33333333333333.333333"),
        ("=[a] / 3 * 3 - 1", "1", "0"),
        ("=[a]", "007", "007"),
        ('=[a] = "7"', "007", "false"),
        ("=[a] = 7", "007", "true"),
        ('=[a] = "5"', 5, "true"),
        ("=[a] = TRUE", "Yes", "true"),
        ("=AND([a], TRUE)", "", "false"),
        ('=OR([a] = "", [a] > TODAY())', "", "true"),
        ("=[a] + 1", " (1,234.50) ", "-1233.50"),
        ("=[a] + 1", "31.01.2027", "2027-02-01"),
        ("=YEAR([a])", "20270131", "2027"),
        ('=[a] & ""', date(2027, 1, 31), "2027-01-31"),
        ('=([a] - "2027-01-29 08:20") * 24', "2027-01-29 16:50", "8.5"),
        ('=TEXT([a] - "08:20", "hh:mm")', "4:50 PM", "08:30"),
        ('=TEXT([a] + 1, "dd hh:mm")', datetime(2027, 3, 27, 9, tzinfo=BERLIN), "28 09:00"),
        ('=TEXT([a], "dd/mm/yyyy")', "", ""),
        ('=TEXT([a], "0,00")', "1234.5", "1234,50"),
        ('=TEXT([a], "#.##0,00 €")', "-1234.5", "-1.234,50 €"),
        ('=TEXT([a], "# ##0,00")', "1234567.5", "1 234 567,50"),
        ('=TEXT([a], "#.##0")', "1234.5", "1.235"),
        ('=DATEVALUE([a], "DD/MM/YY", 1950)', "01/02/65", "1965-02-01"),
        ('=IFERROR(DATEVALUE([a], "DD/MM/YYYY"), "none")', "31/02/2027", "none"),
        ("=ISNUMBER([a])", "1,234", "true"),
        ("=[a].[b c] * params.rate", {"b c": "2"}, "3.0"),
        ("=WORKDAY(Run.Business_Date, [a])", "1", "2027-02-01"),
        ("=" + "+".join(["[a]"] * 900), "1", "900"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_results_are_exact(formula, a, right):
    assert as_text(value(formula, a=a)) == right


@pytest.mark.parametrize(
    ("formula", "a", "cause"),
    [
        ("=IFERROR([a] * 2, 0)", "1,234", "could be 1234 or 1.234"),
        ("=IFERROR(VALUE([a]), 0)", "1,50", "decimal comma"),
        ("=IFERROR(SUM([a]), 0)", "€1.234", "NUMBERVALUE"),
        ('=IFERROR(NUMBERVALUE([a], "."), 0)', "1.234,50", "not a number with “.”"),
        ("=[a] = 1234", "1,234", "could be 1234 or 1.234"),
        ("=IFERROR(MONTH([a]), 0)", "01/02/2027", "DATEVALUE"),
        ("=ISERROR([a] > TODAY())", "01/02/2027", "DATEVALUE"),
        ("=[a] > 1/1/2027", "2027-01-31", "DATE(2027, 1, 31)"),
        ("=YEAR([a])", "270131", "DATE(2027, 1, 31)"),
        ("=DATE([a], 1, 1)", "27", "four digits"),
        ("=IF([a] < TODAY(), 0, 100)", "", "A date is blank"),
        ("=TODAY() - [a]", None, "A date is blank"),
        ("=[a] - TODAY()", "", "A date is blank"),
        ("=[a] > 5", "n/a", "no comparing text with a number"),
        ("=SUM([a], 1)", "n/a", "A number is needed"),
        ('=DATEVALUE([a], "DD/MM/YY")', "01/02/65", "1950"),
        ("=REPT(REPT([a], 9999), 9999)", "x", "too large"),
    ],
)
def test_what_would_be_silently_wrong_is_refused_with_its_cause(formula, a, cause):
    with pytest.raises(StepError) as caught:
        value(formula, a=a)
    assert cause in (caught.value.detail or caught.value.message)
    assert not a or a == "x" or a not in caught.value.message.replace("2027, 1, 31", "")


@pytest.mark.parametrize(
    ("formula", "marked", "cause"),
    [
        ("ROUND([a] * 2, 2", "(", "never closed"),
        ("[a] * ", "*", "missing after"),
        ("[a] 2", "2", "Something is missing"),
        ("ROUDN([a])", "ROUDN", "Did you mean ROUND?"),
        ("VLOOKUP([a], 1, 2)", "VLOOKUP", "Look up"),
        ("1 + MID([a], 1)", "MID", "MID(text, start, count)"),
        ("2 * Unit price", "Unit price", "[Unit price]"),
        ("A2 * 2", "A2", "no addresses"),
        ('[a] & "x', '"', "never closed"),
        ("[a] = 'x'", "'", "double quotation marks"),
        ("[a] == 1", "==", "Write ="),
        ("[a] > 1 AND [a] < 5", "AND", "in front"),
        ("1 < [a] < 5", "1 < [a] < 5", "two values at a time"),
        ("MAX([a], 1,000)", "1,000", "thousands"),
        ("[a] * 1,19", "1,19", "decimal point"),
        ("IF([a]; 1, 2)", ",", "not with both"),
        ('TEXT([a], "TT.MM.JJJJ")', '"TT.MM.JJJJ"', "not understood"),
        ('TEXT([a], "0,000")', '"0,000"', "two things"),
        ("(" * 60 + "1" + ")" * 60, "(", "nested"),
    ],
)
def test_a_mistake_is_pointed_at(formula, marked, cause):
    with pytest.raises(Mistake) as caught:
        FormulaCompiler(Notes()).value(Formula(formula))
    assert (formula[slice(*caught.value.span)], cause in str(caught.value)) == (marked, True), caught.value


@pytest.mark.parametrize("name", ["Customer's name", "Net [EUR]", "@id", 'a "b" }} c', "数量", "a;b,c"])
def test_any_field_can_be_named(name):
    assert value(f"=ROUND({spelt(['row', name])}, 1)", **{name: "1.25"}) == Decimal("1.3")


VALUES = [
    *[None, "", " ", "x", "Yes", "0", "3", "-2.50", "007", "1,234", "1e3", "50%", "8:30", "9" * 150, "-", "."],
    *["2027-01-31", "2027-01-31 10:00", "01/02/2027", "2027-02-31", "0.00", "dd/mm", "Y", "UTC", "*?~", "[h]"],
    *[0, 1, -1, 12, 46418, 10**30, Decimal("0.5"), Decimal("-1E-40"), Decimal("1E+190"), True, False],
    *[date.min, date.max, datetime.max, datetime(2027, 3, 28, 1, tzinfo=BERLIN), [], ["1", None, "x"], {"a": 1}],
]
SIGNS = ["+", "-", "*", "/", "^", "&", "=", "<>", "<", ">="]


def _formula(chance, depth):
    if not depth or chance.random() < 0.2:
        return chance.choice(["[a]", "[b]", "[c]"] * 3 + ["2", "0.5", '""', '"3"', "TRUE", "-[a]", "[b]%"])
    if chance.random() < 0.35:
        return f"({_formula(chance, depth - 1)} {chance.choice(SIGNS)} {_formula(chance, depth - 1)})"
    function = chance.choice(list(FUNCTIONS.values()))
    count = chance.choice([count for count in range(5) if function.takes(count)])
    return f"{function.name}({', '.join(_formula(chance, depth - 1) for _ in range(count))})"


def _outcome(formula, records):
    try:
        results = column(formula, records)
    except (StepError, BadExpression):
        return None
    assert set(map(type, results)) <= set(KINDS)
    return list(results)


def check_a_batch(chance):
    formula = f"={_formula(chance, chance.randint(1, 3))}"
    pools = {name: chance.sample(VALUES, chance.choice([1, 2, 4])) for name in "abc"}
    records = [{name: chance.choice(pool) for name, pool in pools.items()} for _ in range(4)]
    alone = [_outcome(formula, [record]) for record in records]
    assert _outcome(formula, records) == (None if None in alone else [each for [each] in alone]), (formula, records)


@pytest.mark.slow
def test_a_batch_gives_what_its_records_give_one_by_one_and_nothing_crashes():
    chance = random.Random(1)
    for _ in range(1200):
        check_a_batch(chance)


def check_a_slip(chance, formulas):
    formula = list(chance.choice(formulas))
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(1, len(formula) + 1)
        formula[at : at + chance.randint(0, 2)] = chance.choice([*'()[]",;.%^-@{}\\0#é²٣ ', "", "E9", "[a]"])
    record = dict.fromkeys(["Qty", "Unit price", "Date", "Last", "First", "Blank", "In", "Out"], chance.choice(VALUES))
    with suppress(BadExpression):
        if any(path[0] != "row" for path in Template(f"{{{{{''.join(formula)} }}}}").uses):
            return  # a name that the checks would refuse
    _outcome("".join(formula), [record])


def test_no_slip_in_typing_crashes():
    chance, formulas = random.Random(2), [formula for formula, _ in cases()]
    for _ in range(2000):
        check_a_slip(chance, formulas)


def test_only_the_record_with_the_error_is_to_blame():
    records = [{"a": "4"}, {"a": "0"}, {"a": "x"}]
    assert column("=IFERROR(8 / [a], -1)", records) == [2, -1, -1]
    with pytest.raises(RecordError, match="divided by zero"):
        column("=8 / [a]", records)
