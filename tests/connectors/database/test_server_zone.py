"""A connection's zone, and a server whose clock shows another time."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from console.connections import store
from console.connectors.database import clocks
from console.flows.errors import StepError
from console.flows.host import RunFacts
from runs.operations.connections import editing, testing
from tests.connectors.database.conftest import only, opened
from tests.support.flows import FakeHost, run

NEW_YORK = "America/New_York"


@pytest.fixture
def keep(sql):
    """Sets the zone that the server's sessions start with."""
    database = f"alter database {sql.engine.url.database}"
    yield lambda zone: sql(f"{database} set timezone = '{zone}'")
    sql(f"{database} reset timezone")


@only("postgresql")
@pytest.mark.parametrize(("own", "taken"), [(NEW_YORK, NEW_YORK), ("Etc/UTC", "UTC"), ("JST-9", "Asia/Tokyo")])
def test_a_new_connection_takes_the_zone_of_its_server(db, sql, keep, own, taken):
    keep(own)
    connection = editing.save("erp", sql.document(), by=None)
    with connection.open() as driver:
        assert driver.zone_name == taken
    message = testing.test(connection, by=None).message
    assert (message.count(f"({taken})"), "change the" in message) == (2, False)
    keep("Europe/Berlin")
    moved = sql.document(url=f"{sql.url}?sslmode=prefer")
    assert editing.save("erp", moved, by=None).document()["time_zone"] == taken


@only("postgresql")
def test_a_zone_that_is_given_is_kept_and_both_clocks_are_shown(pages, sql, keep):
    keep("Asia/Tokyo")
    assert "Take it from the server" in pages.get("/connections/-/new/database/").text
    typed = {"name": "ERP", "url": sql.url, "test": ""}
    page = pages.post("/connections/-/new/database/", typed | {"time_zone": "UTC"}, follow=True).text
    assert "(Asia/Tokyo), and this connection" in page
    assert "(UTC). If the database stores times by its own clock" in page
    assert store.named("erp").settings["time_zone"] == "UTC"
    pages.post("/connections/erp/", typed | {"time_zone": ""})
    assert store.named("erp").settings["time_zone"] == "Asia/Tokyo"


@only("mysql", "sqlite")
def test_every_database_has_a_zone_once_it_is_tested(db, sql):
    assert testing.test(editing.save("erp", sql.document(), by=None), by=None).ok
    zone = ZoneInfo(store.named("erp").settings["time_zone"])
    [(now,)] = sql("select current_timestamp")
    assert abs((datetime.fromisoformat(str(now)).replace(tzinfo=zone) - datetime.now(UTC)).total_seconds()) < 60


@pytest.mark.parametrize("name", [NEW_YORK, "America/Havana", "Europe/London", "Australia/Sydney", "Asia/Kolkata"])
def test_a_zone_with_no_name_is_known_by_its_offsets(name):
    zone = ZoneInfo(name)
    now = datetime(2027, 1, 15, tzinfo=zone)
    found = clocks.matching(
        lambda moments: [moment.astimezone(zone).utcoffset().total_seconds() for moment in moments],
        clocks.ServerClock(now, "SYSTEM", now.tzname()),
    )
    assert found.key == name


@only("postgresql")
@pytest.mark.parametrize("given", ["", "UTC"])
def test_a_default_that_tickwell_causes_is_read_as_the_present(sql, keep, given):
    keep(NEW_YORK)
    sql("create table t (id int, at timestamp default now())")
    with opened(sql.url, time_zone=given) as erp:
        erp.write([{"id": 1}])
        [row] = erp.query("select at, now() from t")
    assert abs((row["now"] - row["at"]).total_seconds()) < 60


@only("postgresql")
@pytest.mark.parametrize("last", ["params.last", "run.previous_success_time"])
@pytest.mark.parametrize(
    ("given", "declared", "held_back", "minutes", "ids"),
    [
        ("", "timestamp", False, 5, [2]),
        ("UTC", "timestamp", True, 5, [2]),
        ("UTC", "timestamptz", True, 5, [2]),
        ("UTC", "timestamptz", False, 5, [2]),
        ("UTC", "timestamp", False, 6 * 60, [2]),
        ("UTC", "timestamp", False, 5, None),
    ],
)
def test_no_change_is_missed_because_the_server_is_behind(sql, keep, last, given, declared, held_back, minutes, ids):
    keep(NEW_YORK)
    sql(f"create table t (id int, at {declared} default now())")
    sql("insert into t values (1, now() - interval '3 hours'), (2, default)")
    query = 'select id from t where "at" >= :since or "at" is null'
    steps = [
        {"id": "r", "type": "sql_query", "connection": "erp", "sql": query},
        *[{"id": "changed", "type": "only_changed", "from": "r", "key": ["id"]}] * held_back,
        {"id": "keep", "type": "assign", "parameter": "last", "value": "{{ run.started_at }}"},
    ]
    steps[0]["bind"] = {"since": f"{{{{ {last} - minutes({minutes}) }}}}"}
    now = datetime.now(UTC)
    with opened(sql.url, time_zone=given) as erp:
        host = FakeHost({"erp": erp.driver}, {"last": now}, run=RunFacts(1, 1, now, now, now, now))
        ran = run(steps, host, parameters=[{"name": "last", "type": "datetime"}])
    if ids:
        assert [record["id"] for record in ran.records("r")] == ids
    else:
        assert "changes would be missed" in ran.failure.message


@only("sqlite")
@pytest.mark.parametrize("zone", ["Europe/Berlin", NEW_YORK])
@pytest.mark.parametrize("since", ["params.last", 'params.last | format("YYYY-MM-DD HH:mm:ss")'])
def test_a_watermark_with_no_zone_is_bound_as_its_clock_read(sql, zone, since):
    sql("create table t (id int, at text)")
    query = {"connection": "erp", "sql": "select * from t where at > :since", "bind": {"since": f"{{{{ {since} }}}}"}}
    steps = [
        {"id": "r", "type": "sql_query", **query},
        {"id": "keep", "type": "assign", "parameter": "last", "value": "{{ r.records | max('at') }}"},
    ]
    with opened(sql.url, time_zone=zone) as erp:
        host = FakeHost({"erp": erp.driver})
        for id in (1, 2):
            sql(f"insert into t values ({id}, '2026-07-01 10:0{id}:00')")
            ran = run(steps, host, parameters=[{"name": "last", "type": "datetime"}])
            assert [record["id"] for record in ran.records("r")] == [id]


@only("mysql")
def test_mysql_without_zone_tables_is_never_an_hour_out(sql):
    sql("create table t (at timestamp null, plain datetime)")
    with opened(sql.url, time_zone=NEW_YORK) as erp:
        erp.driver._name_for_zone = ""
        for query in ["select date(at) from t", "select 1 from t where at >= '2026-07-01'"]:
            with pytest.raises(StepError, match="mysql_tzinfo_to_sql"):
                erp.query(query)
        assert erp.query("select at, date(plain) from t where at > now() - interval 1 day") == []
    with opened(sql.url, time_zone="Asia/Tokyo") as erp:
        assert erp.query("select date(at) from t") == []


@pytest.mark.parametrize("operator", [">", ">="])
@pytest.mark.parametrize("behind", [0, 5])
def test_rows_stamped_by_any_clock_are_each_read_once(sql, operator, behind):
    sql(f"create table t (id int, at {'timestamp' if sql.kind == 'postgresql' else 'datetime'})")
    query = {"sql": f"select id from t where at {operator} :since", "bind": {"since": "{{ params.last }}"}}
    steps = [
        {"id": "r", "type": "sql_query", "connection": "erp", **query},
        {"id": "keep", "type": "assign", "parameter": "last", "value": "{{ run.started_at }}"},
    ]
    with opened(sql.url, time_zone="UTC") as erp:
        host = FakeHost({"erp": erp.driver})
        for hour, added in enumerate([[1], [2, 3], [], [4]]):
            now = datetime(2026, 7, 1, 12 + hour, tzinfo=UTC)
            for id in added:
                sql(f"insert into t values ({id}, '{now - timedelta(hours=behind, minutes=9 - id):%F %T}')")
            host.run = RunFacts(hour, hour, now, now, now, now)
            ran = run(steps, host, parameters=[{"name": "last", "type": "datetime"}])
            assert [record["id"] for record in ran.records("r")] == added
            assert ("from before the last run" in ran.report("r").message) == bool(behind and hour and added)
