from datetime import timedelta

import pytest
from django.utils import timezone

from tests.designer.conftest import FormValues
from tests.support.databases import KINDS, scratch_database


def build(designer, table="suppliers", **changes):
    values = FormValues(designer.ask("query", step="steps.0", table=table)).values
    return designer.act("query", values | changes, step="steps.0")


def start(designer):
    designer.load()
    designer.act("add", {"step": "sql_query"}, to="steps.0")


@pytest.mark.parametrize(("kind", "stamp"), [*((kind, "timestamp null") for kind in KINDS), ("postgresql", "date")])
def test_each_changed_row_is_delivered_once(designer, engine, tmp_path, kind, stamp):
    def add(id, seconds):
        time = timezone.now() + timedelta(seconds=seconds)
        database(f"insert into {order} values ({id}, '{time:%Y-%m-%d %H:%M:%S}')")

    def delivered():
        run = designer.api.post("/integrations/FEED/runs")
        engine.work()
        return designer.api.get(f"/runs/{run['id']}")["steps"][1]["records"]

    order, changed = ("`order`", "`Changed at`") if kind == "mysql" else ('"order"', '"Changed at"')
    with scratch_database(kind, tmp_path) as database:
        database(f"create table {order} (id integer primary key, {changed} {stamp})")
        database(f"insert into {order} values (1, null)")
        designer.api.put("/connections/erp", database.document())
        start(designer)
        assert "Ready to activate" in build(designer, "order", only_changes="on")
        designer.api.post("/integrations/FEED/activate")
        add(2, -10)
        assert delivered() == 2
        add(3, 0)  # in the very second that was stored
        add(4, -2)  # committed late
        assert [delivered(), delivered()] == [2, 0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("first_run", "missed"),
    [("00:10:02", "02:10:00"), ("00:50:00", "02:00:00")],
    ids=["committed after the run began", "stamped after the clocks went back"],
)
def test_a_row_stamped_before_the_last_run_comes_next_time_and_alone(
    designer, engine, tmp_path, kind, first_run, missed
):
    def delivered():
        run = designer.api.post("/integrations/FEED/runs")
        engine.work()
        return designer.api.get(f"/runs/{run['id']}")["steps"][1]["records"]

    with scratch_database(kind, tmp_path) as database:
        stamp = "datetime" if kind == "mysql" else "timestamp"
        database(f"create table suppliers (id integer primary key, updated_at {stamp})")
        database("insert into suppliers values (1, '2027-10-31 02:09:00')")
        designer.api.put("/connections/erp", database.document(time_zone="Europe/Berlin"))
        start(designer)
        build(designer, only_changes="on")
        designer.api.post("/integrations/FEED/activate")
        engine.move_to(first_run, days=300)
        assert delivered() == 1
        database(f"insert into suppliers values (2, '2027-10-31 {missed}')")
        engine.move_to("01:50", days=300)
        assert [delivered(), delivered()] == [1, 0]


def test_the_dialog_reopens_as_it_was_and_replaces_what_it_made(designer, erp):
    start(designer)
    build(designer, only_changes="on", columns=["name"], minutes="30")
    designer.act("add", {"step": "sort"}, to="steps.2")
    before = designer.stored.draft
    assert before["steps"][0]["bind"] == {"since": "{{ params.lastRunTime - minutes(30) - days(2) }}"}
    assert [step["name"] for step in before["steps"]] == [
        "Read suppliers",
        "Only new or changed",
        "Sort",
        "Remember the time",
    ]
    build(designer)
    assert designer.stored.draft == before
    build(designer, only_changes=[])
    assert [(step["id"], step.get("from")) for step in designer.steps] == [
        ("read_from_database", None),
        ("sort", "read_from_database"),
    ]
    assert "where" not in designer.steps[0]["sql"]


def test_reading_changes_needs_a_key(designer, erp):
    start(designer)
    assert "This is required." in build(designer, only_changes="on", key=[])
    assert "sql" not in designer.steps[0]


def test_a_database_that_cannot_be_reached_says_why_and_its_table_can_be_typed(designer, tmp_path):
    designer.api.put("/connections/erp", {"type": "database", "name": "ERP", "url": f"sqlite:///{tmp_path}/none.db"})
    designer.load()
    assert "be listed. The database" in designer.act("add", {"step": "sql_write"}, to="steps.0")
    designer.change({"step.table": "orders"})
    assert designer.steps[0]["table"] == "orders"
