"""Small files go to a database together, yet each record fails as it would if its file came alone."""

from tests.connectors.database.conftest import opened
from tests.connectors.database.test_duplicate_keys import WRITE, file
from tests.failed_records.conftest import FILES
from tests.support.databases import scratch_database
from tests.support.flows import FakeHost, run


def test_records_that_lack_a_part_of_their_key_do_not_replace_each_other(payroll):
    payroll.sql("create table hours (id integer, day integer, hours integer, primary key (id, day))")
    save = WRITE | {"connection": "hr", "from": "files", "table": "hours", "key": ["id", "day"]}
    payroll.build([FILES | {"different_columns": "empty"}, save])
    for hours in (7, 8):
        payroll.drop(f"{hours}a.csv", f"id,day,hours\n1,1,{hours}\n")
        payroll.drop(f"{hours}b.csv", f"id,hours\n2,{hours}\n")
        payroll.run()
    assert [item["record"]["hours"] for item in payroll.items()] == ["7", "8"]


def test_the_database_sees_a_record_that_a_later_file_replaces(tmp_path):
    files = [file("monday.csv", ("7", "-1"), ("8", "5")), file("tuesday.csv", ("7", "200"))]
    with scratch_database("postgresql", tmp_path) as sql, opened(sql.url) as erp:
        sql("create table t (id integer primary key, pay integer check (pay > 0))")
        ran = run([WRITE], FakeHost({"erp": erp.driver}), given=files)
    assert ran.failure.message == "Record 1 (monday.csv, line 2): It breaks one of the table's rules."
