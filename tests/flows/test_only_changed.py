from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.flows.records.batches import ColumnBatch
from tests.support.flows import FakeHost, run

STEP = {"id": "changed", "type": "only_changed", "from": "given", "key": "id"}
NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


def passed(host, *records):
    return run([STEP], host, given=records).records("changed")


@pytest.mark.parametrize(
    ("before", "after", "passes"),
    [
        ({"id": 1, "a": 1, "b": 2}, {"b": 2, "a": 1, "id": 1}, False),
        ({"id": 1, "a": Decimal("1.50")}, {"id": Decimal("1.0"), "a": Decimal("1.5")}, False),
        ({"id": 1, "a": NOON}, {"id": 1, "a": NOON.astimezone(ZoneInfo("Asia/Tokyo"))}, False),
        ({"id": 1, "a": {"x": 1, "y": [2]}}, {"id": 1, "a": {"y": [Decimal("2.0")], "x": 1}}, False),
        ({"id": 1}, {"id": 1, "a": None}, False),
        ({"id": None, "a": 1}, {"id": None, "a": 1}, False),
        ({"id": None, "a": 1}, {"id": None, "a": 2}, True),
        ({"id": 1, "a": 1}, {"id": 1, "a": "1"}, True),
        ({"id": 1, "a": 1}, {"id": 1, "a": True}, True),
        ({"id": 1, "a": 1}, {"id": 1, "b": 1}, True),
        ({"id": 1, "a": ""}, {"id": 1, "a": None}, True),
        ({"id": 1, "a": Decimal("0." + "1" * 40)}, {"id": 1, "a": Decimal("0." + "1" * 41)}, True),
    ],
)
def test_what_counts_as_a_change(before, after, passes):
    host = FakeHost()
    assert passed(host, before) == [before]
    assert passed(host, after) == [after] * passes


def test_stored_digests_stay_as_they_are():
    host = FakeHost()
    passed(host, ColumnBatch({"id": [1], "name": ["Acme"], "at": [NOON], "rate": [Decimal("1.50")]}))
    assert host.memory.kept == {"changed": {"22e76cabb5eac9fa74fd8dda4d1d7961": "7707e73c690582a5f2e2dd49b0310f66"}}


def test_records_with_one_key_pass_or_stay_together():
    host = FakeHost()
    old, new, other = {"id": 1, "v": "old"}, {"id": 1, "v": "new"}, {"id": 1, "v": "other"}
    assert passed(host, old, new) == [old, new]
    assert passed(host, old, new) == []
    assert passed(host, new) == []
    assert passed(host, other, new) == [other, new]
    assert passed(host, other) == [other]


@given(st.lists(st.lists(st.fixed_dictionaries({"id": st.integers(0, 3), "v": st.integers(0, 2)}), max_size=6)))
def test_an_upsert_of_what_passes_ends_as_an_upsert_of_everything(runs):
    host, filtered, whole = FakeHost(), {}, {}
    for records in runs:
        filtered |= {record["id"]: record for record in passed(host, *records)}
        whole |= {record["id"]: record for record in records}
        assert filtered == whole
        assert passed(host, *records) == []


def test_a_failed_run_remembers_nothing():
    host = FakeHost()
    assert run([STEP, {"id": "end", "type": "stop", "outcome": "failed"}], host, given=[{"id": 1}]).failure
    assert passed(host, {"id": 1}) == [{"id": 1}]


def test_going_back_sends_again_and_still_remembers():
    host = FakeHost()
    passed(host, {"id": 1})
    host.memory.going_back = True
    assert passed(host, {"id": 1}, {"id": 2}) == [{"id": 1}, {"id": 2}]
    host.memory.going_back = False
    assert passed(host, {"id": 1}, {"id": 2}) == []


def test_more_keys_than_fit_in_memory(monkeypatch):
    monkeypatch.setattr("console.flows.records.partitions.ENTRIES_AT_ONCE", 700)
    host, records = FakeHost(), [{"id": number % 3000, "v": number} for number in range(3500)]
    assert passed(host, *records) == records
    records[3400]["v"] = -1
    assert passed(host, *records) == [records[400], records[3400]]


def test_turns_of_a_loop_must_not_share_a_key():
    def loop(key):
        inner = [{"id": "given", "type": "expand", "from": "each", "field": "lines"}, STEP | {"key": key}]
        return [{"id": "each", "type": "for_each", "from": "orders", "steps": inner}]

    host, orders = FakeHost(), [{"order": number, "lines": [{"id": 1}]} for number in (1, 2)]
    assert "tells the turns apart" in run(loop("id"), host, orders=orders).failure.message
    assert len(run(loop(["order", "id"]), host, orders=orders).records("changed")) == 2
    assert run(loop(["id", "order"]), host, orders=orders).records("changed") == []


NUMBER = {"id": "number", "type": "map", "fields": {"n": "{{ row.n | number }}"}, "on_error": "set_aside"}


@pytest.mark.parametrize(
    "later",
    [
        [NUMBER | {"from": "changed"}],
        [{"id": "a", "type": "sort", "from": "changed", "by": "-id"}, NUMBER | {"from": "a"}],
        [{"id": "a", "type": "map", "from": "changed", "fields": {"n": "{{ row.n }}"}}, NUMBER | {"from": "a"}],
        [{"id": "a", "type": "expand", "from": "changed", "field": "n"}, NUMBER | {"from": "a"}],
        [STEP | {"id": "a", "from": "changed"}, NUMBER | {"from": "a"}],
        [{"id": "a", "type": "for_each", "from": "changed", "steps": [NUMBER | {"from": "a"}]}],
    ],
)
def test_a_record_that_is_set_aside_is_not_remembered_as_sent(later):
    host, records = FakeHost(), [{"id": id, "n": "5" if id % 600 else "five"} for id in range(1, 1300)]
    assert run([STEP, *later], host, given=records).report("number").set_aside == 2
    again = run([STEP, *later], host, given=records)
    assert [record["id"] for record in again.records("changed")] == [600, 1200]
    assert again.report("number").set_aside == 2
