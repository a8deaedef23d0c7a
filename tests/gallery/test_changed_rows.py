import pytest

from tests.gallery.conftest import collect, names_in, only, time_type
from tests.support.zones import process_zone  # noqa: F401

BLANKS = {"database": "erp", "table": "suppliers", "changed_at": "updated_at", "to": "outbox"}


class Suppliers:
    def __init__(self, sql, use, outbox, column_type):
        self.sql, self.outbox = sql, outbox
        sql(f"create table suppliers (id integer primary key, name varchar(40), updated_at {column_type})")
        self.feed = use("changed-rows-to-file", **BLANKS)

    def put(self, number, name, stamp):
        self.sql(f"delete from suppliers where id = {number}")
        self.sql(f"insert into suppliers values ({number}, '{name}', {repr(stamp) if stamp else 'null'})")

    def send(self):
        self.feed.go()
        return [row["name"] for row in collect(self.outbox)]


@pytest.fixture
def suppliers(sql, use, outbox):
    return Suppliers(sql, use, outbox, time_type(sql))


def test_the_run_after_a_failed_one_sends_its_rows_and_no_others(engine, suppliers, outbox):
    suppliers.put(1, "Old", "2020-05-05 10:00:00")
    suppliers.put(2, "Recent", "2027-01-04 07:59:00")
    suppliers.put(3, "Unstamped", None)
    assert suppliers.send() == ["Old", "Recent", "Unstamped"]
    suppliers.put(1, "Renamed", "2027-01-04 08:10:00")
    engine.move_to("09:00")
    away = outbox.rename(outbox.with_name("away"))
    suppliers.feed.go("failed")
    away.rename(outbox)
    suppliers.put(4, "New", "2027-01-04 09:30:00")
    engine.move_to("10:00")
    assert suppliers.send() == ["Renamed", "New"]
    suppliers.feed.go()
    assert names_in(outbox) == []


def test_rows_stamped_in_the_stored_second_or_committed_late_come_next_time(engine, suppliers):
    suppliers.put(1, "Early", "2027-01-04 09:59:59")
    engine.move_to("10:00:02")
    assert suppliers.send() == ["Early"]
    suppliers.put(2, "Committed late", "2027-01-04 10:00:00")
    suppliers.put(3, "Same second", "2027-01-04 10:00:02")
    engine.move_to("11:00")
    assert suppliers.send() == ["Committed late", "Same second"]


def test_no_row_is_lost_in_the_hour_that_the_databases_clock_repeats(api, engine, sql, suppliers):
    api.put("/connections/erp", sql.document(time_zone="Europe/Berlin"))
    suppliers.put(1, "Summer time", "2027-10-31 02:40:00")
    engine.move_to("00:50", days=300)
    assert suppliers.send() == ["Summer time"]
    suppliers.put(2, "Winter time", "2027-10-31 02:00:00")
    engine.move_to("01:50", days=300)
    assert suppliers.send() == ["Winter time"]


@pytest.mark.parametrize("process_zone", ["Europe/Berlin", "America/Los_Angeles"], indirect=True)
@pytest.mark.usefixtures("process_zone")
def test_the_same_rows_are_read_whatever_the_zone_of_the_machine(suppliers):
    suppliers.put(1, "Before", "2027-01-08 05:54:59")
    suppliers.put(2, "Looked back at", "2027-01-08 05:55:00")
    suppliers.put(3, "Later that day", "2027-01-10 08:00:00")
    suppliers.feed.api.patch(f"{suppliers.feed.path}/parameters", {"lastRunTime": "2027-01-10T06:00:00Z"})
    assert suppliers.send() == ["Looked back at", "Later that day"]


def test_a_column_of_bare_dates_loses_no_change_made_later_that_day(engine, sql, use, outbox):
    suppliers = Suppliers(sql, use, outbox, "date")
    suppliers.put(1, "Morning", "2027-01-04")
    assert suppliers.send() == ["Morning"]
    suppliers.put(2, "Evening", "2027-01-04")
    engine.move_to("20:00")
    assert suppliers.send() == ["Evening"]


@only("sqlite")
def test_a_second_attempt_in_the_same_second_writes_a_file_of_its_own(api, engine, suppliers, outbox):
    suppliers.put(1, "Alder", "2027-01-04 07:00:00")
    first, second = suppliers.feed.go(), suppliers.feed.go(reprocess=True, parameters={"lastRunTime": "1970-01-01"})
    assert set(names_in(outbox)) == {f"suppliers-20270104-080000-{run['id']}.csv" for run in (first, second)}


def test_odd_names_stay_names(sql, use, outbox):
    mark = "`" if sql.kind == "mysql" else '"'
    table, key, stamp, name = "a; drop {{ 1 }}", "order", "when :x", "it's 100%"
    q = {text: f"{mark}{text}{mark}" for text in (table, key, stamp, name)}
    sql(f"create table {q[table]} ({q[key]} integer, {q[stamp]} {time_type(sql)}, {q[name]} text, secret text)")
    sql(f"insert into {q[table]} values (1, '2027-01-01 10:00:00', 'Alder', 'hidden')")
    blanks = {"table": table, "changed_at": stamp, "key": [key], "columns": [name], "file_name": "../{{ run.id }}{"}
    run = use("changed-rows-to-file", **BLANKS | blanks).go()
    assert names_in(outbox) == [f"___{{{{ run.id }}}}{{-20270104-080000-{run['id']}.csv"]
    assert collect(outbox) == [{key: "1", name: "Alder"}]
