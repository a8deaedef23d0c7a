"""No database takes a bound value for another, and finds or deletes the wrong rows."""

from datetime import UTC, datetime

import pytest

from console.flows.errors import StepError
from tests.connectors.database.conftest import only, opened


@pytest.fixture
def ids(sql, erp):
    sql("create table t (id int, code varchar(9), day date)")
    sql("insert into t values (0, 'ABC', '2027-03-01'), (1, '7X', '2027-03-02'), (2, '007', null)")
    return lambda where, **binds: [
        row["id"] for row in erp.query(f"select id from t where {where} order by 1", **binds)
    ]


def test_a_list_stands_for_its_items(ids, erp):
    assert ids("id >= :least and id IN ( :some ) and id < :most", least=1, some=[0, 1, 2], most=2) == [1]
    assert ids("id in (:some)", some=[2]) == [2]
    assert ids("id in (:some)", some=[]) == []
    with pytest.raises(StepError, match="NOT IN would match every row"):
        erp.execute("delete from t where code not in (:kept)", kept=[])
    assert erp.execute("delete from t where code not in (:kept)", kept=["ABC", "007"]) == 1
    assert ids("true") == [0, 2]


def test_text_that_would_be_guessed_at_is_refused(ids):
    for where, value in [("day >= :v", "02/03/2027"), ("day between :v and :v", "1.3.2027"), ("id > :v", "1,50")]:
        with pytest.raises(StepError) as caught:
            ids(where, v=value)
        assert value not in caught.value.message
    assert ids("day >= :day and id > :id and code > :code", day="2027-03-02", id="0", code="02/03/2027") == [1]


@only("mysql", "sqlite")
def test_text_equals_no_number_and_a_time_is_none(ids):
    assert ids("id = :v", v="abc") == ids("id = :v", v="") == []
    assert ids(":v = '' or id = :v", v="") == [0, 1, 2]
    with pytest.raises(StepError, match="number"):
        ids("id >= :v", v=datetime(2027, 1, 1, tzinfo=UTC))


@only("mysql")
def test_a_number_matches_only_text_that_reads_as_it(ids, erp):
    assert ids("t.code = :v or code between :v and :v", v=7) == [2]
    assert erp.execute("delete from t where code = :v", v=0) == 0
    assert ids("code in (:v)", v=[0, 7]) == ids("not code not in (:v)", v=[0, 7]) == [2]
    assert ids("code not in (:v)", v=[0, 7]) == ids("code <> :v", v=7) == ids(":v != code", v=7) == [0, 1]
    assert ids("code in (:v)", v=[0, "7X"]) == [1]
    assert ids("id in (:v)", v=["abc", "2"]) == [2]
    assert erp.execute("delete from t where code in (:v)", v=[0, 1]) == 0


@only("mysql")
@pytest.mark.parametrize("where", ["trim(code) = :v", "upper(code) in (:v)", "(id, code) = (0, :v)"])
def test_nor_is_text_in_a_formula_taken_for_a_number(ids, erp, where):
    for columns in ("id", "cast(id as float) as id"):
        with pytest.raises(StepError, match="take text for a number"):
            erp.query(f"select {columns} from t where {where}", v=0)
    with pytest.raises(StepError, match="take text for a number"):
        erp.execute(f"delete from t where {where}", v=0)
    assert ids(where, v="0") == []
    assert ids(":v = '' or :v = 'all' or id = :v", v=2) == [2]
    assert ids("id >= :v and cast(code as unsigned) >= 0", v=0) == [0, 1, 2]


@only("mysql")
def test_a_long_number_matches_no_neighbour(sql, erp):
    sql("create table t (code varchar(20))")
    sql("insert into t values ('90071992547409920'), ('90071992547409921')")
    for where, value in [("code = :v", 90071992547409921), ("code in (:v)", [90071992547409921, 1])]:
        assert erp.query(f"select code from t where {where}", v=value) == [{"code": "90071992547409921"}]


def test_a_list_of_times_is_matched_as_times(ids):
    days = [datetime(2027, 3, 1, tzinfo=UTC), datetime(2027, 3, 5, tzinfo=UTC)]
    assert (ids("day in (:v)", v=days), ids("day not in (:v)", v=days)) == ([0], [1])


@only("mysql")
def test_a_user_needs_no_more_than_to_select_from_a_view(ids, sql):
    database = sql.engine.url.database
    user = database[:32]
    sql("create or replace view v as select id, code, cast(day as datetime) as at from t")
    sql(f"create user {user}@'127.0.0.1'")
    try:
        sql(f"grant select on {database}.v to {user}@'127.0.0.1'")
        url = sql.engine.url.set(username=user)._replace(password=None).render_as_string()
        with opened(url, time_zone="Europe/Berlin") as erp:
            query = "select id, year(v.at) as year from v where at > :since and code > :code or code = :code"
            found = erp.query(query, since=datetime(2026, 7, 1, tzinfo=UTC), code=7)
    finally:
        sql(f"drop user {user}@'127.0.0.1'")
    assert found == [{"id": 2, "year": None}]
