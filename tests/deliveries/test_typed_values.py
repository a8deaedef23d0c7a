"""A run with typed values remembers nothing, yet the target must end with the source's latest value."""

import pytest

from tests.deliveries.conftest import INSERT
from tests.failed_records.conftest import CHANGED, POST, READ

UPSERT = INSERT | {"id": "upsert", "from": "changed", "table": "salaries", "key": ["id"]}
PARAMETERS = [{"name": "month", "type": "number", "default": 3}]
TYPED = {"mode": "adhoc", "parameters": {"month": 1}}


@pytest.fixture(autouse=True)
def salaries(payroll):
    payroll.sql("create table salaries (id integer primary key, name text, pay integer)")


@pytest.mark.parametrize("reprocess", [False, True])
def test_a_change_that_it_sent_is_undone_when_the_source_changes_back(payroll, reprocess):
    payroll.build(READ, CHANGED, UPSERT, POST, parameters=PARAMETERS).succeed()
    payroll.sql("update people set pay = 100 where id = 1")
    payroll.succeed(**TYPED, reprocess=reprocess)
    payroll.sql("update people set pay = 10 where id = 1")
    payroll.bank.paid.clear()
    payroll.succeed()
    payroll.succeed()
    assert (payroll.sql("select pay from salaries where id = 1"), payroll.bank.paid) == ([(10,)], [(1, 10)])


def test_reading_another_month_does_not_make_the_usual_one_be_paid_again(payroll):
    read = READ | {"sql": "select id, name, pay * :month as pay from people", "bind": {"month": "{{ params.month }}"}}
    payroll.build(read, CHANGED, UPSERT, POST, parameters=PARAMETERS).succeed()
    payroll.succeed(**TYPED)
    payroll.succeed()
    assert payroll.sql("select pay from salaries order by id") == [(30,), (60,), (90,)]
    assert [pay for _, pay in payroll.bank.paid] == [30, 60, 90, 10, 20, 30]
