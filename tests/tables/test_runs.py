import csv
import re
from html import unescape

import pytest

from console.accounts.roles import Role
from console.tables import store
from runs.worker.host import JobHost
from tests.designer.conftest import Designer
from tests.manual import test_examples as manual
from tests.support.clients import HTMX, Api, add_user, signed_in
from tests.support.feeds import Feed
from tests.tables.conftest import COLUMNS, COUNTRIES, PATH, ROWS

READ = {"id": "orders", "type": "read_files", "connection": "files", "pattern": "orders.csv"}
TABLE = {"id": "all", "type": "read_table", "table": "countries"}
NAME = '{{ row.country | lookup("countries", "Name") }}'
MAP = {"id": "named", "type": "map", "from": "orders", "fields": {"id": "{{ row.id }}", "Name": NAME}}
JOIN = {"id": "named", "type": "lookup", "from": "orders", "in": "all", "match": {"country": "Code"}}
WRITE = {"id": "out", "type": "write_file", "from": "named", "connection": "files", "path": "{{ run.id }}.csv"}
EVERYONE = {"granted_to": {"roles": [Role.DEVELOPER, Role.USER]}}


@pytest.fixture
def folder(engine, api, countries, tmp_path):
    api.put("/connections/files", {"type": "folder", "path": str(tmp_path), **EVERYONE})
    (tmp_path / "orders.csv").write_text("id,country\n1,007\n2,IT\n3,DE\n4,IT\n")
    return tmp_path


def ran(engine, feed, **body):
    run_id = feed.submit(**body)
    engine.work()
    return feed.run(run_id)


def written(folder, run_id, field="Name"):
    return [row[field] for row in csv.DictReader((folder / f"{run_id}.csv").read_text("utf-8-sig").splitlines())]


def dialog_of(html, label):
    """The address that the button with this label opens."""
    [button] = {each for each in re.findall(r"<button[^>]*>(?:(?!</button>).)*", html) if label in each}
    named = re.search(r'name="(\w+)" value="(\d+)"', button)
    return unescape(re.search(r'hx-get="([^"]*)"', button)[1]) + (f"?{named[1]}={named[2]}" if named else "")


def test_a_run_reads_one_revision_whatever_is_saved_meanwhile_and_says_which(engine, api, pages, folder, monkeypatch):
    table_rows = JobHost.table_rows

    def while_someone_edits(host, revision, after):
        api.put(PATH, COUNTRIES | {"rows": [ROWS[2] | {"Name": f"After {after}"}]})
        return table_rows(host, revision, after)

    monkeypatch.setattr(store, "ROWS_AT_ONCE", 2)
    monkeypatch.setattr(JobHost, "table_rows", while_someone_edits)
    again = MAP | {"from": "all", "fields": {"Code": "{{ row.Code }}", "Name": NAME.replace("country", "Code", 1)}}
    run = ran(engine, Feed(api, [TABLE, again, WRITE]))
    assert written(folder, run["id"]) == ["Germany", "Österreich", "France"]
    assert written(folder, run["id"], "Code") == ["DE", "007", "FR"]
    assert run["tables"] == {"countries": 1}
    assert f'href="{PATH}/history/1/"' in pages.get(f"/runs/{run['id']}/").text


@pytest.mark.parametrize("middle", [[MAP], [TABLE, JOIN]], ids=["map", "lookup"])
def test_a_missing_code_links_to_adding_it_and_retry_then_delivers(engine, api, pages, folder, middle):
    run = ran(engine, Feed(api, [READ, *middle, WRITE], on_error="set_aside"))
    assert written(folder, run["id"]) == ["Österreich", "Germany"]
    item = api.get("/failed-records")["items"][0]["id"]
    assert api.get(f"/failed-records/{item}")["missing"] == {"table": "countries", "key": ["IT"]}
    assert Api(add_user("aud", Role.AUDITOR)).get(f"/failed-records/{item}")["missing"] is None
    assert "Add “IT” to Countries" in pages.get("/failed-records/").text
    assert "Add “IT” to Countries" in pages.get(f"/failed-records/{item}/").text

    address = dialog_of(pages.get(f"/runs/{run['id']}/").text, "Add “IT” to Countries")
    assert 'value="IT"' in pages.get(address, headers=HTMX).text
    pages.post(address, {"cell_1": "IT", "cell_2": "Italy"}, headers=HTMX)
    page = pages.get(f"/runs/{run['id']}/").text
    assert "“IT” is in Countries now." in page
    pages.post(dialog_of(page, "Retry its failed records"), headers=HTMX)
    engine.work()
    retry = api.get("/runs")["items"][0]
    assert (written(folder, retry["id"]), retry["tables"]) == (["Italy", "Italy"], {"countries": 2})
    assert api.get("/failed-records?state=open")["items"] == []


def test_a_run_that_failed_for_a_code_shows_it_only_to_those_who_may_see_values(engine, api, pages, folder, clerk):
    run = ran(engine, Feed(api, [READ, MAP, WRITE], on_error="fail"))
    assert "The table “Countries” has no row for “IT”." in run["reason"]
    address = dialog_of(pages.get(f"/runs/{run['id']}/").text, "Add “IT” to Countries")
    assert 'value="IT"' in pages.get(address, headers=HTMX).text
    for user in (clerk, add_user("aud", Role.AUDITOR)):
        seen = signed_in(user).get(f"/runs/{run['id']}/").text + str(Api(user).get(f"/runs/{run['id']}"))
        assert "has no row for it." in seen
        assert not re.search(r"\bIT\b", seen)


def test_a_looked_up_value_in_a_runs_reason_is_a_records_value(engine, api, folder):
    stop = {"id": "end", "type": "stop", "outcome": "failed", "text": NAME.replace("row.country", '"DE"')}
    run = ran(engine, Feed(api, [stop]))
    assert "Germany" in run["reason"]
    assert "Germany" not in str(Api(add_user("aud", Role.AUDITOR)).get(f"/runs/{run['id']}"))


def test_the_grant_is_checked_at_activation_and_at_each_run(engine, api, folder):
    feed = Feed(Api(add_user("dev", Role.DEVELOPER)), [READ, MAP, WRITE], activate=False, on_error="set_aside")
    assert "may not use the table “Countries”" in feed.post("activate", status=403)["detail"]
    feed.post("try", {"step": "named"}, status=403)
    api.put(PATH, COUNTRIES | EVERYONE)
    feed.post("activate")
    feed.start({"rules": [{"kind": "cron", "expression": "0 9 * * *"}]})
    feed.submit()
    api.put(PATH, COUNTRIES | {"granted_to": {}})
    engine.run_until("09:30")
    reason = "The run-as user dev has no access to the table “Countries”."
    assert [(run["status"], run["reason"]) for run in feed.runs()] == [("skipped", reason)] * 2


def test_activation_refuses_a_table_or_column_that_is_not_there(api, folder):
    for value, cause in [
        (NAME.replace("countries", "lands"), "There is no table with the code “lands”."),
        (NAME.replace("Name", "Nane"), "Did you mean “Name”?"),
        (NAME.replace("row.country", "[row.id, row.country]"), "is looked up by 2 values"),
        (NAME.replace('"countries"', "row.id"), "Name the table and its column in quotation marks"),
    ]:
        feed = Feed(api, [READ, MAP | {"fields": {"a": value}}, WRITE], activate=False)
        assert cause in feed.post("activate", status=422)["detail"]


def test_what_an_active_integration_uses_is_not_taken_away_unasked(engine, api, folder):
    feed = Feed(api, [READ, MAP, WRITE])
    use = {"code": "FEED", "name": "Feed", "active": True, "reads_all": False, "columns": ["Name"]}
    assert api.get(f"{PATH}/uses") == [use]
    assert "First deactivate “Feed”" in api.delete(PATH, status=409)["detail"]
    api.put(PATH, {"name": "Countries", "columns": COLUMNS[:2]})
    without = {"name": "Countries", "columns": COLUMNS[:1]}
    assert "Feed, looks up “Name”" in api.put(PATH, without, status=409)["detail"]
    rekeyed = without | {"columns": COLUMNS[:2], "key": "Name"}
    assert "no longer be the key" in api.put(PATH, rekeyed, status=409)["detail"]
    api.put(f"{PATH}?break_uses=true", without)
    assert "There is no column called “Name”" in ran(engine, feed)["reason"]
    feed.post("deactivate")
    api.delete(PATH)


def test_a_map_row_looks_up_by_choosing_and_reopens_so(pages, api, folder):
    designer = Designer(pages, api)
    designer.load(READ, MAP | {"fields": {"Name": "{{ row.country }}"}}, at="steps.1", on_error="set_aside")
    [conversion] = [name for name in designer.form.values if name.endswith(".as0")]
    assert "Choose the table and column to look up." in designer.change({conversion: "lookup"})
    assert designer.form.options[f"{conversion}.lookup"] == ["", "countries:Name", "countries:Rate"]
    designer.change({f"{conversion}.lookup": "countries:Name"})
    assert designer.steps[1]["fields"] == {"Name": NAME}
    designer.open("steps.1")
    assert designer.form.values[f"{conversion}.lookup"] == ["countries:Name"]
    assert "Österreich" in str(api.post("/integrations/FEED/try", {"step": "named"}))


def test_the_manuals_examples(engine, api, folder):
    api.put(PATH, manual.example("tables.md", "json"))
    rows = [{"Site": 1, "Country": " DE "}, {"Site": 2}]
    api.put("/tables/sites", {"name": "Sites", "columns": [{"name": "Site"}, {"name": "Country"}], "rows": rows})
    run = ran(engine, Feed(api, [*manual.steps("tables.md"), WRITE]))
    assert written(folder, run["id"], "country") == ["Germany", ""]
    assert written(folder, run["id"], "region") == ["EU", "Other"]
