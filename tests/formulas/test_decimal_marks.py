from decimal import Decimal

import pytest

from console.flows.records.portions import BATCH_SIZE
from tests.support.flows import FakeHost, run

DOUBLE = "{{= [Net] * 2 }}"
IN_DOUBT = "“1.200” could be 1.200 or 1200. Say which"


def ran(text, value, *between, **others):
    source = between[-1]["id"] if between else "read"
    steps = [
        {"id": "read", "type": "read_files", "content": "{{ params.text }}", "format": "csv"},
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
        ("Price;Net\n9.99;1.250", ["2.5"]),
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
    "text", ["Id;Net\n1;1.200\n2;950", "Price\tNet\n9,99\t1.200", "Id;Net\n1;1.200\n2;12,50\n3;12.50"]
)
def test_it_is_refused_where_there_is_only_cause_for_doubt(text, value):
    assert IN_DOUBT in ran(text, value).failure.detail


def test_a_filter_does_not_hide_the_cause_for_doubt():
    first = {"id": "first", "type": "filter", "from": "read", "where": "=[Id] = 1"}
    assert IN_DOUBT in ran("Id\tNet\n1\t1.200\n2\t12,50", DOUBLE, first).failure.detail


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
