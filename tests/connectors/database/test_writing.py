from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.connectors.database.coercion import Coercer
from console.connectors.database.postgresql.driver import PostgreSQLCoercer
from console.connectors.database.sqlite.columns import SQLiteCoercer
from console.flows.errors import StepError
from console.flows.host import Halted
from console.flows.records.batches import Objects
from console.flows.sql.database import Column
from tests.connectors.database.conftest import only

BERLIN = ZoneInfo("Europe/Berlin")
CENTS = Column("v", "decimal", scale=2)


@pytest.fixture
def table(sql):
    sql("create table t (id integer primary key, name varchar(9) not null unique, n integer check (n < 100))")
    return lambda: sql("select * from t order by id")


def test_the_later_of_two_records_with_one_key_wins(erp, table):
    erp.write([{"id": 1, "name": "old"}])
    records = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}, {"id": "1", "name": "c"}, {"id": 2, "name": "d"}]
    assert not erp.write(records, ["id"])
    assert table() == [(1, "c", None), (2, "d", None)]


def test_a_field_that_a_record_lacks_leaves_its_column_alone(erp, table):
    erp.write([{"id": 1, "name": "a", "n": 5}, {"NAME": "b", "ID": 1}, {"id": 0, "name": "c", "n": ""}], ["Id"])
    assert table() == [(0, "c", None), (1, "b", 5)]


def test_bad_records_are_found_and_the_others_written(erp, table):
    records = [{"id": n, "name": f"n{n}", "n": n} for n in range(9)]
    for position, change in {
        1: {"name": None},
        3: {"n": 777},
        4: {"n": "7x7"},
        6: {"name": "n0"},
        7: {"id": ""},
    }.items():
        records[position] |= change
    assert [(refused.position, refused.cause) for refused in erp.write(records, ["id"])] == [
        (1, "A column that needs a value got none."),
        (3, "It breaks one of the table's rules."),
        (4, "The value for “n” is not a number."),
        (6, "Another row already has a value that must be unique."),
        (7, "The value for “id” is missing, and it is part of the key."),
    ]
    assert table() == [(n, f"n{n}", n) for n in (0, 2, 5, 8)]


def test_nothing_is_written_if_a_later_batch_fails(erp, table):
    def write_both():
        with erp.driver.writing("t", [], erp.control) as write:
            write(Objects([{"id": 1, "name": "a"}]))
            write(Objects([{"id": 2, "nmae": "b"}]))

    with pytest.raises(StepError, match=r"called “nmae”.* id, name, n"):
        write_both()
    assert table() == []


def test_a_halted_run_commits_nothing(erp, table):
    erp.control.halted = True
    with pytest.raises(Halted):
        erp.write([{"id": 1, "name": "a"}])
    with pytest.raises(Halted):
        erp.execute("insert into t values (1, 'a', 1)")
    assert table() == []


def test_a_key_needs_a_unique_index(erp, table):
    assert not erp.write([{"id": 1, "name": "a"}], ["name"])
    with pytest.raises(StepError, match="no primary key or unique index on n,"):
        erp.write([], ["n"])
    with pytest.raises(StepError, match="no table called “u”"):
        erp.write([], table="u")


@pytest.mark.parametrize(
    ("declared", "given", "read"),
    [
        ("text", "0123 é😀", "0123 é😀"),
        ("text", "it's 100% \\' \"null\"\n", "it's 100% \\' \"null\"\n"),
        ("text", "100%s", "100%s"),
        ("char(4)", "NULL", "NULL"),
        ("text", Decimal("1.50"), "1.50"),
        ("text", 10**30, str(10**30)),
        ("bigint", "9223372036854775807", 2**63 - 1),
        ("bigint", Decimal("5.0"), 5),
        ("decimal(20, 2)", "1234567890123.45", Decimal("1234567890123.45")),
        ("decimal(20, 2)", Decimal("0.1000"), Decimal("0.1")),
        ("double precision", Decimal("0.1"), Decimal("0.1")),
        ("boolean", True, True),
        ("date", "0027-01-31", date(27, 1, 31)),
        ("date", "31.01.2027", date(2027, 1, 31)),
        ("date", datetime(2027, 1, 31, tzinfo=UTC), date(2027, 1, 31)),
        ("timestamp(6)", "2027-01-31T09:00:00.25+01:00", datetime(2027, 1, 31, 8, 0, 0, 250000, tzinfo=UTC)),
        ("timestamp", datetime(2027, 1, 31, 8), datetime(2027, 1, 31, 8, tzinfo=UTC)),
        ("blob", "AP8=", "AP8="),
        ("text", {"a": [Decimal("0.10")]}, '{"a":[0.10]}'),
    ],
)
def test_a_value_comes_back_as_it_went(erp, sql, declared, given, read):
    sql(f"create table t (v {declared.replace('blob', 'bytea') if sql.kind == 'postgresql' else declared} null)")
    assert not erp.write([{"v": given}])
    assert erp.query("select v from t") == [{"v": read}]
    assert not erp.write([{"v": given}, {"v": None}] * 20)
    assert erp.query("select v from t where v is not null") == [{"v": read}] * 21


@pytest.mark.parametrize(
    ("declared", "given"),
    [
        ("text", "a\ud800"),
        ("integer", Decimal("1.5")),
        ("bigint", 2**63),
        ("decimal(30, 2)", Decimal(1) / 3),
        ("decimal(5, 2)", "1,50"),
        ("double precision", 2**53 + 1),
        ("date", "2027-01-31 08:00"),
        ("date", "01/02/2027"),
    ],
)
def test_a_value_is_never_rounded_or_guessed(erp, sql, declared, given):
    sql(f"create table t (v {declared})")
    [refused] = erp.write([{"v": given}])
    assert str(given) not in refused.cause
    assert sql("select * from t") == []


@only("postgresql", "mysql")
@pytest.mark.parametrize(
    ("declared", "given"),
    [("varchar(3)", "abc "), ("decimal(5, 2)", "1.005"), ("timestamp(0)", "2027-01-31 08:00:00.5")],
)
def test_a_server_never_cuts_a_value(erp, sql, declared, given):
    sql(f"create table t (v {declared})")
    [refused] = erp.write([{"v": given}])
    assert given in refused.detail
    assert sql("select * from t") == []


def test_a_full_batch_keeps_its_order_and_finds_its_bad_records(erp, table):
    records = [{"id": n % 90, "name": f"n{n}", "n": str(n % 100)} for n in range(120)]
    records[50]["name"], records[70]["n"] = "n40", "100"
    assert [refused.position for refused in erp.write(records, ["id"])] == [50, 70]
    assert table() == sorted((n % 90, f"n{n}", n % 100) for n in range(30, 120) if n not in (50, 70))


@only("postgresql")
def test_postgresql_takes_a_full_batch_of_moments_and_labels(erp, sql):
    sql("drop type if exists mood; create type mood as enum ('glad'); create table t (a timestamptz, b mood, c text)")
    record = {"a": datetime(1880, 1, 1, tzinfo=BERLIN), "b": "glad", "c": ""}
    refused = erp.write([record] * 40 + [record | {"b": "sad"}, record | {"c": "\x00"}, record | {"c": "\ud800"}])
    assert [each.position for each in refused] == [40, 41, 42]
    assert erp.query("select * from t") == [record] * 40


@only("postgresql")
@pytest.mark.parametrize(
    "texts", [["NULL", "", None, " {a,b} ", "佐藤"], ['"', "\\", "a\n\t\x01", "\\n", "NULL", None]]
)
def test_postgresql_takes_a_full_batch_of_any_text(erp, sql, texts):
    sql("create table t (n int, v text)")
    assert not erp.write([{"n": n, "v": text} for n, text in enumerate(texts * 10)])
    assert sql("select * from t order by n") == list(enumerate(texts * 10))


@pytest.mark.parametrize("kind", [PostgreSQLCoercer, SQLiteCoercer])
@pytest.mark.parametrize(("zoned", "scale"), [(False, None), (True, None), (False, 0)])
def test_fitting_times_at_once_agrees_with_fitting_each(kind, zoned, scale):
    coercer, column = kind(BERLIN), Column("v", "datetime", zoned=zoned and kind is not SQLiteCoercer, scale=scale)
    clocks = [datetime(2027, 10, 31, 2, 30, fold=1), datetime(987, 1, 1, microsecond=1000), datetime.max]
    times = [clock.replace(tzinfo=zone) for clock in clocks for zone in (None, BERLIN, UTC)]
    for values in product([*times, None], repeat=2):
        at_once = coercer.coerce(values, column)
        with patch.object(coercer, "coerce_at_once", return_value=None):
            assert repr((list(at_once[0]), at_once[1])) == repr(coercer.coerce(values, column))


@only("postgresql")
def test_postgresql_takes_labels_of_a_type_that_the_user_may_not_name(erp, sql):
    sql("create schema closed; create type closed.size as enum ('big'); create table t (a closed.size)")
    sql("grant insert on t to pg_monitor")
    erp.execute("set role pg_monitor")
    assert not erp.write([{"a": "big"}] * 40)
    assert sql("select a::text from t") == [("big",)] * 40


@pytest.mark.parametrize("coercer", [Coercer(UTC), SQLiteCoercer(UTC)], ids=["server", "sqlite"])
@given(
    st.sampled_from([Column("v", kind) for kind in ["integer", "decimal", "float", "date", "datetime"]] + [CENTS]),
    st.one_of(
        st.lists(st.none() | values, min_size=1, max_size=3)
        for values in [
            st.from_regex(r"-?[0-9]{0,17}(\.[0-9]{0,3})?", fullmatch=True),
            st.from_regex(r"(20[0-9]{2}-[01][0-2]-[0-3][01])?", fullmatch=True),
            st.integers() | st.decimals(allow_nan=False, allow_infinity=False) | st.decimals(-9, 9, places=2),
            st.dates(),
            st.datetimes().map(lambda time: time.isoformat(" ", "seconds")),
        ]
    ),
)
def test_fitting_a_column_at_once_agrees_with_fitting_each_value(coercer, column, values):
    fitted, faults = coercer.coerce(values, column)
    with patch.object(coercer, "coerce_at_once", return_value=None):
        assert (list(fitted), faults) == coercer.coerce(values, column)


@only("postgresql")
def test_postgresql_takes_json_arrays_and_uuids(erp, sql):
    sql("create table t (a jsonb, b int[], c uuid, d uuid)")
    record = {"a": [{"n": Decimal("0.10")}], "b": [1, 2], "c": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}
    assert not erp.write([record | {"d": ""}])
    assert erp.query("select * from t") == [record | {"d": None}]


def test_a_batch_too_large_for_one_statement(erp, sql):
    names = [f"c{n}" for n in range(40)]
    sql(f"create table t ({', '.join(f'{name} text' for name in names)})")
    assert not erp.write([dict.fromkeys(names, "x") | {"c0": "x" * 20_000}] * 1000)
    assert sql("select count(*) from t") == [(1000,)]


@only("mysql")
def test_a_table_that_cannot_roll_back_is_refused(erp, sql):
    sql("create table t (id int) engine = MyISAM")
    with pytest.raises(StepError, match="Use InnoDB"):
        erp.write([{"id": 1}])


def test_a_statement_quotes_values_only_in_its_detail(erp, table):
    assert erp.execute("insert into t values (1, :name, 1)", name="private") == 1
    for statement in ["insert into t values (2, :name, 1)", "insert into t valeus (:name)"]:
        with pytest.raises(StepError) as raised:
            erp.execute(statement, name="private")
        assert "private" not in raised.value.message
    assert table() == [(1, "private", 1)]


@only("postgresql", "mysql")
def test_a_procedure_may_commit(erp, sql, table):
    body = "begin insert into t values (given, 'a', 1); commit; end"
    sql("create procedure put(given int) " + (body if sql.kind == "mysql" else f"language plpgsql as $${body}$$"))
    erp.execute("call put(:id)", id=7)
    assert table() == [(7, "a", 1)]
