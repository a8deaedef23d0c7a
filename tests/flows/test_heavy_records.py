"""Batches are bounded by bytes as well as by count, so memory stays flat when records are heavy."""

import pytest

from console.flows.records import batches, portions
from console.flows.records.store import Records
from console.flows.steps import sort
from tests.support.flows import run

DOCUMENT = "x" * 500_000


@pytest.fixture
def heaviest(monkeypatch):
    """The most characters of documents in any batch that a step gave."""
    seen, add = [0], Records.add

    def watched(records, batch):
        seen.append(sum(len(record.get("doc") or "") for record in batch.records()))
        add(records, batch)

    monkeypatch.setattr(Records, "add", watched)
    return lambda: max(seen)


def test_light_records_come_a_thousand_at_a_time():
    assert [len(some) for some in portions.portions({"n": n} for n in range(2100))] == [1000, 1000, 100]


@pytest.mark.parametrize(
    "record", [{"doc": DOCUMENT}, {"a": [{"b": DOCUMENT}]}, (1, DOCUMENT)], ids=["flat", "nested", "row"]
)
def test_heavy_records_come_a_few_at_a_time_even_after_light_ones(record):
    given = [*[{"n": 1}] * 1500, *[record] * 1000]
    found = list(portions.portions(given))
    assert [each for some in found for each in some] == given
    assert max(some.count(record) for some in found) <= 70
    assert len(found[-2]) <= 16


def test_a_step_that_makes_records_heavy_is_read_back_a_few_at_a_time():
    records = Records()
    records.add(batches.ColumnBatch({"n": list(range(100)), "doc": [DOCUMENT] * 100}))
    assert max(map(len, records.batches())) <= 16
    assert [record["n"] for record in records] == list(range(100))
    records.close()


def test_a_lookup_copies_a_heavy_match_a_few_times_at_once(heaviest):
    step = {"id": "s", "type": "lookup", "from": "given", "in": "docs", "match": {"k": "k"}}
    ran = run(
        [step], given=[{"n": n, "k": n % 2} for n in range(60)], docs=[{"k": 0, "doc": DOCUMENT}, {"k": 1, "doc": ""}]
    )
    assert [(each["n"], bool(each["doc"])) for each in ran.records("s")] == [(n, not n % 2) for n in range(60)]
    assert heaviest() <= 2 * portions.BATCH_BYTES


def test_sort_holds_few_heavy_records_though_most_are_light(heaviest, monkeypatch):
    monkeypatch.setattr(sort, "BYTES_AT_ONCE", 2_000_000)
    given = [{"n": -n, "doc": f"{n}{DOCUMENT[:100_000]}" if n >= 5000 else ""} for n in range(5300)]
    assert run([{"id": "s", "type": "sort", "from": "given", "by": "n"}], given=given).records("s") == given[::-1]
    assert heaviest() <= 10_000_000
