"""The next batch is prepared, and the next rows are fetched, ahead of their turn. None of that may show."""

import re

import pytest

from console.connectors.database.rows import RowWriting
from console.flows.errors import StepError
from console.flows.records.batches import ColumnBatch
from tests.connectors.database.conftest import only
from tests.support.flows import FakeHost, run

ROWS_AT_ONCE = RowWriting.rows_at_once
WRITE = {"id": "save", "type": "sql_write", "connection": "erp", "from": "given", "table": "t", "key": ["id"]}


@pytest.fixture
def host(erp, sql):
    sql("create table t (id integer primary key, name varchar(9))")
    return FakeHost({"erp": erp.driver})


def named(count, changes):
    return [{"id": n, "name": f"n{n}"} | changes.get(n, {}) for n in range(1, count + 1)]


def test_each_record_of_a_later_batch_is_written_or_set_aside(host, sql):
    count = 3 * ROWS_AT_ONCE + 100
    changes = {ROWS_AT_ONCE + 500: {"id": "x"}, ROWS_AT_ONCE + 1500: {"id": None}, count - 200: {"id": 7, "name": "n7"}}
    ran = run([WRITE | {"on_error": "set_aside"}], host, given=named(count, changes))
    assert (ran.report("save").records, ran.report("save").set_aside) == (count - 3, 2)
    assert sql("select * from t order by id") == [(n, f"n{n}") for n in range(1, count + 1) if n not in changes]


@pytest.mark.parametrize("last", [{"id": [3], "name": [7]}, {"name": ["7"], "id": ["3"]}, {"id": [3]}])
def test_small_tables_that_are_sent_together_keep_their_own_fields_and_types(host, sql, last):
    sql("insert into t values (3, '7')")
    ran = run([WRITE], host, given=[ColumnBatch({"id": [1, 2], "name": ["a", None]}), ColumnBatch(last)])
    assert ran.report("save").records == 3
    assert sql("select * from t order by id") == [(1, "a"), (2, None), (3, "7")]


@pytest.mark.parametrize("half", ["\ud800", chr(0xDC80), ["\ud800"]], ids=["first", "second", "in a list"])
def test_a_record_with_half_of_a_character_is_named_or_set_aside(host, sql, half):
    given = named(1100, {1050: {"name": half}})
    ran = run([WRITE], host, given=given)
    assert re.match("Record 1050: .* half of a character", ran.failure.message)
    assert sql("select count(*) from t") == [(0,)]
    ran = run([WRITE | {"on_error": "set_aside"}], host, given=given)
    assert (ran.report("save").set_aside, sql("select count(*) from t")) == (1, [(1099,)])


@only("sqlite")
def test_the_first_fault_is_the_one_that_is_told(host, sql):
    given = named(ROWS_AT_ONCE + 1, {1000: {"id": "x"}, ROWS_AT_ONCE + 1: {"unknown": 1}})
    ran = run([WRITE | {"key": []}], host, given=given)
    assert ran.failure.message == "Record 1000: The value for “id” is not a number."
    ran = run([WRITE | {"key": [], "on_error": "set_aside"}], host, given=given)
    assert "“unknown”" in ran.failure.message
    assert sql("select count(*) from t") == [(0,)]


@only("postgresql")
@pytest.mark.parametrize("count", [15, 16, 32, 232, 1000, 1033])
def test_every_row_is_read_once_wherever_the_last_fetch_ends(erp, count):
    found = erp.query(f"select n from generate_series(1, {count}) n")
    assert [row["n"] for row in found] == list(range(1, count + 1))


@only("postgresql")
def test_a_fault_in_a_later_fetch_fails_the_query(erp):
    with pytest.raises(StepError, match="divides by zero"):
        erp.query("select 1 / (1100 - n) as n from generate_series(1, 2000) n")
    assert erp.query("select 1 as n") == [{"n": 1}]


@only("sqlite")
def test_the_rows_that_round_a_statement_up_are_neither_added_nor_updated(sql, erp):
    sql("create table t (id int primary key, name text not null, n int)")
    assert erp.write([{"id": id, "name": "a", "n": id} for id in range(1, 146)], key=["id"]) == []
    sql("insert into t values (0, 'zero', 7)")
    assert erp.write([{"id": id, "n": -id} for id in range(1, 146)], key=["id"]) == []
    assert sql("select * from t order by id") == [(0, "zero", 7), *((id, "a", -id) for id in range(1, 146))]
