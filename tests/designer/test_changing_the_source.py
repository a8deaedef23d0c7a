"""The changed-rows pattern loses nothing, whichever clock stamps the rows and whichever table it is pointed at."""

import pytest

from tests.designer.test_queries import build, start
from tests.support.databases import scratch_database


@pytest.fixture
def database(designer, tmp_path, request):
    with scratch_database(getattr(request, "param", "sqlite"), tmp_path) as database:
        for table in ("suppliers", "customers"):
            database(f"create table {table} (id integer primary key, name text, updated_at timestamp, seen timestamp)")
            database(f"insert into {table} values (1, '{table}', '2026-01-01 00:00:00', '2026-01-01 00:00:00')")
        designer.api.put("/connections/erp", database.document(time_zone="UTC"))
        start(designer)
        build(designer, only_changes="on")
        designer.api.post("/integrations/FEED/activate")
        yield database


@pytest.fixture
def read_and_sent(designer, engine):
    def run():
        run = designer.api.post("/integrations/FEED/runs")
        engine.work()
        return [step["records"] for step in designer.api.get(f"/runs/{run['id']}")["steps"][:2]]

    return run


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_rows_stamped_on_a_clock_that_is_behind_the_connections(read_and_sent, database, engine):
    assert read_and_sent() == [1, 1]
    engine.move_to("09:00")
    database("insert into suppliers values (2, 'New York', '2027-01-04 03:30'), (3, 'Samoa', '2027-01-03 21:30')")
    assert [read_and_sent(), read_and_sent()] == [[2, 2], [2, 0]]


@pytest.mark.parametrize("deactivating", [False, True])
def test_another_table_is_read_from_its_start(read_and_sent, database, designer, deactivating):
    assert read_and_sent() == [1, 1]
    if deactivating:
        designer.api.post("/integrations/FEED/deactivate")
    assert "back to the default" not in designer.ask("activate")
    build(designer, "customers", only_changes="on")
    assert "sets “lastRunTime” back to the default" in designer.ask("activate")
    assert "sets “lastRunTime” back to the default" in designer.client.get("/integrations/FEED/deploy/?version=").text
    designer.api.post("/integrations/FEED/activate")
    assert [read_and_sent(), read_and_sent()] == [[1, 1], [0, 0]]
    assert designer.api.get("/audit?action=parameters.set")["items"]


def test_another_column_or_connection_is_read_again_and_nothing_is_sent_twice(read_and_sent, database, designer):
    assert read_and_sent() == [1, 1]
    build(designer, only_changes="on", stamp="seen")
    designer.api.post("/integrations/FEED/activate")
    assert read_and_sent() == [1, 0]
    designer.api.put("/connections/copy", database.document(name="Copy"))
    draft = designer.stored.draft
    draft["steps"][0]["connection"] = "copy"
    designer.api.put("/integrations/FEED", draft)
    designer.api.post("/integrations/FEED/activate")
    assert read_and_sent() == [1, 0]


def test_other_edits_and_a_persons_own_value_are_left_alone(read_and_sent, database, designer):
    assert read_and_sent() == [1, 1]
    build(designer, only_changes="on", columns=["name"], minutes="30")
    designer.api.post("/integrations/FEED/activate")
    assert read_and_sent() == [0, 0]
    designer.api.patch("/integrations/FEED/parameters", {"lastRunTime": "2026-06-01T00:00:00Z"})
    build(designer, "customers", only_changes="on")
    designer.api.post("/integrations/FEED/activate")
    assert read_and_sent() == [0, 0]
