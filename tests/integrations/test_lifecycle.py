from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.clients import HTMX
from tests.support.feeds import HELLO, Feed, ical


def upload(pages, content, **form):
    return pages.post(
        "/integrations/-/import/", {"file": SimpleUploadedFile("feed.yaml", content), **form}, headers=HTMX
    )


def test_saving_a_draft_leaves_the_active_version_alone(engine, api):
    feed = Feed(api)
    Feed(api, [{"id": "hello", "type": "message", "text": "Changed"}], activate=False)
    run = feed.submit()
    engine.work()
    assert feed.run(run)["steps"][0]["message"] == "Hello"
    assert feed.post("activate", {"notes": "Reworded"})["version"] == 2
    assert feed.post("activate")["version"] == 2
    assert feed.post("activate", {"version": 1})["version"] == 1
    assert [(version["number"], version["notes"]) for version in feed.get("versions")["items"]] == [
        (2, "Reworded"),
        (1, ""),
    ]


def test_activation_names_what_is_wrong(api, tmp_path):
    query = {"id": "rows", "type": "sql_query", "connection": "erp", "sql": "select 1"}
    feed = Feed(api, [query], activate=False)
    assert "no connection with the code “erp”" in feed.post("activate", status=422)["detail"]
    api.put("/connections/erp", {"type": "folder", "path": str(tmp_path)})
    assert "of the type Folder, and its step needs Database" in feed.post("activate", status=422)["detail"]
    Feed(api, [], activate=False)
    feed.post("activate", status=422)
    assert feed.get("versions")["items"] == []


def test_deactivating_stops_the_schedule_and_keeps_it(engine, api):
    feed = Feed(api)
    feed.start(ical("FREQ=DAILY;BYHOUR=9"))
    feed.submit()
    feed.post("deactivate")
    engine.run_until("10:00")
    assert (feed.history(), feed.get("schedule")["state"]) == (["submit aborted"], "stopped")


def test_an_integration_in_use_is_not_deleted(engine, api):
    feed = Feed(api)
    feed.submit()
    engine.claim()
    assert "Deactivate it" in api.delete(feed.path, status=409)["detail"]
    feed.post("deactivate")
    assert "still running" in api.delete(feed.path, status=409)["detail"]


def test_runs_of_a_deleted_integration_show_under_a_new_one_of_the_same_name(engine, api, pages):
    old = Feed(api, name="Payroll")
    old.start(ical("FREQ=DAILY;BYHOUR=9"))
    engine.run_until("09:00")
    old.post("deactivate")
    api.delete(old.path)
    for new in (Feed(api, name="Payroll"), Feed(api, code="OTHER_CODE", name="Payroll")):
        assert [(run["version"], run["integration_deleted"]) for run in new.runs()] == [(1, True)]
        assert "From a deleted integration" in pages.get("/runs/", {"integration": new.code}).text
    assert pages.get(f"/runs/{old.runs()[0]['id']}/").status_code == 200


def test_an_export_imports_as_the_same_integration(api, pages):
    fields = {"zip": "0123", "answer": "no", "at": "17:30", "empty": "", "text": "two\nlines {{ row.a }}"}
    steps = [{"id": "rows", "type": "sql_query", "connection": "erp", "sql": "select 1 as a"}]
    steps.append({"id": "mapped", "type": "map", "from": "rows", "fields": fields})
    parameters = [
        {"name": "rate", "type": "number", "default": "0.10"},
        {"name": "on", "type": "boolean", "default": False},
    ]
    feed = Feed(api, steps, name="Löhne 給与", parameters=parameters, activate=False)
    draft, exported = api.get(feed.path), pages.get(f"{feed.path}/export/").content

    assert "already an integration" in upload(pages, exported).text
    api.delete(feed.path)
    upload(pages, exported)
    assert api.get(feed.path) == draft
    assert list(api.get(feed.path)["steps"][1]["fields"].items()) == list(fields.items())


def test_a_bad_import_names_the_field(pages):
    refusal = upload(pages, b"name: Feed\nsteps:\n  - {id: a, type: teleport}").text
    assert "Step 1, Type: There is no type of step called “teleport”" in refusal


def test_a_file_of_another_kind_is_named_as_that(pages):
    assert "This is a schedule." in upload(pages, b"time_zone: UTC\nrules: []").text
    assert "This is not an integration." in upload(pages, b"services: {}").text


def test_create_makes_a_free_code_from_the_name(api, pages):
    for name in ["Löhne & Gehälter", "Löhne & Gehälter", "給与"]:
        pages.post("/integrations/-/create/", {"name": name}, headers=HTMX)
    assert {item["code"] for item in api.get("/integrations")["items"]} == {
        "LOHNE_GEHALTER",
        "LOHNE_GEHALTER_2",
        "INTEGRATION",
    }


def test_a_code_is_never_changed_or_doubled(api):
    Feed(api)
    api.put("/integrations/FEED", {"code": "OTHER", "name": "Feed", "steps": HELLO}, status=422)
    api.put("/integrations/feed", {"name": "Feed", "steps": HELLO}, status=409)
    api.put("/integrations/no spaces", {"name": "Feed", "steps": HELLO}, status=422)


def test_versions_are_compared_and_an_earlier_one_is_activated_again(api, pages):
    feed = Feed(api)
    Feed(api, [{"id": "hello", "type": "message", "text": "Changed"}])
    [change] = pages.get(f"{feed.path}/versions/compare/", {"old": 1, "new": 2}).context["changes"]
    assert change == ("Changed the step “hello” (Message).", [("Text", "Hello", "Changed")])
    pages.post(f"{feed.path}/activate/", {"version": 1, "tracing": "steps"}, headers=HTMX)
    assert api.get("/integrations")["items"][0]["version"] == 1
    assert api.get(feed.path)["steps"][0]["text"] == "Changed"


def test_a_clone_has_the_draft_and_nothing_else(api):
    feed = Feed(api)
    feed.schedule(ical("FREQ=DAILY"))
    assert feed.post("clone", {"name": "Second feed"}) == api.get(feed.path) | {
        "code": "SECOND_FEED",
        "name": "Second feed",
    }
    api.get("/integrations/SECOND_FEED/schedule", status=404)
