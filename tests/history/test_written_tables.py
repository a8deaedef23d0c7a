"""The link from a run's step to the table that it wrote to."""

import pytest

from console.accounts.roles import Role
from tests.support.clients import add_user, signed_in
from tests.support.databases import Scratch
from tests.support.feeds import Feed

READ = {"id": "people", "type": "sql_query", "connection": "hr", "sql": "values (1), (2), (3)"}
WRITE = {"id": "save", "type": "sql_write", "connection": "hr", "table": "copies", "from": "people"}


@pytest.fixture
def sql(tmp_path):
    return Scratch("sqlite", f"sqlite:///{tmp_path}/hr.db")


@pytest.fixture
def run(engine, api, sql):
    sql("create table copies (column1)")
    api.put("/connections/hr", {"type": "database", "url": sql.url})
    run_id = Feed(api, [READ, WRITE]).submit()
    engine.work()
    return f"/runs/{run_id}/"


def test_only_builders_who_may_use_the_connection_are_offered_it_and_shown_it(run, api):
    def seen_by(role, name):
        pages = signed_in(add_user(name, role))
        return "See the table" in pages.get(run).text, pages.get(f"{run}tables/save/").status_code

    assert seen_by(Role.DEVELOPER, "ungranted") == (False, 403)
    api.put("/connections/hr", api.get("/connections/hr") | {"granted_to": {"roles": Role.values}})
    builders = (Role.ADMINISTRATOR, Role.DEVELOPER)
    for role in Role:
        assert seen_by(role, role.name.lower()) == ((True, 200) if role in builders else (False, 403)), role


def test_it_shows_the_table_as_it_is_now(run, sql, pages):
    assert "Its 3 rows" in pages.get(f"{run}tables/save/").text
    sql("delete from copies")
    assert "It has no rows now" in pages.get(f"{run}tables/save/").text
    sql("drop table copies")
    assert "The table “copies” can&#x27;t be shown" in pages.get(f"{run}tables/save/").text
