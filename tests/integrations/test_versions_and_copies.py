"""The draft and the active version can differ, and nothing takes one for the other."""

import re

import pytest

from console.accounts.roles import Role
from console.common import yamlfiles
from console.integrations.models import Integration, Version
from console.integrations.programs import digest_of
from tests.integrations.test_lifecycle import upload
from tests.support.clients import HTMX, Api, add_user
from tests.support.feeds import Feed

READ = {"id": "read", "type": "sql_query", "connection": "erp", "sql": "select 1 as a"}
WEB = {"id": "web", "type": "http"}


def say(text, id="say"):
    return {"id": id, "type": "message", "text": text}


@pytest.fixture
def feed(api):
    """Version 1 is active again, and the draft is the abandoned version 2."""
    Feed(api, [say("One")])
    feed = Feed(api, [say("Two")])
    feed.post("activate", {"version": 1})
    return feed


def store_draft(steps):
    integration = Integration.objects.get(code="FEED")
    integration.draft["steps"] = steps
    integration.save()
    return integration.draft


def test_export_offers_the_draft_and_the_active_version(feed, api, pages):
    links = re.findall(r'href="([^"]+)" download>.*?</svg>(Export[^<]*)', pages.get(f"{feed.path}/").text)
    exported = {label: yamlfiles.load(pages.get(address).content)["steps"] for address, label in links}
    assert exported == {"Export the draft": [say("Two")], "Export version 1 (active)": [say("One")]}
    entry = api.get("/audit?action=export")["items"][0]
    assert (entry["target"], entry["changes"]["version"]["after"]) == ("FEED", 1)


def test_clone_copies_what_is_chosen_and_the_labels(feed, api, pages):
    api.put(f"{feed.path}/labels", {"labels": ["Payroll"]})
    assert pages.get(f"{feed.path}/clone/").context["form"]["version"].value() == 1
    pages.post(f"{feed.path}/clone/", {"name": "A", "version": "1"}, headers=HTMX)
    pages.post(f"{feed.path}/clone/", {"name": "B", "version": ""}, headers=HTMX)
    feed.post("clone", {"name": "C", "version": 1})
    feed.post("clone", {"name": "D", "version": 9}, status=404)
    assert [api.get(f"/integrations/{code}")["steps"][0]["text"] for code in "ABC"] == ["One", "Two", "One"]
    assert [each["labels"] for each in api.get("/integrations")["items"]] == [["Payroll"]] * 4


def test_a_version_is_restored_to_the_draft_and_what_is_active_stays(feed, api):
    Api(add_user("ben", Role.USER)).post(f"{feed.path}/versions/1/restore", status=403)
    feed.post("activate")
    assert feed.post("versions/1/restore") == api.get(feed.path) == feed.get("versions/1")
    assert api.get("/integrations")["items"][0]["version"] == 2
    assert api.get("/audit?action=integration.restore")["items"][0]["changes"]["version"]["after"] == 1


def test_restoring_warns_of_lost_work_even_if_it_was_done_while_the_dialog_was_open(feed, api, pages):
    opened = pages.get(address := f"{feed.path}/versions/1/restore/")
    assert "Nothing is lost" in opened.text
    Feed(api, [say("Three")], activate=False)
    again = pages.post(address, {"seen": opened.context["seen"]}, headers=HTMX)
    assert "Nothing was restored" in again.text
    assert "they will be lost" in again.text
    assert api.get(feed.path)["steps"] == [say("Three")]
    pages.post(address, {"seen": again.context["seen"]}, headers=HTMX)
    assert api.get(feed.path)["steps"] == [say("One")]


def test_a_version_that_todays_checks_refuse_is_offered_for_restoring(feed, pages):
    version = Version.objects.get(number=2)
    version.definition["steps"] = [say("{{ params.gone }}")]
    version.digest = digest_of(version.definition)
    version.save()
    assert "Restore it to the draft" in feed.post("activate", {"version": 2}, status=422)["detail"]
    for dialog in ("activate", "deploy"):
        text = pages.get(f"{feed.path}/{dialog}/?version=2").text
        assert "There is no parameter called “gone”" in text
        assert f"{feed.path}/versions/2/restore/" in text


def test_a_half_finished_draft_comes_back_as_it_was(feed, api, pages):
    draft = store_draft(
        [
            {"id": "files", "type": "read_files", "only_new": False, "encoding": "nonsense", "header_row": 5000},
            WEB | {"headers": {"no good": "0123"}, "body": {"a": ["{{ 1 }}"]}, "paging": {"kind": "cursor", "size": 5}},
            {"id": "map", "type": "map", "from": "web"},
            {"id": "sum", "type": "summarize", "by": ["no"], "totals": {"n": {"function": "count"}, "m": {}}},
            {"id": "sort", "type": "sort", "by": [{"descending": True}]},
            {"id": "if", "type": "if", "then": [{"id": "each", "type": "for_each"}], "else": [say("true")]},
            {"id": "mail", "type": "notify", "attach": {}},
            {"id": "changed", "type": "only_changed", "remembered_as": "old"},
        ]
    )
    exported = pages.get(f"{feed.path}/export/").content
    assert upload(pages, exported, if_exists="copy")["HX-Redirect"] == "/integrations/COPY_OF_FEED/design/"
    assert api.get("/integrations/COPY_OF_FEED") == draft | {"code": "COPY_OF_FEED", "name": "Copy of Feed"}
    assert api.post("/integrations/-/import", {"integration": draft, "if_exists": "copy"})["name"] == "Copy 2 of Feed"
    api.post("/integrations/-/import", {"integration": draft | {"code": "feed"}}, status=409)
    store_draft([])
    pages.post(f"{feed.path}/design/yaml/", {"text": exported.decode()})
    assert api.get(feed.path) == draft
    store_draft([])
    upload(pages, exported, if_exists="replace")
    assert api.get(feed.path) == draft
    assert "Fill in “Send by”" in pages.get(f"{feed.path}/design/").text
    assert pages.get(f"{feed.path}/versions/compare/?old=1").status_code == 200


def test_what_no_draft_can_hold_is_refused_by_its_path(api):
    for step, path in [
        ({"type": "map"}, "steps.0.id"),
        ("map", "steps.0"),
        (WEB | {"pth": "x"}, "steps.0.pth"),
        (WEB | {"path": ["x"]}, "steps.0.path"),
        (WEB | {"method": "FETCH"}, "steps.0.method"),
        (WEB | {"timeout": "soon"}, "steps.0.timeout"),
        (WEB | {"paging": {"kind": "magic"}}, "steps.0.paging"),
        ({"id": "if", "type": "if", "then": "x"}, "steps.0.then"),
        ({"id": "if", "type": "if", "then": [{"id": "a", "type": "teleport"}]}, "steps.0.then.0.type"),
    ]:
        refusal = api.post("/integrations/-/import", {"integration": {"name": "New", "steps": [step]}}, status=422)
        assert refusal["detail"].startswith(f"{path}: "), step


def test_changes_are_told_field_by_field(api, pages):
    for code, name in [("erp", "Live ERP"), ("copy", "ERP copy")]:
        api.put(f"/connections/{code}", {"type": "database", "name": name, "url": "sqlite:////none.db"})
    mapping = {"id": "map", "type": "map", "from": "read", "fields": {"a": "{{ row.a }}", "b": "1", "c": "2"}}
    keep = {"id": "keep", "type": "filter", "from": "map", "where": "{{ row.a > 1 }}"}
    total = {"id": "sum", "type": "summarize", "from": "keep", "totals": {"t": "sum(a)"}}
    Feed(api, [say("Hi", "hi"), READ, mapping, keep, total, say("Bye")], parameters=[{"name": name} for name in "pqr"])
    steps = [
        READ | {"connection": "copy"},
        mapping | {"fields": {"b": "1", "a": "{{ row.a | upper }}", "d": "3"}, "on_error": "set_aside"},
        keep | {"where": "{{ row.a >= 5 }}"},
        total | {"totals": {"t": "max(a)"}},
        say("Hi", "hi"),
        say("Bye", "bye"),
        {"id": "end", "type": "stop", "outcome": "failed"},
    ]
    parameters = [{"name": "q", "default": "1"}, {"name": "s", "earlier_names": ["r"]}]
    feed = Feed(api, steps, parameters=parameters, activate=False)
    assert dict(pages.get(f"{feed.path}/versions/compare/", {"old": 1}).context["changes"]) == {
        "Removed the parameter “p”.": (),
        "Changed the parameter “q”.": [("Default", "", "1")],
        "Renamed the parameter “r” to “s”.": [],
        "Changed the step “read” (Read from a database).": [("Database", "Live ERP", "ERP copy")],
        "Changed the step “map” (Map).": [
            ("Fields › a", "‹a›", "‹a (upper case)›"),
            ("Fields › d", "", "3"),
            ("Fields: order", "a, b, c", "b, a, d"),
            ("If a record is bad", "As set for the integration", "Set aside"),
            ("Fields › c", "2", ""),
        ],
        "Changed the step “keep” (Filter).": [("Keep a record if", "a is more than 1", "a is at least 5")],
        "Changed the step “sum” (Summarize).": [("Totals › t › Total", "Sum", "Greatest")],
        "Changed the step “hi” (Message).": [("Place", "First", "After “sum”")],
        "Renamed the step “say” to “bye” (Message).": [],
        "Added the step “end” (Stop).": [("End as", "", "Failed")],
    }
