"""From a file to a column and back to a day, a time stays what its clock showed."""

from datetime import date

from tests.connectors.database.conftest import opened
from tests.support.flows import FakeHost, run


def test_a_time_with_no_zone_is_stored_as_it_was_written_and_read_as_that_day(sql):
    sql(f"create table t (seen {'datetime' if sql.url.startswith(('mysql', 'maria')) else 'timestamp'})")
    days = {"day": "{{ row.seen | date_only }}", "month": "{{ row.seen.month }}"}
    steps = [
        {"id": "times", "type": "map", "from": "given", "fields": {"seen": "{{ row.seen | date }}"}},
        {"id": "write", "type": "sql_write", "connection": "db", "from": "times", "table": "t"},
        {"id": "read", "type": "sql_query", "connection": "db", "sql": "select seen from t order by seen"},
        {"id": "days", "type": "map", "from": "read", "fields": days},
    ]
    with opened(sql.url, time_zone="Europe/Berlin") as session:
        given = [{"seen": "2027-02-01 00:00"}, {"seen": "2027-07-01 09:00"}]
        ran = run(steps, FakeHost({"db": session.driver}), given=given)
    assert ran.records("days") == [{"day": date(2027, 2, 1), "month": 2}, {"day": date(2027, 7, 1), "month": 7}]
    assert [str(seen) for (seen,) in sql("select seen from t order by seen")] == [
        "2027-02-01 00:00:00",
        "2027-07-01 09:00:00",
    ]
