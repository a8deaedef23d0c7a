"""The tests have no server of either. A recording connection shows what the real libraries are handed."""

import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from unittest.mock import Mock

import oracledb
import pymssql
import pytest
import sqlalchemy
import time_machine
from oracledb.errors import _Error
from pymssql._mssql import substitute_params
from sqlalchemy.dialects import mssql, oracle

from console.connectors.database import errors
from console.connectors.database.declaration import DatabaseConnection
from console.connectors.database.driver import driver_for
from console.flows.errors import StepError
from tests.connectors.database.conftest import Session, opened

SUMMER = datetime(2027, 7, 1, 12, 0, 0, 123456, tzinfo=UTC)
WINTER = datetime(2027, 1, 1, 12, tzinfo=UTC)
MOMENT = """'YYYY-MM-DD"T"HH24:MI:SS.FF6TZH:TZM'"""


class Cursor:
    rowcount = 1

    def __init__(self, server):
        self.server, self.sizes, self.description, self.rows = server, (), None, []

    def setinputsizes(self, *sizes):
        self.sizes = sizes

    def parse(self, sql):
        self.description = self.server.description

    def execute(self, sql, *values, **_):
        if self.server.is_mssql:
            sql = substitute_params(sql, *values).decode()
        self.server.sent.append(SimpleNamespace(sql=sql, values=values and values[0], sizes=self.sizes))
        answer = next((rows for words, rows in self.server.answers.items() if words in sql), None)
        if isinstance(answer, Exception):
            raise answer
        self.rows = list(answer or ())
        self.description = self.server.description if "from t" in sql else None

    executemany = execute

    def fetchmany(self, size=None):
        rows, self.rows = self.rows, []
        return rows

    fetchall = fetchmany

    def fetchone(self):
        return self.rows[0]

    def close(self):
        pass


class Recorded(Session):
    """A connection in New York with one table, `t`. `answers` has the rows for statements that hold some words."""

    def __init__(self, scheme, columns, answers):
        url = f"{scheme}://user@127.0.0.1/erp"
        settings = DatabaseConnection(code="erp", name="ERP", url=url, time_zone="America/New_York")
        super().__init__(driver := driver_for(url)(settings))
        self.is_mssql, self.answers, self.sent, self.description = scheme == "mssql", answers, [], None
        driver.engine = sqlalchemy.create_engine(driver.url)
        driver.errors = (driver.engine.dialect.loaded_dbapi.Error, UnicodeError)
        driver.raw = Mock(cursor=lambda: Cursor(self))
        driver.inspector = Mock(
            get_table_names=lambda _: ["t"],
            get_view_names=lambda _: [],
            has_table=lambda name, _: name == "t",
            get_pk_constraint=lambda *_: {"constrained_columns": ["id"]},
            get_columns=lambda *_: [{"name": name, "type": type} for name, type in columns.items()],
        )

    def last(self, start):
        return next(each for each in reversed(self.sent) if each.sql.startswith(start))


@pytest.fixture
def ora():
    columns = {
        "id": oracle.NUMBER(9, 0),
        "price": oracle.NUMBER(10, 2),
        "free": oracle.NUMBER(),
        "ratio": oracle.FLOAT(binary_precision=100),
        "code": oracle.CHAR(5),
        "notes": oracle.CLOB(),
        "day": oracle.DATE(),
        "at": oracle.TIMESTAMP(),
        "milli": oracle.TIMESTAMP(),
        "zoned": oracle.TIMESTAMP(timezone=True),
    }
    answers = {"all_tab_columns": [("AT", 6), ("MILLI", 3), ("ZONED", 6)], "NLS_CHARACTERSET": [("WE8MSWIN1252",)]}
    with time_machine.travel(WINTER):
        yield Recorded("oracle", columns, answers)


@pytest.fixture
def ms():
    columns = {
        "id": (mssql.INTEGER(), 0),
        "price": (mssql.MONEY(), 4),
        "name": (mssql.VARCHAR(9), 0),
        "notes": (mssql.NVARCHAR(), 0),
        "data": (mssql.VARBINARY(), 0),
        "day": (mssql.DATE(), 0),
        "old": (mssql.DATETIME(), 3),
        "small": (mssql.SMALLDATETIME(), 0),
        "at": (mssql.DATETIME2(), 7),
        "zoned": (mssql.DATETIMEOFFSET(), 7),
        "guid": (mssql.UNIQUEIDENTIFIER(), 0),
    }
    details = [(name, scale, "SQL_Latin1_General_CP1_CI_AS", 1252) for name, (_, scale) in columns.items()]
    return Recorded("mssql", {name: type for name, (type, _) in columns.items()}, {"sys.columns": details})


def unfit(erp, cases):
    refused = {each.position: each.cause for each in erp.write([{name: value} for name, value, _ in cases])}
    return [case for position, case in enumerate(cases) if case[2] not in refused.get(position, "")]


def described(*columns):
    class Info(SimpleNamespace):
        def __getitem__(self, _):
            return self.name

    facts = {"scale": 0, "precision": 0, "is_json": False, "is_oson": False}
    return [Info(name=name, type_code=getattr(oracledb, f"DB_TYPE_{type}"), **facts) for name, type in columns]


@pytest.mark.parametrize(("protocol", "is_tls"), [("tcps", True), ("TCPS", True), ("tcp", False)])
def test_oracle_speaks_tls_when_asked_to(protocol, is_tls):
    def first_byte():
        with listener, listener.accept()[0] as link:
            return link.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(10)
        url = f"oracle://u:pw@127.0.0.1:{listener.getsockname()[1]}/?service_name=erp&protocol={protocol}"
        heard = pool.submit(first_byte)
        with pytest.raises(StepError, match="can't be reached"), opened(url):
            pass
    assert (heard.result() == b"\x16") == is_tls


@pytest.mark.parametrize("rest", ["?service_name=erp&protocol=tls", "erp?service_name=erp", "?service_name=a)(b"])
def test_oracle_refuses_an_address_that_it_would_misread(rest):
    with pytest.raises(StepError, match="An option after"), opened(f"oracle://u:pw@127.0.0.1:1/{rest}"):
        pass


def test_oracle_columns_have_the_names_that_queries_give(ora):
    [id, *_] = ora.driver.columns("T")
    assert (id.name, id.primary_key, ora.driver.quote(id.name)) == ("ID", True, '"ID"')


def test_oracle_binds_each_value_as_its_column(ora):
    long, third = "x" * 5000, Decimal(1) / 3
    record = {
        "code": "A",
        "price": "12.50",
        "free": "0.5",
        "ratio": third,
        "notes": long,
        "at": SUMMER,
        "zoned": SUMMER,
    }
    assert not ora.write([record, dict.fromkeys(record) | {"code": "B"}], ["code"])
    sent = ora.last("MERGE")
    assert sent.sql == (
        'MERGE INTO "T" t USING dual ON (t."CODE" = :1) WHEN MATCHED THEN UPDATE SET t."PRICE" = :2, t."FREE" = :3, '
        f't."RATIO" = :4, t."NOTES" = :5, t."AT" = :6, t."ZONED" = TO_TIMESTAMP_TZ(:7, {MOMENT}) '
        'WHEN NOT MATCHED THEN INSERT ("CODE", "PRICE", "FREE", "RATIO", "NOTES", "AT", "ZONED") '
        f"VALUES (:8, :9, :10, :11, :12, :13, TO_TIMESTAMP_TZ(:14, {MOMENT}))"
    )
    clock, text = datetime(2027, 7, 1, 8, 0, 0, 123456), "2027-07-01T12:00:00.123456+00:00"
    first = ("A", Decimal("12.50"), Decimal("0.5"), third, long, clock, text)
    assert sent.values == [first * 2, ("B", *[None] * 6) * 2]
    types = [size and size.name.removeprefix("DB_TYPE_") for size in sent.sizes]
    assert types == ["CHAR", "NUMBER", "NUMBER", "NUMBER", "CLOB", "TIMESTAMP", None] * 2


def test_oracle_changes_no_value(ora):
    cases = [
        ("price", "12.505", "decimal places"),
        ("id", "1.5", "whole number"),
        ("day", SUMMER, "finer fraction"),
        ("milli", SUMMER, "finer fraction"),
        ("code", "Łódź", "can't store"),
    ]
    assert unfit(ora, cases) == []


def test_oracle_binds_times_whole_and_at_the_offset_of_the_session(ora):
    ora.execute(
        "update t set day = :w where zoned >= :s and at >= :s and id = :yes; -- done", w=WINTER, s=SUMMER, yes=True
    )
    assert ora.last("ALTER").sql == "ALTER SESSION SET TIME_ZONE = '-05:00'"
    sent, summer = ora.last("update"), SUMMER.replace(tzinfo=None)
    assert sent.sql.endswith("id = :4")
    assert sent.values == [datetime(2027, 1, 1, 7), summer.replace(hour=7), summer.replace(hour=8), 1]
    assert sent.sizes == (None, oracledb.DB_TYPE_TIMESTAMP, oracledb.DB_TYPE_TIMESTAMP, None)
    ora.execute("insert into t (id, at, zoned) values (nvl(:id, 1), :s, :s)", id=1, s=SUMMER)
    assert ora.last("insert").values == [1, summer.replace(hour=8), summer.replace(hour=7)]
    with pytest.raises(StepError, match="both sides of a clock change"):
        ora.execute("insert into t (at, zoned) select :s, :w from dual", s=SUMMER, w=WINTER)


def test_oracle_values_are_read_as_they_are(ora):
    columns = [
        ("A", "TIMESTAMP_TZ", "2027-07-01T14:00:00.123456+02:00", "2027-07-01 14:00:00.123456+02:00"),
        ("B", "TIMESTAMP_LTZ", "2027-07-01T07:00:00.000000-05:00", "2027-07-01 08:00:00-04:00"),
        ("C", "DATE", datetime(2027, 7, 1), "2027-07-01 00:00:00-04:00"),
        ("D", "BINARY_FLOAT", 0.10000000149011612, "0.1"),
        ("E", "INTERVAL_DS", timedelta(hours=-25), "-1 01:00:00"),
        ("F", "INTERVAL_YM", oracledb.IntervalYM(0, -2), "-0-2"),
    ]
    ora.description = described(*(column[:2] for column in columns))
    ora.answers["from t"] = [tuple(column[2] for column in columns)]
    [row] = ora.query("select * from t -- all")
    assert list(map(str, row.values())) == [column[3] for column in columns]
    assert ora.last("SELECT").sql == (
        f'SELECT TO_CHAR("A", {MOMENT}) AS "A", TO_CHAR("B", {MOMENT}) AS "B", "C", "D", "E", "F" '
        "FROM (select * from t\n)"
    )
    ora.description = described(("SHAPE", "OBJECT"))
    with pytest.raises(StepError, match="“SHAPE” holds objects"):
        ora.query("select * from t")


@pytest.mark.parametrize(
    ("said", "cause"),
    [("ORA-00001: unique", errors.DUPLICATE), ("ORA-20001: no", errors.RULE), ("DPY-4011: closed", errors.LOST)],
)
def test_oracle_errors_have_their_causes(ora, said, cause):
    error = _Error(said, code=int(said[4:9]) if said.startswith("ORA") else 0)
    assert ora.driver.diagnose(oracledb.DatabaseError(error)) is cause


@pytest.mark.parametrize(
    ("sql", "binds", "sent"),
    [
        ("a not like '%done%'", {}, "a not like '%done%'"),
        ("a like '%s%(x)s' + :b", {"b": "%d'"}, "a like '%s%(x)s' +  N'%d'''"),
        ("a = 1-:b", {"b": -1}, "a = 1- -1"),
        ("a = :b", {"b": "C:\\\nD"}, "a =  N'C:\\\\\n\nD'"),
        ("old >= :b", {"b": WINTER}, "old >=  '2027-01-01T07:00:00'"),
        ("old >= :b", {"b": date(2027, 1, 2)}, "old >=  '20270102'"),
        (
            "at >= :b or [zoned] >= :b",
            {"b": SUMMER},
            "at >=  CAST('2027-07-01T08:00:00.123456' AS datetime2) or [zoned] >=  '2027-07-01T08:00:00.123456-04:00'",
        ),
    ],
)
def test_sql_server_gets_the_statement_that_was_written(ms, sql, binds, sent):
    ms.query(f"select a from t where {sql}", **binds)
    assert ms.last("select").sql == f"select a from t where {sent}"
    ms.execute(f"update t set a = 1 where {sql}", **binds)
    assert ms.last("update").sql == f"update t set a = 1 where {sent}"


def test_sql_server_gives_a_procedure_its_times_whole(ms):
    ms.execute("exec put :id, :at", id=7, at=SUMMER)
    sent = "DECLARE @tickwell2 datetimeoffset =  '2027-07-01T08:00:00.123456-04:00'; exec put  7, @tickwell2"
    assert ms.last("DECLARE").sql == sent


def test_sql_server_gets_each_value_whole(ms):
    assert not ms.write(
        [{"id": 1, "price": "0.0001", "data": "YQ==", "day": "", "at": SUMMER, "zoned": "2027-07-01 08:00"}], ["id"]
    )
    assert ms.last("MERGE").sql == (
        "MERGE INTO [t] WITH (HOLDLOCK) AS t USING (VALUES ( 1, 0.0001, 0x61, NULL, "
        "CAST('2027-07-01T08:00:00.123456' AS datetime2), '2027-07-01T08:00:00-04:00')) "
        "AS s ([id], [price], [data], [day], [at], [zoned]) ON t.[id] = s.[id] WHEN MATCHED THEN UPDATE SET "
        "t.[price] = s.[price], t.[data] = s.[data], t.[day] = NULL, t.[at] = s.[at], t.[zoned] = s.[zoned] "
        "WHEN NOT MATCHED THEN INSERT ([id], [price], [data], [day], [at], [zoned]) "
        "VALUES (s.[id], s.[price], s.[data], NULL, s.[at], s.[zoned]);"
    )


def test_sql_server_changes_no_value(ms):
    cases = [
        ("price", "1.00005", "4 decimal places"),
        ("name", "Łódź", "can't store"),
        ("notes", "a\0b", "can't store"),
        ("old", SUMMER, "finer fraction"),
        ("old", "2027-01-01 00:00:00.999", "finer fraction"),
        ("small", "2027-01-01 00:00:30", "whole minutes"),
        ("guid", "7", "not a UUID"),
    ]
    assert unfit(ms, cases) == []
    assert not ms.write([{"name": "Müller", "notes": "Łódź", "old": "2027-01-01 00:00:00.997"}])


def test_sql_server_updates_by_an_identity(ms):
    ms.answers |= {"NOT MATCHED": pymssql.OperationalError(544, b"IDENTITY_INSERT is OFF"), "COUNT(*)": [(1,)]}
    assert not ms.write([{"id": 1, "price": 2}], ["id"])
    assert ms.last("MERGE").sql.endswith("WHEN MATCHED THEN UPDATE SET t.[price] = s.[price];")
    ms.answers["COUNT(*)"] = [(0,)]
    [refused] = ms.write([{"id": 2, "price": 2}], ["id"])
    assert refused.detail.endswith("The database says: IDENTITY_INSERT is OFF.")


def test_sql_server_reads_a_real_as_its_shortest_decimal(ms):
    ms.description = [("a",), ("b",)]
    ms.answers |= {"describe_first": [(1, "real"), (2, "float")], "from t": [(0.10000000149011612, 1234567.125)]}
    assert ms.query("select a, b from t") == [{"a": Decimal("0.1"), "b": Decimal("1234567.125")}]


def test_oracle_does_no_calendar_work_at_a_fixed_offset(ora):
    columns = [{"name": "seen", "type": oracle.TIMESTAMP(local_timezone=True)}, {"name": "day", "type": oracle.DATE()}]
    ora.driver.inspector.get_columns = lambda *_: columns
    for sql in ["select trunc(t.seen) from t", "select 1 from t where seen >= date '2027-07-01'"]:
        with pytest.raises(StepError, match="AT TIME ZONE 'America/New_York'"):
            ora.query(sql)
    assert ora.query("select trunc(seen at time zone 'America/New_York'), trunc(day), seen from t") == []


def test_sql_server_mixes_no_two_results_and_leaves_no_transaction_open(ms):
    with pytest.raises(StepError, match="second SELECT"):
        ms.query("select id from t select price from t")
    assert ms.query("with a as (select id from t) select [select] from a union all select (select 1)") == []
    ms.execute("begin tran delete t")
    assert ms.sent[-1].sql == "WHILE @@TRANCOUNT > 1 COMMIT TRAN"
