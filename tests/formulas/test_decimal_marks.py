from decimal import Decimal

import pytest

from console.flows.records.portions import BATCH_SIZE
from console.flows.tables.layout import Layout, TableColumn
from console.flows.tables.reading import RevisionFacts
from tests.support.flows import FakeHost, run

DOUBLE = "{{= [Net] * 2 }}"
IN_DOUBT = "“1.200” could be 1.200 or 1200. Say which"


def ran(text, value, *between, decimal=None, **others):
    source = between[-1]["id"] if between else "read"
    steps = [
        {"id": "read", "type": "read_files", "content": "{{ params.text }}", "format": "csv", "decimal": decimal},
        *between,
        {"id": "shaped", "type": "map", "from": source, "fields": {"n": value, **others}},
    ]
    return run(steps, FakeHost(parameters={"text": text}), parameters=[{"name": "text", "type": "text"}])


def mapped(text, value, **others):
    return [record["n"] for record in ran(text, value, **others).records("shaped")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Id;Net\n1;1.200\n2;12,50\n3;1,200\n4;", ["2400", "25", "2.4", "0"]),
        ("Id\tNet\n1\t1.200\n2\t1.000.000", ["2400", "2000000"]),
        ('Id,Net\n1,"1,200"\n2,12.5\n3,1.200', ["2400", "25", "2.4"]),
        ("Id,Net\n1,1.250\n2,1.375", ["2.5", "2.75"]),
        ("Host,Net\n10.20.100.200,1.250", ["2.5"]),
        ("Id;Net\n1;1.250\n2;0.875", ["2.5", "1.75"]),
        ("Price;Net\n129.99;1.250", ["2.5"]),
        ("Id;Net\n1;1.200\n2;1 200,5", ["2400", "2401"]),
    ],
)
def test_a_field_is_read_as_its_other_values_must_be(text, expected):
    assert mapped(text, DOUBLE) == list(map(Decimal, expected))


@pytest.mark.parametrize(
    "value",
    [
        "{{= ROUND([Net], 0) }}",
        "{{= VALUE(TRIM([net])) }}",
        "{{= NUMBERVALUE([Net]) }}",
        "{{= IF([Id] = 1, [Net], 0) + 0 }}",
        "{{= IF([Net] > 1000, 1200, 0) }}",
        "{{= IF([Net] = 1200, 1200, 0) }}",
        "{{= SWITCH([Net], 1200, 1200, 0) }}",
        '{{= VALUE(TEXT([Net], "0")) }}',
        "{{= MAX(read[Net]) }}",
        "{{= read.first.Net * 1 }}",
        "{{ row.Net | number }}",
        "{{ row.Net | digits(8, decimals=2) | from_digits(2) }}",
        "{{ 1200 if row.Net > '950' and '12,50' is not number and read.records[1].Net is number }}",
        "{{ [row.Net, '950'] | max | number }}",
        "{{ read.records | map('Net') | max | number }}",
        "{{ read.records | sort(attribute='Net') | map('Net') | last | number }}",
        "{{ ('-' ~ row.Net) | number | abs }}",
        "{{ row.Net | trim | int if row.Id == '1' }}",
    ],
)
def test_wherever_it_is_read_as_a_number(value):
    assert mapped("Id;Net\n1;1.200\n2;12,50", value)[0] == 1200


def test_the_value_that_decides_may_be_in_a_later_batch():
    assert mapped("Id;Net\n" + "1;1.200\n" * (BATCH_SIZE + 1) + "2;0,5", DOUBLE)[0] == 2400


@pytest.mark.parametrize("other", ['{{ row.Net | number(decimal=",") }}', '{{= NUMBERVALUE([net], ",") }}'])
def test_a_mark_that_the_step_names_elsewhere_decides(other):
    assert mapped("Id,Net\n1,1.200", DOUBLE, other=other) == [2400]


@pytest.mark.parametrize("value", ["{{= IFERROR([Net] * 2, 0) }}", "{{ row.Net | number }}"])
@pytest.mark.parametrize(
    "text",
    [
        "Id;Net\n1;1.200\n2;950",
        "Price\tNet\n9,99\t1.200",
        "Price\tNet\n9,99 EUR\t1.200",
        "Id;Net\n1;1.200\n2;12,50\n3;12.50",
        "Item;Time;Net\n1.;10.30;1.200",
        'Id,Net\n1,1.200\n2,1.375\n3,"1,5"',
        "Price;Net\n129.99;1.200\n5;1,5",
    ],
)
def test_it_is_refused_where_there_is_only_cause_for_doubt(text, value):
    assert IN_DOUBT in ran(text, value).failure.detail


def test_a_filter_does_not_hide_the_value_that_decides():
    first = {"id": "first", "type": "filter", "from": "read", "where": "=[Id] = 1"}
    assert ran("Id\tNet\n1\t1.200\n2\t12,50", DOUBLE, first).records("shaped") == [{"n": 2400}]


def test_a_total_does_not_hide_the_cause_for_doubt():
    groups = {"id": "groups", "type": "summarize", "from": "read", "by": "Net"}
    assert IN_DOUBT in ran("Id;Net\n1;1.200\n2;950", DOUBLE, groups).failure.detail


@pytest.mark.parametrize(
    "value", ["{{ row.Net > '2.000' }}", '{{= [Net] > "2.000" }}', "{{ row['N' ~ 'et'] | number }}"]
)
def test_text_whose_field_is_not_known_is_in_doubt_among_decimal_commas(value):
    assert "could be" in ran("Id;Net\n1;1.200\n2;12,50", value).failure.detail


def test_nothing_is_paid_on_the_evidence_of_other_records():
    assert IN_DOUBT in ran("Id;Net\n1;1.200\n2;12,50", "{{ row.Net | payable }}").failure.detail


@pytest.mark.parametrize("conversion", ["int", "payable"])
def test_what_has_no_third_decimal_place_takes_no_point_on_trust(conversion):
    text, value = "Id,Net\n1,2.000", f"{{{{ row.Net | {conversion} }}}}"
    assert "could be read in two ways" in ran(text, value).failure.message
    assert mapped(text, value, decimal=".") == mapped("Rate,Net\n0.5,2.000", value) == [2]


def test_the_mark_that_the_reading_step_states_decides():
    assert mapped("Id,Net\n1,1.200", DOUBLE, decimal=",") == [2400]
    assert mapped("Id;Net\n1;1.200\n2;1,200", DOUBLE, decimal=".") == [Decimal("2.4"), 2400]
    assert IN_DOUBT in ran("Id,Net\n1,1.200\n2,0.875", DOUBLE, decimal=",").failure.detail


def reading(id, text, **settings):
    return {"id": id, "type": "read_files", "content": text, "format": "csv", **settings}


def number_from(source, *steps):
    return run([*steps, {"id": "n", "type": "map", "from": source, "fields": {"n": "{{ row.Net | number }}"}}])


@pytest.mark.parametrize(
    "step",
    [
        {"type": "map", "from": "read", "fields": {"Net": "{{ row.net }}"}},
        {"type": "lookup", "from": "ids", "in": "read", "match": {"Id": "Id"}},
        {"type": "combine", "from": ["read", "more"]},
    ],
)
def test_a_stated_mark_goes_with_a_field_that_is_only_copied(step):
    reads = reading("read", "Id,Net\n1,1.200", decimal=","), reading("more", 'Net\n"1,5"'), reading("ids", "Id\n1")
    assert number_from("next", *reads, step | {"id": "next"}).records("n")[0] == {"n": 1200}


@pytest.mark.parametrize(
    "step",
    [
        {"type": "map", "from": "read", "fields": {"Net": "{{ row.Net | trim }}"}},
        {"type": "combine", "from": ["read", "more"]},
    ],
)
def test_but_not_with_new_text_or_among_values_with_the_other_mark(step):
    reads = reading("read", "Id,Net\n1,1.200", decimal=","), reading("more", "Net\n12.5")
    assert IN_DOUBT in number_from("next", *reads, step | {"id": "next"}).failure.detail


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ('[{"Net": "1.200"}]', {"format": "json"}),
        ("1.200\n", {"format": "fixed", "columns": [{"name": "Net", "width": 5}]}),
    ],
)
def test_a_mark_can_be_stated_for_any_format(text, settings):
    assert number_from("read", reading("read", text, decimal=",", **settings)).records("n") == [{"n": 1200}]


@pytest.mark.parametrize(("first", "decimal"), [("12,50", None), ("950", ",")])
def test_a_row_that_was_set_aside_has_the_mark_of_its_file(first, decimal):
    read = reading("read", f"Id;Net\n1;{first}\n2;1.200;late", decimal=decimal, on_error="set_aside")
    assert number_from("read.rejected", read).records("n") == [{"n": 1200}]


def test_a_table_with_no_such_number_casts_no_doubt_on_those_of_another():
    codes = reading("codes", "Id,Name\n1,Bolt")
    found = {"id": "found", "type": "lookup", "from": "read", "in": "codes", "match": {"Id": "Id"}}
    assert ran("Id,Rate,Net\n1,0.5,2.000", "{{ row.Net | int }}", codes, found).records("shaped") == [{"n": 2}]
    assert "could be" in ran("Id,Net\n1,2.000 units", "{{ row.Net | left(5) | int }}", codes, found).failure.detail


def test_one_stray_point_does_not_make_thousands_of_the_others():
    assert "“1,200” could be" in ran("Id;Net\n1;1,200\n2;1,375\n3;1.5", DOUBLE).failure.detail


def test_a_dash_for_no_cents_is_no_minus():
    assert "is not a number" in ran("Id;Net\n1;12,-", "{{ row.Net | number(decimal=',') }}").failure.detail


def test_a_records_list_may_be_longer_than_its_batch():
    step = {"id": "shaped", "type": "map", "from": "given", "fields": {"n": "{{= SUM([parts]) }}"}}
    assert run([step], given=[{"parts": ["1.200", "12,50", "1,5"]}]).records("shaped") == [{"n": 1214}]


NET = {"from": "read", "id": "s"}
AS_NUMBERS = {"id": "numbers", "type": "map", "from": "read", "fields": {"N": "{{ row.Net | number(decimal=',') }}"}}
LAYOUT = {"path": "a.txt", "format": "fixed", "columns": [{"name": "Net", "width": 6, "decimals": 2}]}
TURN = {"id": "turn", "type": "message", "text": "{{ row.Net | number }}"}


@pytest.mark.parametrize(
    ("steps", "shown", "expected"),
    [
        ([NET | {"type": "sort", "by": "Net"}], "{{ s.records | join(attribute='Id') }}", "321"),
        ([NET | {"type": "summarize", "totals": {"most": "max(Net)"}}], "{{ s.first.most }}", "1.200"),
        ([NET | {"type": "write_file"} | LAYOUT], "{{ s.file | left(6) }}", "120000"),
        ([AS_NUMBERS, NET | {"type": "lookup", "in": "numbers", "match": {"Net": "N"}}], "{{ s.first.N }}", "1200"),
        (
            [AS_NUMBERS, {"id": "s", "type": "lookup", "from": "numbers", "in": "read", "match": {"N": "Net"}}],
            "{{ s.first.Id }}",
            "1",
        ),
        ([NET | {"type": "for_each", "steps": [TURN]}], "", "1200\n950\n12.50"),
        ([{"id": "s", "type": "assign", "parameter": "last", "value": "{{ read.first.Net }}"}], "", "1200"),
    ],
)
def test_steps_go_by_the_same_marks(steps, shown, expected):
    def outcome(text):
        read = {"id": "read", "type": "read_files", "content": text, "format": "csv"}
        show = [{"id": "show", "type": "message", "text": shown}] if shown else []
        return run([read, *steps, *show], parameters=[{"name": "last", "type": "number"}]).outcome

    good = outcome("Id;Net\n1;1.200\n2;950\n3;12,50")
    assert str(good.assigned.get("last", good.steps[-1].detail)) == expected
    assert IN_DOUBT in outcome("Id;Net\n1;1.200\n2;950").failure.detail


def test_codes_whose_order_does_not_depend_on_the_mark_are_sorted():
    by_code = {"id": "sorted", "type": "sort", "from": "read", "by": "Net"}
    assert ran("Id;Net\n1;10.100\n2;1.200", "{{ row.Id }}", by_code).records("shaped") == [{"n": "2"}, {"n": "1"}]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("{{= [Net] }}", "1,200"),
        ('{{= [Net] & " kg" }}', "1,200 kg"),
        ("{{= [Net] = read.first.Net }}", True),
        ('{{= NUMBERVALUE([Net], ".") }}', 1200),
        ('{{ row.Net | replace(",", ".") | number }}', Decimal("1.2")),
    ],
)
def test_text_that_is_passed_on_rewritten_or_given_a_mark_is_left_alone(value, expected):
    assert mapped("Id;Net\n1;1,200\n2;1,500", value, other='{{= NUMBERVALUE([Net], ",") }}')[0] == expected


class HostWithTable(FakeHost):
    def table(self, code):
        columns = TableColumn("1", "Code"), TableColumn("2", "Limit", "number"), TableColumn("3", "Band")
        return RevisionFacts(1, code, code, 1, 1, Layout(columns, ("1", "2") if code == "pairs" else ("2",)))

    def table_rows(self, revision, after):
        return [(1, '{"1": "1.200", "2": "1200", "3": "high"}')]


@pytest.mark.parametrize("key", ["row.Net | lookup('bands'", "[row.Net, row.Net] | lookup('pairs'"])
def test_only_the_numbers_in_a_tables_key_are_matched_by_the_mark(key):
    step = {"id": "shaped", "type": "map", "from": "given", "fields": {"n": f"{{{{ {key}, 'Band', 'none') }}}}"}}
    found = run([step], HostWithTable(), given=[{"Net": "1.200"}, {"Net": "12,50"}]).records("shaped")
    assert found == [{"n": "high"}, {"n": "none"}]
