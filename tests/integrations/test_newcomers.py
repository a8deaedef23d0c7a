"""What a newcomer is told without having to ask."""

import pytest

from console.accounts.roles import Role
from runs.models import Run
from tests.support.clients import HTMX, add_user, signed_in
from tests.support.databases import scratch_database
from tests.support.feeds import HELLO, Feed, ical

READ = {"id": "read", "type": "sql_query", "connection": "erp", "sql": "select 1 as id"}
BARRED = "bob may not use the connection “ERP”."


@pytest.fixture
def erp(api, tmp_path):
    with scratch_database("sqlite", tmp_path) as database:
        database("create table rows (id integer)")
        api.put("/connections/erp", database.document(name="ERP"))
        yield database


@pytest.mark.parametrize(("if_empty", "said"), [("skip", ""), ("write", ": wrote 0 records to a file")])
def test_a_run_with_nothing_new_says_so(api, engine, erp, tmp_path, if_empty, said):
    (tmp_path / "out").mkdir()
    api.put("/connections/out", {"type": "folder", "path": str(tmp_path / "out")})
    new = {"id": "new", "type": "only_changed", "from": "read", "key": "id"}
    file = {"id": "file", "type": "write_file", "from": "new", "connection": "out", "path": "{{ run.id }}.csv"}
    feed = Feed(api, [READ, new, file | {"if_empty": if_empty}])
    for summary in ("Wrote 1 record to a file", f"Nothing new{said}"):
        number = feed.submit()
        engine.work()
        assert Run.objects.get(pk=number).summary == summary


def test_a_missing_grant_shows_before_activate_or_deploy_is_pressed(api, erp):
    feed = Feed(api, [READ])
    Feed(api, [{"id": "on", "type": "run_integration", "integration": "FEED"}], code="CHAIN")
    bob = signed_in(add_user("bob", Role.DEVELOPER))

    def dialog(address):
        return bob.get(f"/integrations/{address}", headers=HTMX).text

    assert all(BARRED in dialog(address) for address in ("FEED/activate/", "FEED/deploy/", "CHAIN/activate/"))
    assert ("Activate</button>" in dialog("FEED/activate/"), " disabled>Deploy" in dialog("FEED/deploy/")) == (
        False,
        True,
    )
    api.put(feed.path, {"name": "Feed", "steps": HELLO})
    assert not any(BARRED in dialog(address) for address in ("FEED/activate/", "FEED/deploy/?version="))
    assert BARRED in dialog("FEED/activate/?version=1")


def test_activate_and_deploy_warn_when_the_schedules_user_lacks_a_grant(api, pages, erp):
    add_user("bob", Role.USER)
    feed = Feed(api, HELLO)
    feed.start(ical("FREQ=DAILY"), run_as="bob")
    api.put(feed.path, {"name": "Feed", "steps": [READ]})
    for address in ("activate/", "deploy/?version="):
        assert f"since their run-as user {BARRED}" in pages.get(f"{feed.path}/{address}", headers=HTMX).text
