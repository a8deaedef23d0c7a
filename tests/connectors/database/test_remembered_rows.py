"""Rows that release 0.1.0 delivered still count as unchanged. The digests are the ones that it made."""

from tests.connectors.database.conftest import opened
from tests.support.flows import FakeHost, run

COLUMNS = {
    "id integer": "1",
    "name char(5)": "'ab'",
    "price decimal(9, 2)": "12.50",
    "ratio float": "0.1",
    "paid boolean": "true",
    "day date": "'2027-07-01'",
    "at timestamp(3) null": "'2027-07-01 08:00:00.250'",
    "opens time(2)": "'08:30:00.50'",
}
REMEMBERED = {
    "sqlite": ("a738804d6bc98d8d5481637209972369", "82e3720468461d4aa751086816f8da12"),
    "postgresql": ("a738804d6bc98d8d5481637209972369", "23bce23568809e3315ab8e17be7ee861"),
    "mysql": ("a738804d6bc98d8d5481637209972369", "b94dbb511a679c6aa3fce79cb7f80b1f"),
}


def test_a_row_is_held_back(sql):
    sql(f"create table t ({', '.join(COLUMNS)})")
    steps = [
        {"id": "r", "type": "sql_query", "connection": "erp", "sql": "select * from t"},
        {"id": "changed", "type": "only_changed", "from": "r", "key": ["id", "at"]},
    ]
    with opened(sql.url, time_zone="Asia/Tokyo") as erp:
        erp.execute(f"insert into t values ({', '.join(COLUMNS.values())})")
        host = FakeHost({"erp": erp.driver})
        host.memory.kept["changed"] = dict([REMEMBERED[sql.kind]])
        ran = run(steps, host)
    assert (len(ran.records("r")), ran.records("changed")) == (1, [])
