import pytest

from console.flows.records import partitions
from console.flows.records.batches import ColumnBatch, Origins
from tests.connectors.database.conftest import only
from tests.support.flows import FakeHost, run

WRITE = {"id": "save", "type": "sql_write", "connection": "erp", "from": "given", "table": "t", "key": ["id"]}


@pytest.fixture
def host(erp, sql):
    sql("create table t (id integer primary key, pay decimal(8, 2), note varchar(20))")
    return FakeHost({"erp": erp.driver})


def file(name, *rows, fields=("id", "pay")):
    batch = ColumnBatch.of_rows(list(fields), list(rows))
    batch.origins = Origins.in_file(name, range(2, len(rows) + 2))
    return batch


def stored(sql):
    return [(id, int(pay)) for id, pay in sql("select id, pay from t order by id")]


CLASH = [("7", "100"), ("8", "5"), ("007", "200")]


def test_different_records_with_one_key_are_bad_and_name_both_lines(host, sql):
    failure = run([WRITE], host, given=[file("a.csv", *CLASH)]).failure
    assert failure.message.startswith("Record 1 (a.csv, line 2): Record 3 (a.csv, line 4) has the same key")
    assert "if_duplicate" in failure.message
    assert stored(sql) == []
    report = run([WRITE | {"on_error": "set_aside"}], host, given=[file("a.csv", *CLASH)]).report("save")
    assert (report.records, report.set_aside, stored(sql)) == (1, 2, [(8, 5)])


@only("sqlite")
@pytest.mark.parametrize("in_a_loop", [False, True])
@pytest.mark.parametrize(("choice", "pay"), [("first", 100), ("last", 200), ("fail", None)])
def test_first_or_last_can_be_chosen(host, sql, choice, pay, in_a_loop):
    step = WRITE | {"if_duplicate": choice}
    if in_a_loop:
        step = {"id": "each", "type": "for_each", "from": "given", "steps": [step | {"from": "each"}]}
    ran = run([step], host, given=[{"id": id, "pay": pay} for id, pay in CLASH])
    if pay:
        assert stored(sql) == [(7, pay), (8, 5)]
        assert in_a_loop or ran.report("save").records == 2
    else:
        assert "has the same key" in ran.failure.message


@only("sqlite")
def test_a_key_that_ends_one_batch_and_begins_the_next_is_found(host):
    batches = [file("a.csv", ("1", "1"), ("2", "2")), file("a.csv", ("2", "3"), ("3", "4"))]
    assert "has the same key" in run([WRITE], host, given=batches).failure.message


def test_equal_records_count_once(host, sql):
    report = run([WRITE], host, given=[file("a.csv", ("7", "100"), ("7", "100.00"))]).report("save")
    assert (report.records, stored(sql)) == (1, [(7, 100)])
    assert report.message == "Left out 1 record that repeated another exactly."


@pytest.mark.parametrize("order", ["pay", "pay desc"])
def test_the_later_file_wins_however_the_records_are_sorted(host, sql, order):
    files = [file("monday.csv", ("7", "100"), ("8", "5")), file("tuesday.csv", ("7", "200"))]
    steps = [{"id": "sorted", "type": "sort", "from": "given", "by": order}, WRITE | {"from": "sorted"}]
    report = run(steps, host, given=files).report("save")
    assert (report.records, report.message, stored(sql)) == (2, "A later file replaced 1 record.", [(7, 200), (8, 5)])


def test_a_later_file_changes_only_its_own_columns(host, sql):
    files = [file("pay.csv", ("7", "100")), file("notes.csv", ("7", "Paid"), fields=("id", "note"))]
    assert not run([WRITE], host, given=files).failure
    assert sql("select pay, note from t") == [(100, "Paid")]


@only("sqlite")
def test_records_far_apart_are_found_among_more_than_fit_in_memory(host, sql, monkeypatch):
    monkeypatch.setattr(partitions, "ENTRIES_AT_ONCE", 500)
    records = [{"id": n % 1500, "pay": 9 if n == 2999 else 1} for n in range(3000)]
    report = run([WRITE | {"on_error": "set_aside"}], host, given=records).report("save")
    assert (report.records, report.set_aside, len(stored(sql))) == (1499, 2, 1499)
