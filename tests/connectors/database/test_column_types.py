"""Each type of column is read as the value that it is, and takes no value that it would change."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import pymysql
import pytest

from console.connectors.database.mysql import driver
from console.flows.errors import StepError
from console.flows.records.values import as_text
from tests.connectors.database.conftest import only, opened

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
NEW_YEAR = datetime(2027, 1, 1, tzinfo=UTC)

# The column's type, what it holds as SQL, and the value that is read and can be written back.
HELD = {
    "postgresql": [
        ("timestamptz", "'infinity'", "infinity"),
        ("timestamp", "'-infinity'", "-infinity"),
        ("date", "'infinity'", "infinity"),
        ("date[]", "'{2027-01-01,infinity}'", [date(2027, 1, 1), "infinity"]),
        ("timestamptz", "'2027-01-01 00:00Z'", NEW_YEAR),
        ("time", "'24:00'", "24:00:00"),
        ("timetz", "'08:30+01'", "08:30:00+01:00"),
        ("money", "-1234.5", Decimal("-1234.50")),
        ("money", "7", Decimal("7.00")),
        ("real", "12345.67", Decimal("12345.67")),
        ("numeric(3, -2)", "1200", Decimal(1200)),
        ("numeric[]", "'{{1,2.5},{NULL,3}}'", [[1, Decimal("2.5")], [None, 3]]),
        ("bool[]", "'{t,f}'", [True, False]),
        ("text[]", "'{}'", []),
        ("bytea[]", "array['\\x00ff'::bytea]", ["AP8="]),
        ("mood[]", "'{glad,\"so so\"}'", ["glad", "so so"]),
        ("cents[]", "'{1.50}'", [Decimal("1.50")]),
        ("daterange", "'[2027-01-01,)'", "[2027-01-01,)"),
        ("int4multirange", "'{[1,3),[5,7)}'", "{[1,3),[5,7)}"),
        ("interval", "'1 month 90 seconds'", "1 mon 00:01:30"),
        ("inet", "'10.0.0.1/8'", "10.0.0.1/8"),
        ("bit(3)", "'101'", "101"),
        ("xml", "'<a/>'", "<a/>"),
        ("point", "'(1,2)'", "(1,2)"),
        ("uuid", f"'{UUID}'", UUID),
    ],
    "mysql": [
        ("float", "12345.67", Decimal("12345.67")),
        ("float", "16777216", Decimal(16777216)),
        ("float(7, 2)", "12345.67", Decimal("12345.67")),
        ("double", "0.1", Decimal("0.1")),
        ("double(7, 2)", "0.1", Decimal("0.1")),
        ("decimal(30, 2)", "-12345678901234567890.50", Decimal("-12345678901234567890.50")),
        ("tinyint", "-128", -128),
        ("boolean", "1", 1),
        ("smallint unsigned", "65535", 65535),
        ("mediumint", "-8388608", -8388608),
        ("int", "null", None),
        ("bigint unsigned", "18446744073709551615", 2**64 - 1),
        ("bit(9)", "257", 257),
        ("year", "2027", 2027),
        ("date", "'2027-01-01'", date(2027, 1, 1)),
        ("date", "'0000-00-00'", None),
        ("datetime(3)", "'0000-00-00'", None),
        ("datetime(6)", "'2027-01-01 00:00:00.000005'", NEW_YEAR + timedelta(microseconds=5)),
        ("timestamp null", "from_unixtime(1798761600)", NEW_YEAR),
        ("time(2)", "'-100:00:01.5'", "-100:00:01.50"),
        ("time", "'00:00'", "00:00:00"),
        ("enum('2', '1')", "'1'", "1"),
        ("set('a', 'b')", "'a,b'", "a,b"),
        ("varbinary(2)", "x'00ff'", "AP8="),
        ("text", "'é😀%'", "é😀%"),
    ],
    "sqlite": [
        ("date", "'2027-01-01 00:00:00'", date(2027, 1, 1)),
        ("datetime", "'2027-01-01T00:00:00Z'", NEW_YEAR),
        ("time", "'08:30'", "08:30"),
        ("money", "12.5", Decimal("12.5")),
        ("interval", "'1 day'", "1 day"),
        ("varbinary(2)", "x'00ff'", "AP8="),
        ("string", "'A7'", "A7"),
        ("", "'007'", "007"),
    ],
}
# The column's type, a value, and what its refusal says.
EVERYWHERE = [
    ("date", 46000, "is not a date"),
    ("timestamp", 46000, "is not a date"),
    ("decimal(12, 2)", Decimal("33.3333"), "more than the 2 decimal places"),
    ("decimal(5, 2)", 1000, "too large"),
    ("numeric(5)", "1.5", "decimal places"),
    ("varchar(3)", "abcd", "longer than the 3"),
    ("timestamp(0)", "2027-01-31 08:00:00.5", "finer fraction"),
    ("time", 830, "not a time of day"),
    ("time", "08:30+01:00", "more than a time of day"),
    ("time", NEW_YEAR, "not a time of day"),
    ("time(0)", "08:30:00.5", "finer fraction"),
]
UNFIT = {
    "postgresql": [
        ("money", "1.005", "decimal places"),
        ("real", 16777217, "more digits"),
        ("numeric(3, -2)", 1250, "multiple of 100"),
        ("cents", "1.005", "decimal places"),
        ("short", "abc ", "longer than the 3"),
        ("second", "2027-01-31 08:00:00.5", "finer fraction"),
        ("numeric(5, 2)[]", [Decimal("1.005")], "holds an item that has more than"),
        ("int[]", [Decimal("1.5")], "not a whole number"),
        ("uuid", "7", "not a UUID"),
    ],
    "mysql": [
        ("float", 16777217, "more digits"),
        ("double(7, 2)", "1.005", "decimal places"),
        ("year", 27, "written in full"),
        ("enum('a', 'b')", "2", "not one of the choices"),
        ("set('a', 'b')", "3", "not one of the choices"),
    ],
    "sqlite": [("string", "007", "would change"), ("uuid", "1e5", "would change"), ("money", "n/a", "not a number")],
}


@pytest.fixture(scope="module", autouse=True)
def own_types(scratch):
    if scratch.kind == "postgresql":
        scratch("create type mood as enum ('glad', 'so so'); create domain cents as numeric(5, 2)")
        scratch("create domain short as varchar(3); create domain second as timestamp(0)")


def table_of(sql, cases):
    sql(f"create table t ({', '.join(f'c{n} {case[0]}' for n, case in enumerate(cases))})")


def test_values_are_read_as_they_are_and_can_be_written_back(erp, sql):
    table_of(sql, held := HELD[sql.kind])
    sql(f"insert into t values ({', '.join(literal for _, literal, _ in held)})")
    record = {f"c{n}": value for n, (_, _, value) in enumerate(held)}
    assert erp.query("select * from t") == [record]
    assert [erp.query(f"select {name} from t")[0][name] for name in record] == list(record.values())
    assert not erp.write([record] * 2)
    assert erp.query("select * from t") == [record] * 3


def test_no_column_changes_a_value(erp, sql):
    table_of(sql, cases := EVERYWHERE + UNFIT[sql.kind])
    refused = {each.position: each.cause for each in erp.write([{f"c{n}": case[1]} for n, case in enumerate(cases)])}
    assert [case for n, case in enumerate(cases) if case[2] not in refused.get(n, "")] == []
    assert sql("select count(*) from t") == [(0,)]


def test_a_time_of_day_is_taken_as_people_write_it(erp, sql):
    sql("create table t (v time)")
    assert not erp.write([{"v": text} for text in ["8:30:00", " 08:30:00 ", "8:30:00 PM", "12:05:00 am"]])
    assert [row["v"] for row in erp.query("select v from t")] == ["08:30:00", "08:30:00", "20:30:00", "00:05:00"]


@only("postgresql")
def test_times_beyond_the_calendar_leave_the_others_as_times(erp):
    sql = "select unnest('{2027-01-01 00:00Z,infinity,0044-03-15 00:00Z BC}'::timestamptz[]) as at"
    assert [row["at"] for row in erp.query(sql)] == [NEW_YEAR, "infinity", "0044-03-15 00:00:00+00 BC"]


@only("mysql")
def test_a_query_of_floats_keeps_its_order_and_can_be_left(erp, sql):
    sql("create table t (v float)")
    erp.write([{"v": Decimal(n) / 100 + 12345} for n in range(1000)])
    found = erp.query("select v from t where v > :least and '%?' <> :text order by v desc", least=12354, text="?")
    assert [row["v"] for row in found] == [Decimal(n) / 100 + 12345 for n in range(999, 900, -1)]
    with erp.driver.query("select a.v from t a, t b, t c, t d", {}, erp.control) as rows:
        assert len(next(rows.batches)) == 1000
    assert erp.query("select count(*) as n from t") == [{"n": 1000}]


@only("mysql")
def test_the_server_cuts_no_result_short(erp):
    numbers = "with recursive n (i) as (select 1 union all select i + 1 from n where i < 1500)"
    [row] = erp.query(f"{numbers} select count(*) as n, length(group_concat(repeat('x', 999))) as size from n")
    assert row == {"n": 1500, "size": 1500 * 1000 - 1}


def test_a_time_is_read_in_the_zone_of_the_connection(sql):
    zoned = {"postgresql": "timestamptz", "mysql": "timestamp null", "sqlite": "datetime"}[sql.kind]
    sql(f"create table t (a {'timestamp' if sql.kind == 'postgresql' else 'datetime'}, b {zoned})")
    with opened(sql.url, time_zone="Australia/Sydney") as erp:
        erp.write([{"a": datetime(2027, 7, 1, 0, 30), "b": datetime(2027, 7, 1, 0, 30)}])
        [row] = erp.query("select * from t")
    assert [time.isoformat() for time in row.values()] == ["2027-07-01T00:30:00+10:00"] * 2
    assert {time.tzinfo for time in row.values()} == {ZoneInfo("Australia/Sydney")}


def test_never_stays_never_in_any_zone(sql):
    sql(f"create table t (at {'timestamp' if sql.kind == 'postgresql' else 'datetime'})")
    sql("insert into t values ('9999-12-31 23:59:59')")
    with opened(sql.url, time_zone="America/New_York") as erp:
        erp.write(records := erp.query("select * from t"))
    assert as_text(records[0]["at"]) == "9999-12-31T23:59:59Z"
    assert sql("select count(distinct at), count(*) from t") == [(1, 2)]


@only("postgresql", "mysql")
def test_moments_are_exact_on_both_sides_of_a_clock_change(sql):
    sql(f"create table t (at {'timestamptz' if sql.kind == 'postgresql' else 'timestamp null'}, day date)")
    twice = [datetime(2027, 11, 7, hour, 30, tzinfo=UTC) for hour in (5, 6)]  # 01:30 in New York
    times = [datetime(2027, 7, 1, tzinfo=UTC), *twice, datetime(2027, 12, 1, tzinfo=UTC)]
    with opened(sql.url, time_zone="America/New_York") as erp:
        erp.write([{"at": time} for time in times])
        for first, last in [(0, 3), (0, 1), (2, 3), (0, 2)]:
            found = erp.query("select day, at from t where at between :a and :b", a=times[first], b=times[last])
            assert [row["at"].astimezone(UTC) for row in found] == times[first : last + 1]


@only("mysql")
@pytest.mark.parametrize("month", [1, 7])
def test_a_statement_writes_both_kinds_of_time_in_any_season(sql, month):
    sql("create table t (a timestamp null, b datetime, made datetime default now())")
    at = datetime(2027, month, 1, tzinfo=UTC)
    with opened(sql.url, time_zone="America/New_York") as erp:
        erp.execute("insert into t (a, b) values (:at, :at)", at=at)
        [row] = erp.query("select * from t where a = :at and b = :at", at=at)
    assert (row["a"], row["b"]) == (at, at)
    assert abs(row["made"] - datetime.now(UTC)) < timedelta(minutes=30)


@only("mysql")
def test_a_server_that_prepares_nothing_is_still_read(erp, sql, monkeypatch):
    sql("create table t as select 1 as id, cast(1.5 as float) as v")
    monkeypatch.setattr(driver, "PreparedStatement", Mock(side_effect=pymysql.OperationalError(1461, "Too many")))
    assert erp.query("select id from t") == [{"id": 1}]
    with pytest.raises(StepError, match="FLOAT with all its digits"):
        erp.query("select v from t")


@only("mysql")
def test_mysql_does_calendar_work_in_the_zone_and_guesses_no_moment(sql):
    sql("create table t (at timestamp null, day datetime)")
    second = datetime(2027, 11, 7, 6, 30, tzinfo=UTC)
    with opened(sql.url, time_zone="America/New_York") as erp:
        erp.write([{"at": second, "day": second}])
        # As on a server that has its zone tables, where the session would show the same clock at this moment.
        erp.driver._name_for_zone = "-05:00"
        [row] = erp.query("select at, hour(day) as hour from t where at >= :since and day > '2027-01-01'", since=second)
        assert (row["at"].astimezone(UTC), row["hour"]) == (second, 1)
        assert erp.query("select hour(t.at) as hour from t") == [{"hour": 1}]
        with pytest.raises(StepError, match="hour that repeats"):
            erp.query("select at, date(at) as day from t")


@only("sqlite")
@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("at >= :a", [2, 3, 4, 5, 6]),
        (':a <= t.at and "at" < :b', [2, 3, 4]),
        ("at between :a and :b", [2, 3, 4, 5]),
        ("not at > :a", [0, 1, 2]),
        ("(at = :b) -- at = :a", [5]),
    ],
)
def test_sqlite_compares_times_however_they_are_written(erp, sql, condition, ids):
    stored = ["2020-01-01", "2027-01-10T00:30+01:00", "2027-01-10", "2027-01-10T07:00", "2027-01-10 07:59:59.5"]
    sql("create table t (id integer, at text)")
    erp.write([{"id": id, "at": at} for id, at in enumerate([*stored, "2027-01-10T08:00:00Z", "2030-01-01", None])])
    a = datetime(2027, 1, 10, tzinfo=UTC)
    assert [row["id"] for row in erp.query(f"select id from t where {condition}", a=a, b=a.replace(hour=8))] == ids


@only("sqlite")
def test_sqlite_keeps_a_bound_fraction_and_compares_no_time_with_a_number(erp, sql):
    sql("create table t (at datetime, n integer)")
    sql("insert into t values ('2027-01-01T00:00', 1798761600)")
    later = NEW_YEAR.replace(microsecond=5)
    assert erp.execute("update t set at = :later where at = :before", later=later, before=NEW_YEAR) == 1
    assert erp.query("select at from t") == [{"at": later}]
    with pytest.raises(StepError, match="unixepoch"):
        erp.query("select * from t where n >= :since", since=NEW_YEAR)
    assert len(erp.query("select * from t where n >= unixepoch(:since)", since=NEW_YEAR)) == 1
