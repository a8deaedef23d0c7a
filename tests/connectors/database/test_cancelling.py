import pytest

from console.flows.errors import StepError
from console.flows.host import Halted
from tests.connectors.database.conftest import opened

ENDLESS = "select sum(a.n + b.n + c.n + d.n) from t a, t b, t c, t d"


@pytest.fixture
def table(erp, sql):
    sql("create table t (n integer primary key)")
    erp.write([{"n": n} for n in range(1000)])


def test_a_halt_breaks_off_a_query(erp, table):
    erp.halt_soon()
    with pytest.raises(Halted):
        erp.query(ENDLESS)


def test_a_halt_breaks_off_a_statement(erp, table):
    erp.halt_soon()
    with pytest.raises(Halted):
        erp.execute(f"create table u as {ENDLESS}")
    assert "u" not in erp.driver.tables()


def test_a_halt_ends_the_wait_for_a_lock(erp, sql, table):
    with sql.engine.connect() as other:
        other.exec_driver_sql("begin")
        other.exec_driver_sql("delete from t")
        erp.halt_soon()
        with pytest.raises(Halted):
            erp.write([{"n": 1}], ["n"])


@pytest.mark.parametrize("statement", ["write", "execute"])
def test_the_wait_for_a_lock_has_a_limit(sql, table, statement):
    with sql.engine.connect() as other, opened(sql.url, lock_wait=1) as erp:
        other.exec_driver_sql("begin")
        other.exec_driver_sql("delete from t")
        with pytest.raises(StepError, match=r"holding a lock .* at most 1 second for one"):
            erp.write([{"n": 1}], ["n"]) if statement == "write" else erp.execute("drop table t")
