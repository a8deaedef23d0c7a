from datetime import UTC, date, datetime
from decimal import Decimal as D  # noqa: N817
from fractions import Fraction
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.flows.errors import StepError
from console.flows.expressions.business_days import CALENDAR, BusinessCalendar, weekdays
from console.flows.expressions.library import FILTERS, FUNCTIONS, TESTS
from console.flows.expressions.syntax import BadExpression
from console.flows.records.batches import Objects
from console.flows.records.values import KINDS, as_json, as_text
from console.flows.templates import Predicate, Template, Value


class Around:
    def __init__(self, **row):
        self.names = {"params": {}, CALENDAR: BusinessCalendar(weekdays)}
        self.row = Objects([row])


def value(expression, **row):
    return Template(f"{{{{ {expression} }}}}").value(Around(**row))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1 + 0.2", D("0.3")),
        ("12345678901234567890.123456789012345 * 1000", D("12345678901234567890123.456789012345000")),
        ("9007199254740993 + 2", 9007199254740995),
        ("1e3", D(1000)),
        ("'1e3'", "1e3"),
        ("10 / 4", D("2.5")),
        ("100 / 0.1", D(1000)),
        ("1 / 3", D("0." + "3" * 34)),
        ("[-7 // 2, -7.0 // 2, -7 % 2, -7.0 % 2]", [-4, -4, 1, D("1.0")]),
        ("[2 ** 10, 2 ** -1, 0 ** 0]", [1024, D("0.5"), 1]),
        ("[2.5 | round, 2.5 | round(0, 'even'), (-0.001) | round(2), 3 | round(2)]", [3, 2, D("0.00"), D("3.00")]),
        ("'a' + 'b' ~ 1.50 ~ none ~ true", "ab1.50true"),
        ("[none + 1, '' | number, ' ' | date, none | upper, '' | round, none.x]", [None] * 6),
        ("[none > 1, none <= 1, none == '', 0 == none, 0 != '', 0 is empty]", [False, False, True, False, True, False]),
        ("[0 | default(5), ' ' | default(5), 0 | default(5, true), '' or 'NO' or 'x']", [0, 5, 5, "NO"]),
        (
            "[1 < 2 < 3, 1 < 3 < 2, 1 == true, 'b' in 'abc', 1.0 in [1], 'a' not in {'a': 1}]",
            [True, False] + [True] * 3 + [False],
        ),
        ("'yes' if 1 > 2", None),
        ("1 if true else 1 / 0", 1),
        ("['abcd'[1:3], [1, 2][-1], [1][5], {'a': {'b': 1}}.a.b, {'a': 1}.b | default(2)]", ["bc", 2, None, 1, 2]),
        ("{'items': 3}.items", 3),
        ("'2027-01-10 08:00:00' | date", datetime(2027, 1, 10, 8)),
        ("'2027-01-10 00:00:00.000000' | date", datetime(2027, 1, 10)),
        ("'9999-12-31 23:59' | date(zone='America/Lima') | text", "9999-12-31T23:59:00-05:00"),
        ("'31 Jan 2027' | date", date(2027, 1, 31)),
        ("20270131 | date", date(2027, 1, 31)),
        ("'01/02/2027' | date('dd/mm/yyyy')", date(2027, 2, 1)),
        ("'01/02/2027' | date(format='%m/%d/%Y')", date(2027, 1, 2)),
        ("'2027-07-01 12:00' | date(zone='europe/berlin') | text", "2027-07-01T10:00:00Z"),
        ("'2027-01-31' | date + months(1)", date(2027, 2, 28)),
        ("'2027-01-31' | date + hours(1.5)", datetime(2027, 1, 31, 1, 30)),
        ("('2027-03-27 12:00' | date(zone='Europe/Berlin') + days(1)) | format", "2027-03-28T12:00:00+02:00"),
        ("('2027-03-27 12:00' | date(zone='Europe/Berlin') + hours(24)) | format", "2027-03-28T13:00:00+02:00"),
        ("'2027-01-31T23:30Z' | date | start_of('month', zone='Europe/Berlin') | text", "2027-01-31T23:00:00Z"),
        ("'2027-01-31' | date | start_of('week')", date(2027, 1, 25)),
        ("'2027-06-30' | date | start_of('quarter')", date(2027, 4, 1)),
        ("'2027-01-31' | date - '2027-01-01' | date > days(29)", True),
        ("'2027-10-31T00:45Z' | date(zone='Europe/Berlin') < '2027-10-31T01:15Z' | date(zone='Europe/Berlin')", True),
        (
            "['1,234' is number, '1,234' is number(','), '' is number, '01/02/2027' is date]",
            [False, True, False, False],
        ),
    ],
)
def test_values(expression, expected):
    assert repr(value(expression)) == repr(expected)


@pytest.mark.parametrize(
    ("text", "mark", "expected"),
    [
        ("0123", None, 123),
        (" 1.50 ", None, D("1.50")),
        ("1,234.50", None, D("1234.50")),
        ("1,234,567", None, 1234567),
        ("12,34,567.8", None, D("1234567.8")),
        ("1\xa0234,5", ",", D("1234.5")),
        ("1'234.5", None, D("1234.5")),
        ("1,234", ",", D("1.234")),
        ("1,234", ".", 1234),
        ("1.234", ",", 1234),
        ("(12.50)", None, D("-12.50")),
        ("12-", None, -12),
        ("−.5", None, D("-0.5")),
        ("1.5E+3", None, D(1500)),
    ],
)
def test_numbers_as_people_write_them(text, mark, expected):
    assert repr(value("row.text | number(row.mark)", text=text, mark=mark)) == repr(expected)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("'5' * 3", "Convert text with | number"),
        ("'1' + '2'", "or join it with ~"),
        ("'5' == 5", "Convert the text with | number"),
        ("'5' in [5]", "Convert the text with | number"),
        ("'2027-01-01' | date > '2026'", "Convert the text with | date"),
        ("true + 1", "can't be used on true or false"),
        ("'1,234' | number", "two ways"),
        ("'12,5' | int", "decimal comma"),
        ("'12.5' | int", "not a whole number"),
        ("'1.5' | number(',')", "not a number"),
        *((f"'{text}' | number", "not a number") for text in ["NaN", "1_000", "1-2", ".", "-", "1.2.3", "١٢", "1e999"]),
        ("'01/02/2027' | date", "more than one"),
        ("'01-02-03' | date", "not a date"),
        ("'2027-02-30' | date", "not a date"),
        ("1 / 0", "divided by zero"),
        ("1.5 % 0", "divided by zero"),
        ("hours('1e999999' | fromjson)", "200 digits"),
        ("9 ** 999", "200 digits"),
        ("(10 ** 150) * (10 ** 150)", "200 digits"),
        ("10.0 ** 150 + 0.1 ** 150", "200 digits"),
        ("'2027-01-01' | date + years(9000)", "years 1 to 9999"),
        ("'2027-01-01' | date + days(10 ** 12)", "years 1 to 9999"),
        ("minutes(5)", "not a value by itself"),
        ("[minutes(5)]", "not a value by itself"),
        ("'x' | pad_left(10 ** 12)", "too large"),
        ("'x' | pad_left(9999) | replace(' ', 'y' | pad_left(9999))", "too large"),
        ("'x' | pad_left(6000000) ~ 'x' | pad_left(6000000)", "too large"),
        ("'a'.__class__", "Text has no fields"),
        ("1 if 'false' else 2", "| boolean"),
        ("row.nmae", "There is no field called “nmae”. Did you mean “name”? The choices are: name, Unit price."),
    ],
)
def test_faults_in_values(expression, message):
    with pytest.raises(StepError) as raised:
        value(expression, **{"name": "x", "Unit price": 1})
    assert message in raised.value.message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ row.name", "never closed"),
        ("{{ 'a }}", "quotation mark"),
        ("{{ }}", "nothing between"),
        ("{{ 1 + }}", "ends too soon"),
        ("{{ row.a = 1 }}", "write =="),
        ("{{ row.Unit price }}", 'row["Unit price"]'),
        ("{{ “a” }}", "straight quotation marks"),
        ("{{ 1 | uper }}", "Did you mean “upper”"),
        ("{{ 1 | replace }}", "An example"),
        ("{{ upper(1) }}", "is a filter"),
        ("{{ row.name.upper() }}", "no methods"),
        ("{{ row.a | in_zone('Mars') }}", "no time zone called"),
        ("{{ row.a | start_of('fortnight') }}", "“week”"),
        ("{% for x in y %}", "not available"),
        ("{{ 1e999999999 }}", "200 digits"),
        ("{{ " + "1+" * 3000 + "1 }}", "4,000 characters"),
        ("{{ " + "1+" * 100 + "1 }}", "nested"),
        ("{{ " + "(" * 1500 + "1" + ")" * 1500 + " }}", "nested"),
        ("x" * 100_001, "100,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_faults_that_show_without_running(text, message):
    with pytest.raises(BadExpression) as raised:
        Template(text).value(Around())
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("{{ 5 }}\n", 5),
        ("{{ 5 }} ", "5 "),
        ("{{-5}}", -5),
        ('{"a":{"b":{{ {"c": {"d": "}}"}} }}}}', '{"a":{"b":{"c":{"d":"}}"}}}}'),
        ("{# 100{% #}\r\n{{ '{{' }}", "{# 100{% #}\r\n{{"),
    ],
)
def test_templates(text, expected):
    assert Template(text).value(Around()) == expected


def test_only_inserted_values_are_escaped():
    around = Around(name="a/b c")
    assert Template("x y/{{ row.name }}").text(around, lambda text: quote(text, safe="")) == "x y/a%2Fb%20c"
    assert Template("{{ row.name }}").text(around, str.upper) == "A/B C"


def test_a_structure_of_templates_keeps_its_types():
    body = Value({"n": 5, "on": False, "none": None, "tags": ["a", "{{ row.id }}"], "empty": {}})
    assert body.value(Around(id=7)) == {"n": 5, "on": False, "none": None, "tags": ["a", 7], "empty": {}}


def test_a_condition_is_one_expression():
    assert Predicate("row.a and not row.b").value(Around(a="x", b=" ")) is True
    with pytest.raises(BadExpression, match="one pair of braces"):
        Predicate("{{ row.a }} > 5").value(Around(a=1))


numbers = st.integers(-(10**40), 10**40) | st.decimals(-(10**30), 10**30, places=12)
scalars = (
    st.none()
    | st.booleans()
    | numbers
    | st.text("0123456789.,-e aZ%", max_size=6)
    | st.dates()
    | st.datetimes(timezones=st.none() | st.just(UTC))
)
anything = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.fixed_dictionaries({"a": inner}), max_leaves=4
)
expressions = st.recursive(
    st.sampled_from(["row.a", "row.b", "row.c", "0", "2", "1.5", "'a'", "','", "none", "days(1)", "months(1)"]),
    lambda inner: st.one_of(
        st.builds(
            "({} {} {})".format,
            inner,
            st.sampled_from(["+", "-", "*", "/", "//", "%", "**", "~", "==", "<", "in", "and", "or"]),
            inner,
        ),
        st.builds("({} | {}({}))".format, inner, st.sampled_from(sorted(FILTERS)), st.just("") | inner),
        st.builds("({} is {})".format, inner, st.sampled_from(sorted(TESTS))),
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
        st.builds("{}[{}]".format, inner, inner),
        st.builds("(-{})".format, inner),
    ),
    max_leaves=5,
)
rows = st.lists(st.fixed_dictionaries({"a": anything, "b": scalars, "c": numbers}), min_size=1, max_size=4)


@given(numbers, numbers)
def test_arithmetic_is_exact(a, b):
    results = value("[row.a + row.b, row.a - row.b, row.a * row.b]", a=a, b=b)
    a, b = Fraction(a), Fraction(b)
    assert list(map(Fraction, results)) == [a + b, a - b, a * b]


@given(numbers, st.sampled_from([(".", ""), (".", ","), (",", "."), (",", " ")]))
def test_a_formatted_number_reads_back(number, marks):
    text = "row.n | format_number(decimal=row.mark, thousands=row.gap) | number(row.mark)"
    assert value(text, n=number, mark=marks[0], gap=marks[1]) == number


@given(st.text("0123456789.,-", max_size=6), st.sampled_from([None, ".", ","]))
def test_the_quick_way_with_numbers_agrees_with_the_careful_one(text, mark):
    def read(text):
        try:
            return repr(value("row.text | number(row.mark)", text=text, mark=mark))
        except StepError as error:
            return error.message

    assert read(text) == read(f"{text} ")


@given(st.datetimes(datetime(1000, 1, 1), timezones=st.just(UTC)))
def test_a_time_reads_back_from_its_text(time):
    assert value("row.time | text | date", time=time) == time


@given(st.text())
def test_a_record_is_never_taken_for_a_template(text):
    assert Template("<{{ row.text }}>").value(Around(text="{{" + text)) == "<{{" + text + ">"


@given(st.text("{}()[]'\"|.,:%*-+~ 01erowa\\\n", max_size=20))
def test_any_text_compiles_or_is_refused_in_words(text):
    try:
        assert isinstance(Template("{{" + text + "}}").uses, list)
    except BadExpression as error:
        assert str(error).endswith(".")  # noqa: PT017


def outcome(template, records):
    try:
        return list(template.column(Around(), Objects(records)))
    except StepError:
        return None


@given(expressions, rows)
def test_a_batch_gives_what_its_records_give_one_by_one_and_never_crashes(expression, records):
    template = Template(f"{{{{ {expression} }}}}")
    try:
        together = outcome(template, records)
    except BadExpression:
        return
    alone = [outcome(template, [record]) for record in records]
    assert repr(together) == repr(None if None in alone else [each for [each] in alone])
    for result in together or []:
        assert type(result) in KINDS
        assert isinstance(as_text(result) + as_json(result), str)


WRITTEN = {
    "int": r"-?\d{0,3}(\.0)?",
    "number": r"-?[0-9]{0,3}(\.[0-9]{0,2})?",
    'number(",")': r"-?[0-9]{0,3}([.,][0-9]{0,3})?",
    "date": r"20[0-9]{2}-[01][0-9]-[0-3][0-9]([ T][0-2][0-4]:[0-6]0:[56][019]Z?)?",
    'date("DD/MM/YYYY")': r"[0-3][0-9]/[01][0-9]/[02]00[01]",
    'date("YYYYMMDD")': r"20\d\d-?[01][0-9]-?[0-3][0-9]",
    'date("%m.%d.%Y")': r"[0-3][0-9][/.][01][0-9]\.20[0-9]{2}",
    'date("DD.MM.YYYY HH:mm")': r"[0-3]1\.0[1-9]\.2027 [0-2][0-4]:[0-6][09]",
}


@pytest.mark.parametrize("conversion", WRITTEN)
@settings(max_examples=40)
@given(data=st.data())
def test_the_quick_way_with_a_column_agrees_with_the_careful_way(conversion, data):
    texts = data.draw(
        st.lists(st.from_regex(WRITTEN[conversion], fullmatch=True) | st.just(""), min_size=1, max_size=3)
    )

    def outcome(texts):
        try:
            return list(
                Template(f"{{{{ row.a | {conversion} }}}}").column(Around(), Objects([{"a": a} for a in texts]))
            )
        except StepError:
            return "refused"

    # A space in front, which is trimmed, is enough to turn the quick way off.
    assert repr(outcome(texts)) == repr(outcome([f" {text}" for text in texts]))
