"""Parameters, event times and memory move only with success."""

import csv
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from runs.lifecycle import leases
from tests.support.feeds import Feed, ical

COUNTER = {
    "parameters": [
        {"name": "count", "type": "number", "default": 0},
        {"name": "step", "type": "number", "default": 1},
    ],
    "steps": [
        {"id": "add", "type": "assign", "parameter": "count", "value": "{{ params.count + params.step }}"},
        {"id": "check", "type": "message", "text": "{{ 1 / params.step }}"},
    ],
}


@pytest.fixture
def counter(engine, api):
    return Feed(api, **COUNTER)


def test_runs_in_sequence_read_the_parameters_when_they_start(engine, counter):
    runs = [counter.submit() for _ in range(3)]
    assert counter.history() == ["submit queued", "submit waiting", "submit waiting"]
    engine.work()
    assert [counter.run(run)["parameters_before"]["count"] for run in runs] == [0, 1, 2]
    assert counter.get("parameters") == {"count": 3, "step": 1}


def test_a_typed_value_holds_for_one_run_but_what_it_assigns_is_kept(engine, counter):
    run = counter.submit(parameters={"step": "0.10000000000000000001"})
    engine.work()
    kept = {"count": Decimal("0.10000000000000000001"), "step": 1}
    assert counter.get("parameters") == counter.run(run)["parameters_after"] == kept


def test_an_assignment_before_a_failing_step_is_not_kept(engine, api, counter):
    api.patch(f"{counter.path}/parameters", {"count": 5})
    run = counter.submit(parameters={"count": 9, "step": 0})
    engine.work()
    assert counter.run(run)["status"] == "failed"
    assert counter.get("parameters")["count"] == 5


def test_a_value_that_a_person_sets_during_a_run_is_not_overwritten(engine, api, counter):
    counter.submit()
    job = engine.claim()
    api.patch(f"{counter.path}/parameters", {"count": 0})
    engine.finish(job)
    assert counter.get("parameters")["count"] == 0


def test_an_ad_hoc_run_neither_waits_nor_changes_a_parameter(engine, counter):
    counter.submit()
    engine.claim()
    counter.submit(mode="adhoc")
    engine.work()
    assert counter.history() == ["submit running", "adhoc succeeded"]
    assert counter.get("parameters")["count"] == 0


def test_a_worker_that_lost_its_lease_records_nothing(engine, counter):
    counter.submit()
    job = engine.claim()
    leases.give_up(engine.writer.worker_id)
    engine.finish(job)
    assert counter.history() == ["submit interrupted"]
    assert counter.get("parameters")["count"] == 0


@pytest.mark.parametrize(
    ("typed", "cause"), [({"cuont": 1}, "This integration has count, step"), ({"count": "many"}, "number")]
)
def test_a_bad_parameter_is_refused_by_name(counter, typed, cause):
    refusal = counter.post("runs", {"parameters": typed}, status=422)
    assert refusal["errors"][0]["field"] == f"parameters.{next(iter(typed))}"
    assert cause in refusal["detail"]


def test_event_times_cover_a_failed_hour(engine, api):
    text = "{{ run.previous_event_time }} {{ run.previous_success_time }} {{ run.event_time }}"
    steps = [{"id": "times", "type": "message", "text": text}, COUNTER["steps"][1]]
    feed = Feed(api, steps, parameters=COUNTER["parameters"])
    feed.start(ical("FREQ=HOURLY;BYHOUR=9,10,11"))
    for hour, step in [(9, 1), (10, 0), (11, 1)]:
        api.patch(f"{feed.path}/parameters", {"step": step})
        engine.run_until(f"{hour}:30")
        feed.submit(mode="adhoc", parameters={"step": 1})
    seen = [run["steps"][0]["message"] for run in feed.runs() if run["trigger"] == "schedule"]
    assert [text.replace("2027-01-04T", "").replace(":00:00Z", "") for text in seen] == [
        "1970-01-01T00 1970-01-01T00 09",
        "09 09 10",
        "10 09 11",
    ]


class Suppliers(Feed):
    """The sample's flow, on a database and a folder that the test controls."""

    def __init__(self, api, engine, folder):
        self.engine, self.database, self.outbox = engine, folder / "erp.sqlite3", folder / "outbox"
        self.outbox.mkdir()
        self.sql("create table suppliers (id integer primary key, name text, updated_at text)")
        api.put("/connections/erp", {"type": "database", "url": f"sqlite:///{self.database}"})
        api.put("/connections/outbox", {"type": "folder", "path": str(self.outbox)})
        steps = [
            {
                "id": "suppliers",
                "type": "sql_query",
                "connection": "erp",
                "sql": "select * from suppliers where updated_at >= :since order by id",
                "bind": {"since": "{{ params.lastRunTime - minutes(5) }}"},
            },
            {"id": "changed", "type": "only_changed", "from": "suppliers", "key": ["id"]},
            {"id": "remember", "type": "assign", "parameter": "lastRunTime", "value": "{{ run.started_at }}"},
            {"id": "file", "type": "write_file", "from": "changed", "connection": "outbox", "path": "{{ run.id }}.csv"},
        ]
        super().__init__(api, steps, parameters=[{"name": "lastRunTime", "type": "datetime", "default": "1970-01-01"}])

    def sql(self, *statement):
        with closing(sqlite3.connect(self.database)) as database, database:
            database.execute(*statement)

    def put(self, number, name, clock):
        self.sql("insert or replace into suppliers values (?, ?, ?)", (number, name, f"2027-01-04 {clock}"))

    def send(self, **submission):
        run = self.submit(**submission)
        self.engine.work()
        with (self.outbox / f"{run}.csv").open(newline="") as file:
            return [row["name"] for row in csv.DictReader(file)]

    def fail(self):
        away = self.outbox.rename(self.outbox.with_name("away"))
        run = self.submit()
        self.engine.work()
        away.rename(self.outbox)
        assert self.run(run)["status"] == "failed"


@pytest.fixture
def suppliers(api, engine, tmp_path):
    feed = Suppliers(api, engine, tmp_path)
    feed.put(1, "Old", "06:00:00")
    feed.put(2, "Recent", "07:59:00")
    assert feed.send() == ["Old", "Recent"]
    return feed


def test_rows_stamped_in_the_stored_second_or_committed_late_are_sent_once(engine, suppliers):
    suppliers.put(3, "Same second", "08:00:00")
    suppliers.put(4, "Committed late", "07:59:58")
    engine.move_to("08:01")
    assert suppliers.send() == ["Same second", "Committed late"]
    assert suppliers.send() == []


def test_what_a_failed_run_saw_is_sent_by_the_next(suppliers):
    suppliers.put(2, "Renamed", "08:00:00")
    suppliers.put(3, "New", "08:00:00")
    suppliers.fail()
    suppliers.fail()
    assert suppliers.send() == ["Renamed", "New"]


def test_what_a_failed_run_saw_is_not_switched_on_by_a_later_success(suppliers):
    suppliers.put(2, "Renamed", "08:00:00")
    suppliers.put(3, "New", "08:00:00")
    suppliers.fail()
    suppliers.sql("delete from suppliers")
    suppliers.put(4, "Other", "08:00:00")
    assert suppliers.send() == ["Other"]
    suppliers.put(2, "Recent", "07:59:00")
    suppliers.put(3, "New", "08:00:00")
    assert suppliers.send() == ["New"]


@pytest.mark.parametrize("how", ["typed", "stored"])
def test_going_back_sends_again_once(api, suppliers, how):
    earlier = {"lastRunTime": "2027-01-04T05:00:00Z"}
    if how == "stored":
        api.patch(f"{suppliers.path}/parameters", earlier)
    assert suppliers.send(parameters=earlier if how == "typed" else {}) == ["Old", "Recent"]
    assert suppliers.send() == []


def test_reprocess_ignores_the_memory_for_one_run(suppliers):
    assert suppliers.send(reprocess=True) == ["Recent"]
    assert suppliers.send() == []


def test_an_ad_hoc_run_with_nothing_typed_shares_the_memory_and_waits(engine, suppliers):
    suppliers.submit()
    job = engine.claim()
    assert suppliers.run(suppliers.submit(mode="adhoc"))["status"] == "waiting"
    engine.finish(job)
    engine.work()
    suppliers.put(3, "New", "08:00:00")
    engine.move_to("08:02")
    assert suppliers.send(mode="adhoc") == ["New"]
    assert suppliers.get("parameters") == {"lastRunTime": "2027-01-04T08:00:00Z"}
    assert suppliers.send() == []


def test_an_ad_hoc_run_with_typed_values_reads_the_memory_but_never_writes_it(suppliers):
    suppliers.put(3, "New", "08:00:00")
    assert suppliers.send(mode="adhoc", parameters={"lastRunTime": "2027-01-04T08:00:00Z"}) == ["New"]
    assert suppliers.send() == ["New"]


def test_the_dialog_says_first_that_records_will_be_sent_again(pages, suppliers):
    ask = f"{suppliers.path}/consequences/"
    assert "sent again" in pages.get(ask, {"mode": "schedule", "parameters.lastRunTime": "2027-01-04T07:00"}).text
    assert "sent again" not in pages.get(ask, {"mode": "schedule", "parameters.lastRunTime": ""}).text
    assert "waits its turn" in pages.get(ask, {"mode": "adhoc"}).text


def test_setting_a_parameter_to_the_value_that_it_has_is_not_audited(api):
    Feed(api, parameters=[{"name": "size", "type": "number", "default": 1}])
    for size in (1, 2, 2):
        api.patch("/integrations/FEED/parameters", {"size": size})
    assert [entry["changes"] for entry in api.get("/audit?action=parameters.set")["items"]] == [
        {"size": {"before": 1, "after": 2}}
    ]
