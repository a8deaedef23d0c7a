"""Records that hold only some of a row's columns, and which records a table takes to have one key."""

from datetime import date
from decimal import Decimal

import pytest

from console.flows.records.batches import Objects
from tests.connectors.database.conftest import only


@pytest.fixture
def items(erp, sql):
    sql("create table t (id integer primary key, name varchar(9) not null, price numeric(6, 2), day date)")
    erp.write([{"id": n, "name": f"n{n}", "price": 5} for n in range(50)])


@pytest.mark.parametrize("count", [1, 50])
def test_some_columns_are_updated_though_another_is_required(erp, items, count):
    records = [{"id": str(n), "price": "9.50", "day": "2027-01-31" if n % 2 else ""} for n in range(count)]
    assert not erp.write([{"id": "0", "price": "1", "day": ""}, *records], ["id"])
    assert not erp.write(records, ["id"])  # which changes nothing
    assert erp.query("select * from t where price > 5 order by id") == [
        {"id": n, "name": f"n{n}", "price": Decimal("9.5"), "day": date(2027, 1, 31) if n % 2 else None}
        for n in range(count)
    ]


def test_a_new_row_still_needs_its_required_column(erp, sql, items):
    refused = erp.write([{"id": n, "price": 7} for n in (1, 77, 2, 78)], ["id"])
    assert [each[:2] for each in refused] == [(n, "A column that needs a value got none.") for n in (1, 3)]
    assert sql("select id from t where price = 7 order by id") == [(1,), (2,)]


def test_an_update_cannot_empty_a_required_column(erp, sql, items):
    assert [each.position for each in erp.write([{"id": 1, "name": None}, {"id": 2, "name": "x"}], ["id"])] == [0]
    assert sql("select name from t where id in (1, 2) order by id") == [("n1",), ("x",)]


def test_a_record_may_be_only_its_key(erp, items):
    assert [each.position for each in erp.write([{"id": 1}, {"id": 77}], ["id"])] == [1]


def test_a_rule_is_checked_on_the_whole_row(erp, sql):
    collation = "collate utf8mb4_unicode_ci" * (sql.kind == "mysql")
    sql(f"create table t (id varchar(9) {collation} primary key, a int default 0, b int, check (b <= a))")
    sql("insert into t values ('é%', 10, 1), ('y', 10, 1)")
    refused = erp.write([{"id": "é%", "b": 5}, {"id": "y", "b": 11}, {"id": "z", "b": 0}], ["id"])
    assert [each[:2] for each in refused] == [(1, "It breaks one of the table's rules.")]
    assert sql("select * from t order by b") == [("z", 0, 0), ("y", 10, 1), ("é%", 10, 5)]


@only("postgresql")
def test_a_row_is_updated_by_a_key_that_the_database_makes(erp, sql):
    sql("create table t (id int generated always as identity primary key, tags text[], doc jsonb, u uuid)")
    sql("insert into t default values")
    record = {"id": 1, "tags": ["a"], "doc": {"n": 1}, "u": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}
    [refused] = erp.write([record, record | {"id": 2}], ["id"])
    assert (refused.position, "the database makes itself" in refused.cause) == (1, True)
    assert erp.query("select * from t") == [record]


@only("sqlite")
def test_a_lenient_table_drops_neither_a_record_nor_another_row(erp, sql):
    sql("create table t (id int primary key, a not null on conflict ignore, b unique on conflict replace)")
    sql("insert into t values (1, 'x', 1), (2, 'y', 2)")
    assert [each.position for each in erp.write([{"id": 1, "b": 5}, {"id": 2, "b": 5}], ["id"])] == [1]
    assert sql("select * from t order by id") == [(1, "x", 5), (2, "y", 2)]


def test_keys_are_equal_as_the_table_would_hold_them(erp, items):
    write = erp.driver.checking("t", ["id"])
    batch = Objects([{"id": 7}, {"ID": "007"}, {"id": "7.0", "price": "x"}, {"id": ""}, {"id": "x"}, {"price": "1.50"}])
    assert write.keys(batch) == [7, 7, 7, None, None, None]
    assert write.fitted(batch.take([1, 2, 5])) == [{"id": 7}, {"id": 7, "price": "x"}, {"price": Decimal("1.5")}]


@pytest.mark.parametrize(
    ("scratch", "declared"),
    [
        ("sqlite", "text"),
        ("sqlite", "text collate nocase"),
        ("postgresql", "text"),
        ("postgresql", "char(5)"),
        ("mysql", "varchar(5)"),
        ("mysql", "varchar(5) collate utf8mb4_bin"),
    ],
    indirect=["scratch"],
    scope="module",
)
def test_text_keys_are_equal_as_the_collation_has_it(erp, sql, declared):
    sql(f"create table t (id {declared}, part int, primary key (id, part))")
    records = [{"id": id, "part": 1} for id in ["rene", "RENE", "rene ", "rené", "ren"]]
    keys = erp.driver.checking("t", ["id", "part"]).keys(Objects(records))
    assert not erp.write(records, ["id", "part"])
    assert sql("select count(*) from t") == [(len(set(keys)),)]
