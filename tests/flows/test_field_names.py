"""A field is found whatever its letter case, wherever it is named."""

import pytest

from console.flows.records.batches import ColumnBatch, Origins
from tests.support.flows import FakeHost, run


def mapped(expression, given):
    return run([{"id": "s", "type": "map", "from": "given", "fields": {"x": f"{{{{ {expression} }}}}"}}], given=given)


def file(name, **columns):
    return ColumnBatch(columns, Origins.in_file(name, [2]))


@pytest.mark.parametrize(
    ("expression", "given", "right"),
    [
        ("row.id", [{"ID": 1}], [1]),
        ("row.id | default(0)", [{"Id": 1}], [1]),
        ("row.id", [{"ID": 1, "id": 2}], [2]),
        ("row.id", [{"id": 1}, {"ID": 2}, {"other": 3}], [1, 2, None]),
        ("row.id", [file("a.csv", id=["1"]), file("b.csv", ID=["2"])], ["1", "2"]),
        ('row["größe"]', [{"GRÖSSE": 1}], [1]),
        ("row.address.city", [{"Address": {"CITY": "Bonn"}}], ["Bonn"]),
        ('row["address.city"]', [{"Address": {"CITY": "Bonn"}}], ["Bonn"]),
        ("given.first.id", [{"ID": 1}], [1]),
        ("given.first.id", [{"ID": 1}, {"id": 2}], [1, 1]),
        ('row.lines | sum(attribute="qty")', [{"Lines": [{"QTY": 1}, {"Qty": 2}, {"qty": 4}]}], [7]),
        ('given.records | where("id", 2) | length', [{"ID": 2}], [1]),
        ('"id" in row', [{"ID": 2}], [True]),
    ],
)
def test_in_expressions(expression, given, right):
    assert [record["x"] for record in mapped(expression, given).records("s")] == right


@pytest.mark.parametrize(
    ("expression", "given"),
    [
        ("row.id", [{"ID": 1, "Id": 2}]),
        ("row.id | default(0)", [{"ID": 1, "Id": 2}]),
        ("row.id", [file("a.csv", ID=["1"], Id=["2"])]),
        ("row.a.id", [{"a": {"ID": 1, "Id": 2}}]),
    ],
)
def test_a_name_that_could_be_two_fields_is_refused(expression, given):
    assert "“id” could be “ID” or “Id”" in mapped(expression, given).failure.detail


@pytest.mark.parametrize(
    ("step", "right"),
    [
        ({"type": "sort", "by": "n desc"}, [{"N": 2, "Box": {"L": [6]}}, {"N": 1, "Box": {"L": [5]}}]),
        ({"type": "summarize", "by": "n", "totals": {"t": "sum(n)"}}, [{"n": 1, "t": 1}, {"n": 2, "t": 2}]),
        ({"type": "expand", "field": "box.l"}, [{"N": 1, "Box": {}, "l": 5}, {"N": 2, "Box": {}, "l": 6}]),
        ({"type": "expand", "field": "box"}, [{"N": 1, "L": [5]}, {"N": 2, "L": [6]}]),
    ],
)
def test_in_steps(step, right):
    given = [{"N": 1, "Box": {"L": [5]}}, {"N": 2, "Box": {"L": [6]}}]
    assert run([{"id": "s", "from": "given", **step}], given=given).records("s") == right


def test_as_a_key_to_remember_by():
    host, steps = FakeHost(), [{"id": "s", "type": "only_changed", "from": "given", "key": "id"}]
    run(steps, host, given=[{"ID": 1, "n": 1}, {"ID": 2, "n": 1}])
    assert run(steps, host, given=[{"ID": 1, "n": 1}, {"ID": 2, "n": 2}]).records("s") == [{"ID": 2, "n": 2}]


def test_a_total_does_not_pass_over_a_file_that_lacks_the_column():
    steps = [{"id": "s", "type": "summarize", "from": "given", "totals": {"t": "sum(pay)"}}]
    failure = run(steps, given=[file("a.csv", pay=[3000]), file("b.csv", salary=[2000])]).failure
    assert "“b.csv”: There is no field called “pay”" in failure.message
