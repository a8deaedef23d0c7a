"""What is done to a whole column, or a packed one, gives what each value would give alone."""

from datetime import UTC, date, datetime
from decimal import Decimal
from types import NoneType
from zoneinfo import ZoneInfo

import pytest

from console.flows.records.batches import ColumnBatch, Origins
from console.flows.records.columns import on_filled, read_numbers
from console.flows.records.spill import Spill
from console.flows.records.values import types_in
from tests.support.flows import run


def stored(batch):
    spill = Spill()
    batch = spill.get_batch(spill.put_batch(batch))
    spill.close()
    return batch


@pytest.mark.parametrize(
    "column",
    [
        [""],
        ["", "佐藤", "a\nb", ""],
        ["a\0b", "c"],
        ["a", "\ud800"],
        ["a", None, ""],
        ["1", 1, Decimal("1.0"), True],
        [Decimal("1.50"), 2, None],
        [["a"], ["b"]],
        [date(2027, 1, 31), None],
        [datetime(2027, 1, 31, tzinfo=UTC), datetime(2027, 1, 31)],
        [datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))],
    ],
)
def test_a_column_is_unpacked_as_it_was(column):
    assert repr(list(stored(ColumnBatch({"v": column})).column("v"))) == repr(column)


def test_one_filter_after_another_keeps_each_record_with_its_line():
    batch = ColumnBatch({"n": list(range(100))}, Origins.in_file("a.csv", range(2, 102)))
    for divisor in (5, 3, 2):
        batch = stored(batch)
        batch = batch.where([n % divisor > 0 for n in batch.column("n")])
    kept = [n for n in range(100) if n % 5 and n % 3 and n % 2]
    assert (batch.column("n"), list(batch.origins.lines)) == (kept, [n + 2 for n in kept])


@pytest.mark.parametrize(
    ("texts", "mark", "numbers"),
    [
        (["1.50", "", "-0.5", None], ".", [Decimal("1.50"), None, Decimal("-0.5"), None]),
        (["1,50", "007"], ",", [Decimal("1.50"), 7]),
        (["1\n2", "3"], ".", None),
        (["1\n2", "3"], ",", None),
        (["1,2", "3"], ".", None),
        (["1.2.3", "4"], ".", None),
        (["1", "9" * 201], ".", None),
        (["1", "2.0"], "", None),
    ],
)
def test_numbers_are_read_at_once_or_not_at_all(texts, mark, numbers):
    assert repr(read_numbers(texts, mark)) == repr(numbers)


def test_zero_is_not_an_empty_value():
    assert on_filled(lambda values: [value + 1 for value in values], [0, None, 2, ""]) == [1, None, 3, None]


@pytest.mark.parametrize("values", [["a", " ", ""], [0, None, Decimal(1)], ["a", None, [], 0]])
@pytest.mark.parametrize(
    "template", ["{{ row.v | default(row.n) }}", "{{ [row, origin.number] if row.n else 0 }}", "{{= MAX([n], 1.0) }}"]
)
def test_records_together_get_what_each_gets_alone(values, template):
    def mapped(batches):
        return run([{"id": "m", "type": "map", "from": "given", "fields": {"v": template}}], given=batches).records("m")

    whole = ColumnBatch({"v": values, "n": list(range(len(values)))}, Origins(range(1, len(values) + 1)))
    assert repr(mapped([whole])) == repr(mapped([whole.slice(at, at + 1) for at in range(len(values))]))


def test_a_field_that_a_map_only_copies_stays_with_its_record_through_filters():
    rows = [(n, f"é{n}", None if n % 5 == 0 else Decimal(n)) for n in range(300)]
    given = [ColumnBatch.of_rows(["n", "Name", "net pay"], rows[at : at + 100]) for at in (0, 100, 200)]
    fields = {"n": "{{ row.n + 1 }}", "a": "{{ row.Name }}", "b": "{{ row.name }}", "pay": "{{ row['net pay'] }}"}
    steps = [
        {"id": "some", "type": "filter", "from": "given", "where": "row.n % 5 > 0"},
        {"id": "mapped", "type": "map", "from": "some", "fields": fields},
        {"id": "fewer", "type": "filter", "from": "mapped", "where": "row.n % 3 > 0"},
    ]
    kept = [(n + 1, name, name, pay) for n, name, pay in rows if n % 5 and (n + 1) % 3]
    assert [tuple(record.values()) for record in run(steps, given=given).records("fewer")] == kept


def test_a_type_that_a_filter_drops_is_no_longer_in_the_column():
    batch = stored(ColumnBatch({"v": [1, 2, None]}))
    assert types_in(batch.column("v")) == {int, NoneType}
    assert types_in(batch.where([True, True, False]).column("v")) == {int}


@pytest.mark.parametrize("value", ["x" * 50_000, {"note": "x" * 50_000}], ids=["text", "object"])
def test_a_value_that_is_stored_once_for_many_records_weighs_for_each(value):
    batch = stored(ColumnBatch({"v": [value] * 100}))
    assert min(batch.weight, batch.where([False] + [True] * 99).weight) > 99 * 50_000
