from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import combinations, cycle, islice
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from console.flows.records.batches import ColumnBatch, Origins
from console.flows.records.store import Records
from console.flows.steps import sort, summarize
from tests.support.flows import run


def shaped(type, records, others=(), **fields):
    return run([{"id": "s", "type": type, "from": "given", **fields}], given=records, other=others)


def looked_up(records, others, **fields):
    return shaped("lookup", records, others, **{"in": "other", "match": {"customer": "id"}, **fields})


def test_records_come_back_from_the_spill_as_they_went_in():
    values = ["é\x00 ", 10**30, Decimal("1.50"), True, None, date(2027, 1, 1), datetime(2027, 1, 1, tzinfo=UTC), [{}]]
    columns = {str(at): [value] * 2500 for at, value in enumerate(values)} | {"mixed": (values * 400)[:2500]}
    berlin = datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))
    others = ["\ud800", 2**63, 5, Decimal("1E+2"), 0, berlin, datetime(1, 1, 1), datetime.max.replace(tzinfo=UTC)]
    for at, pair in enumerate([*combinations([*values, *others], 2), (1, Decimal(1), None)]):
        columns[f"pair {at}"] = list(islice(cycle(pair), 2500))
    records = Records()
    records.add(table := ColumnBatch(columns | {"wide": [f"{number:>999}" for number in range(2500)]}))
    assert records.spilled_bytes > 1_000_000
    assert repr(list(records)[990:1020]) == repr(table.slice(990, 1020).records())
    assert list(records) == table.records()
    assert [len(batch) for batch in records.batches(1100)] == [1100, 1100, 300]
    assert [number for batch in records.batches(700) for number in batch.origins.numbers] == list(range(1, 2501))
    records.close()


def test_one_long_text_in_every_record_is_spilled_once_a_batch():
    records = Records()
    records.add(ColumnBatch({"terms": ["x" * 100_000] * 3000}))
    assert records.spilled_bytes < 300_000_000 / 50
    records.close()


@pytest.mark.parametrize("every", [2, 50])
def test_records_know_their_origin_after_filters_that_drop_few_or_many(every):
    given = ColumnBatch({"n": list(range(3000))}, Origins.in_file("a.csv", range(2, 3002)))
    fields = {"n": "{{ row.n }}", "from": "{{ origin.file }} {{ origin.line }} {{ origin.number }}"}
    steps = [
        {"id": "a", "type": "filter", "from": "given", "where": f"row.n % {every} != 0"},
        {"id": "b", "type": "filter", "from": "a", "where": "row.n % 7 != 0"},
        {"id": "c", "type": "map", "from": "b", "fields": fields},
    ]
    expected = [{"n": n, "from": f"a.csv {n + 2} {n + 1}"} for n in range(3000) if n % every and n % 7]
    assert run(steps, given=[given]).records("c") == expected


def test_a_field_that_only_a_later_batch_has_is_empty_in_the_others():
    records = [{"a": 1}] * 1500 + [{"a": 2, "b": 3}]
    assert shaped("filter", records, where="row.b > 1").records("s") == records[-1:]
    assert shaped("filter", records, where="row.b is empty").records("s") == records[:-1]


def test_steps_that_give_no_records_still_give_their_fields():
    assert shaped("filter", [{"a": 1}], where="false").fields["s"] == ["a"]
    assert shaped("map", [], fields={"b": "1", "a": "2"}).fields["s"] == ["b", "a"]


def test_a_guard_keeps_bad_records_from_a_conversion():
    records = [{"a": "7"}, {"a": "n/a"}, {"a": "3"}]
    assert shaped("filter", records, where="row.a is number and row.a | number > 5").records("s") == records[:1]


def test_a_batch_of_large_values_is_split_rather_than_refused():
    ran = shaped("map", [{"a": "x" * 3_000_000}] * 5, fields={"n": "{{ (row.a ~ row.a) | length }}"})
    assert ran.records("s") == [{"n": 6_000_000}] * 5


def test_sort_ignores_case_and_puts_empty_values_last():
    records = [{"a": each} for each in ["b", None, "C", "", "a"]]
    assert [each["a"] for each in shaped("sort", records, by="a").records("s")] == ["a", "b", "C", None, ""]
    assert [each["a"] for each in shaped("sort", records, by="-a").records("s")] == ["C", "b", "a", None, ""]
    assert "both a number and text" in shaped("sort", [{"a": 1}, {"a": "1"}], by="a").failure.message


@given(st.lists(st.tuples(*[st.none() | st.integers(0, 3)] * 2), max_size=45), st.booleans(), st.booleans())
@example([(n * 7 % 4, n % 3 or None) for n in range(45)], True, False)
@pytest.mark.parametrize("chunks", [2, 5, 100])
def test_sort_is_stable_however_often_it_spills(chunks, pairs, a_down, b_down):
    def rank(value, down):
        return 9 if value is None else -value if down else value

    records = [{"a": a, "b": b, "n": n} for n, (a, b) in enumerate(pairs)]
    by = [{"field": "a", "descending": a_down}, {"field": "b", "descending": b_down}]
    with patch.multiple(sort, RECORDS_AT_ONCE=10, CHUNKS_PER_RUN=chunks):
        found = shaped("sort", records, by=by).records("s")
    assert found == sorted(records, key=lambda each: (rank(each["a"], a_down), rank(each["b"], b_down)))


def test_records_know_their_origin_after_a_sort_that_spills():
    given = ColumnBatch({"n": [n * 7 % 50 for n in range(50)]}, Origins.in_file("a.csv", range(2, 52)))
    steps = [
        {"id": "a", "type": "sort", "from": "given", "by": "n"},
        {"id": "b", "type": "map", "from": "a", "fields": {"line": "{{ origin.line }}"}},
    ]
    with patch.multiple(sort, RECORDS_AT_ONCE=10, CHUNKS_PER_RUN=3):
        assert run(steps, given=[given]).records("b") == [{"line": n * 43 % 50 + 2} for n in range(50)]


@given(st.lists(st.text("ab\x00é", min_size=1, max_size=3)) | st.lists(st.decimals(-9, 9)) | st.lists(st.dates()))
def test_a_later_field_may_sort_the_other_way(values):
    found = shaped("sort", [{"a": 1, "b": value} for value in values], by=["a", "b desc"]).records("s")
    assert [record["b"] for record in found] == sorted(values, reverse=True)


def test_a_filter_looks_in_another_steps_records():
    records, others = [{"id": id} for id in ["a", "b", None]], [{"id": "b"}, {"id": ""}]
    assert shaped("filter", records, others, where="row.id in other.records | map('id')").records("s") == records[1:]


def test_expand():
    records = [
        {"id": 1, "lines": [{"id": 10, "sku": "A"}, "loose"]},
        {"id": 2, "lines": []},
        {"id": 3, "lines": {"sku": "B"}},
    ]
    items = [{"id": 1, "lines_id": 10, "sku": "A"}, {"id": 1, "lines": "loose"}, {"id": 3, "sku": "B"}]
    assert shaped("expand", records, field="lines").records("s") == items
    assert shaped("expand", records, field="lines", if_empty="keep").records("s") == [*items[:2], {"id": 2}, items[2]]


def test_expand_follows_a_path_and_leaves_the_list_behind():
    records = [{"order": {"no": 1, "lines": [1, 2]}}]
    assert shaped("expand", records, field="order.lines").records("s") == [
        {"order": {"no": 1}, "lines": 1},
        {"order": {"no": 1}, "lines": 2},
    ]


@pytest.mark.parametrize("as_table", [True, False])
def test_lookup_adds_fields_and_overwrites_none(as_table):
    orders = ColumnBatch({"id": [7, 8, 9], "customer": ["1", "2", None]})
    orders = [orders] if as_table else orders.records()
    customers = [{"id": Decimal("1.0"), "name": "Acme"}, {"id": 1, "name": "Acme"}, {"id": None, "name": "Nobody"}]
    matched = {"id": 7, "customer": "1", "other_id": 1, "name": "Acme"}
    assert looked_up(orders, customers, if_missing="keep").records("s") == [
        matched,
        {"id": 8, "customer": "2", "other_id": None, "name": None},
        {"id": 9, "customer": None, "other_id": None, "name": None},
    ]
    assert looked_up(orders, customers, if_missing="drop").records("s") == [matched]
    failure = looked_up(orders, customers, if_missing="fail").failure
    assert failure.message.startswith("Record 2: No records in “other” match it. In all, 2 of 3 had no match.")
    assert "“2”" in failure.detail


def test_lookup_does_not_guess_between_several_matches():
    orders, customers = [{"customer": 1}], [{"id": 1, "name": "Acme"}, {"id": 1, "name": "Birch"}]
    assert "Several different records" in looked_up(orders, customers).failure.message
    assert looked_up(orders, customers, if_several="first").records("s")[0]["name"] == "Acme"
    assert looked_up(orders, customers, if_several="last").records("s")[0]["name"] == "Birch"


def test_summarize():
    records = [{"c": "DE", "n": Decimal("0.1")}, {"c": "AT", "n": ""}, {"c": "DE", "n": 2}, {"c": "DE", "n": None}]
    totals = {
        "all": "count",
        "filled": "count(n)",
        "sum": {"sum": "n"},
        "min": "MIN(n)",
        "max": {"function": "max", "field": "n"},
        "mean": "average(n)",
    }
    assert [list(each.values()) for each in shaped("summarize", records, by="c", totals=totals).records("s")] == [
        ["DE", 3, 2, Decimal("2.1"), Decimal("0.1"), 2, Decimal("1.05")],
        ["AT", 1, 0, 0, None, None, None],
    ]
    assert shaped("summarize", [], totals={"n": "count", "s": "sum(n)"}).records("s") == [{"n": 0, "s": 0}]


def test_summarize_names_the_record_that_is_not_a_number():
    table = ColumnBatch({"n": [1, "2"]}, Origins.in_file("a.csv", [2, 3]))
    failure = shaped("summarize", [table], totals={"s": "sum(n)"}).failure
    assert failure.message.startswith("Record 2 (a.csv, line 3): Total “s”: Only numbers can be added up, not text.")


def test_what_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(summarize, "MAX_GROUPS", 10)
    many = [{"id": number} for number in range(20)]
    assert "more than 10 groups" in shaped("summarize", many, by="id").failure.message


def test_a_column_that_one_file_lacks_is_not_taken_for_empty():
    def mapped(value):
        files = [ColumnBatch({name: ["5"]}, Origins.in_file(f"{name}.csv", [2])) for name in ("Amount", "Pay")]
        return run([{"id": "s", "type": "map", "from": "given", "fields": {"amount": value}}], given=files)

    assert "“Pay.csv”: There is no field called “Amount”" in mapped("{{ row.Amount }}").failure.message
    assert mapped("{{ row.Amount | default(0) }}").records("s") == [{"amount": "5"}, {"amount": 0}]
