from datetime import UTC, datetime
from decimal import Decimal

import pytest

from console.flows.errors import StepError
from tests.connectors.database.conftest import only, opened
from tests.support.zones import process_zone  # noqa: F401


def test_binds_are_found_outside_strings_and_comments_only(erp):
    found = erp.query("select ':a 100% %s ?' as one, :b as two /* :c */, 7 % 4 as \"x:d\" -- it's :e\n;", b="'; --")
    assert found == [{"one": ":a 100% %s ?", "two": "'; --", "x:d": 3}]


@only("postgresql")
def test_postgresql_casts_arrays_and_quoting(erp):
    sql = r"select :x::int + 1 as n, $q$ :y $1 $q$ as d, E'\':z' as e, 2 = any(:ids) as has /* /* :p */ :q */"
    assert erp.query(sql, x="4", ids=[1, 2]) == [{"n": 5, "d": " :y $1 ", "e": "':z", "has": True}]


@only("mysql")
def test_mysql_quoting(erp):
    assert erp.query("select 'a\\':b' as `:c`, :d as d # :e", d="\\'") == [{":c": "a':b", "d": "\\'"}]


@pytest.mark.parametrize(("name", "count"), [(None, 1), ("a", 1), ("b", 0)])
def test_a_bind_may_be_optional(erp, name, count):
    assert len(erp.query("select 1 where :name is null or 'a' = :name", name=name)) == count


def test_a_bind_with_no_value_is_named(erp):
    with pytest.raises(StepError, match=":since, but no value"):
        erp.query("select :since")


@pytest.mark.parametrize(
    "statement",
    [
        "delete from t",
        "drop table t",
        "select 1; delete from t",
        "with gone as (delete from t returning *) select * from gone",
        "with one as (select 1) delete from t",
        "select * into u from t",
        "pragma user_version = 5",
    ],
)
def test_a_query_changes_nothing(erp, sql, statement):
    sql("create table t as select 1 as id")
    with pytest.raises(StepError):
        erp.query(statement)
    assert erp.query("select * from t") == [{"id": 1}]
    assert erp.execute("delete from t") == 1


@only("postgresql", "mysql")
def test_a_query_cannot_write_through_a_function(erp, sql):
    sql("create table t as select 1 as id")
    body = "begin delete from t; return 1; end"
    sql("create function wipe() returns int " + (body if sql.kind == "mysql" else f"language plpgsql as '{body}'"))
    with pytest.raises(StepError, match="only reading is allowed"):
        erp.query("select wipe()")
    assert sql("select * from t") == [(1,)]


@only("mysql")
def test_a_query_cannot_write_a_file(erp, tmp_path):
    with pytest.raises(StepError, match="only reads"):
        erp.query(f"select 1 /*! into outfile '{tmp_path}/x' */")


@pytest.mark.parametrize(("month", "hour"), [(1, 7), (7, 6)])
@pytest.mark.parametrize("zoned", [False, True])
@pytest.mark.usefixtures("process_zone")
def test_times_are_bound_and_read_in_the_zone_of_the_connection(sql, month, hour, zoned):
    types = {"sqlite": ["datetime"] * 2, "postgresql": ["timestamp", "timestamptz"], "mysql": ["datetime", "timestamp"]}
    sql(f"create table t (at {types[sql.kind][zoned]})")
    moment = datetime(2027, month, 10, hour, tzinfo=UTC)
    with opened(sql.url, time_zone="Europe/Berlin") as erp:
        assert not erp.write([{"at": moment}])
        assert erp.query("select at from t where at >= :since and at <= :since", since=moment) == [{"at": moment}]
        assert erp.query("select at from t") == [{"at": moment}]
    if not zoned:
        assert str(sql("select at from t")[0][0]) == f"2027-0{month}-10 08:00:00"


@only("sqlite")
def test_a_time_is_compared_as_sqlite_stores_it(erp, sql):
    sql("create table t as select '2027-01-10 08:00:00' as at")
    for since in [datetime(2027, 1, 10, 6, tzinfo=UTC), datetime(2027, 1, 10, 8, 0, 0, 500, tzinfo=UTC)]:
        assert erp.query("select * from t where at >= :since", since=since) == [{"at": "2027-01-10 08:00:00"}]


def test_a_decimal_is_bound_as_a_number(erp):
    assert erp.query("select 1 as yes where 2 * 5 > :limit", limit=Decimal("9.5")) == [{"yes": 1}]


@only("postgresql")
def test_postgresql_values(erp):
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    [row] = erp.query(
        f"select 12345678901234567890.123456789, '{uuid}'::uuid, '{{\"a\": [0.10]}}'::jsonb, '1 month'::interval,"
        " array[0.1::float8], 'NaN'::float8, '08:30'::time"
    )
    exact = Decimal("12345678901234567890.123456789")
    assert list(row.values()) == [exact, uuid, {"a": [Decimal("0.10")]}, "1 mon", [Decimal("0.1")], "NaN", "08:30:00"]


@only("mysql")
def test_mysql_values(erp, sql):
    sql("create table t (a decimal(40, 9), b bit(1), c time)")
    sql("insert into t values (12345678901234567890.123456789, 1, '-30:00:00')")
    assert erp.query("select * from t") == [{"a": Decimal("12345678901234567890.123456789"), "b": 1, "c": "-30:00:00"}]


def test_two_columns_of_one_name_are_refused(erp):
    with pytest.raises(StepError, match="two columns called “id”"):
        erp.query("select 1 as id, 2 as id")


def test_a_query_with_no_rows_still_names_its_fields(erp):
    with erp.driver.query("select 1 as id where 1 = 0", {}, erp.control) as rows:
        assert (rows.fields, list(rows.batches)) == (["id"], [])


def test_rows_stream_and_the_rest_can_be_left(erp, sql):
    sql("create table t (n integer)")
    erp.write([{"n": n} for n in range(1000)])
    with erp.driver.query("select a.n from t a, t b, t c, t d", {}, erp.control) as rows:
        assert len(next(rows.batches)) == 1000
    assert erp.query("select count(*) as n from t") == [{"n": 1000}]


def test_an_error_names_what_is_missing(erp):
    with pytest.raises(StepError, match="suppliers"):
        erp.query("select * from suppliers")


def test_tables_and_columns_are_listed_and_quoted(erp, sql):
    name = 'Odd "%s :x'
    table, column = erp.driver.quote("T` 100%"), erp.driver.quote(name)
    erp.execute(f"create table {table} (id integer primary key, {column} varchar(9), price decimal(5, 2), day date)")
    assert "T` 100%" in erp.driver.tables()
    columns = [("id", "integer", True), (name, "text", False), ("price", "decimal", False), ("day", "date", False)]
    assert [column[:3] for column in erp.driver.columns("T` 100%")] == columns
    erp.write([{"id": 1, name: "a"}], ["id"], "T` 100%")
    assert erp.query(f"select {column} from {erp.driver.quote_table('T` 100%')}") == [{name: "a"}]


@only("postgresql")
def test_a_table_in_another_schema(erp, sql):
    sql("create schema hr; create table hr.staff (id int primary key)")
    assert "hr.staff" in erp.driver.tables()
    erp.write([{"id": 1}], ["id"], "HR.Staff")
    assert sql("select * from hr.staff") == [(1,)]
