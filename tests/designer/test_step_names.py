"""A step's name is what people see, and its id what is stored."""

import pytest

from console.common.errors import Invalid
from console.common.validation import parse
from console.flows.definition import Flow
from tests.designer.conftest import READ
from tests.support.feeds import Feed
from tests.support.web import Answer, WebServer

NAME = "取引先 <b> & Größe"
ESCAPED = "取引先 &lt;b&gt; &amp; Größe"
SOME = {"id": "some", "type": "filter", "from": "read", "where": "row.id > 1"}
NUMBERS = {"id": "numbers", "type": "map", "from": "read", "fields": {"n": "{{ row.name | number }}"}}


def run(feed, engine):
    number = feed.submit()
    engine.work()
    return feed.run(number)


def test_a_name_shows_wherever_the_designer_mentions_the_step(designer, erp):
    designer.load(READ, SOME, {"id": "say", "type": "message", "text": "{{ read.count }}"}, at="steps.0")
    html = designer.change({"name": f"  {NAME}\t"})
    assert designer.steps[:2] == [READ | {"name": NAME}, SOME]
    assert all(text in html for text in (f"<strong>{ESCAPED}</strong>", f"Keeps records of “{ESCAPED}” where"))
    assert f">{ESCAPED}</option>" in designer.open("steps.1")
    assert f">Count of “{ESCAPED}”</span>" in designer.open("steps.2")
    designer.act("remove", step="steps.0")
    assert "Its step is no longer there." in designer.open("steps.0")


def test_names_are_told_apart(designer, erp):
    designer.load(READ)
    for _ in range(2):
        designer.act("add", {"step": "sort"}, to="steps.9")
    designer.act("duplicate", step="steps.2")
    assert [step.get("name") for step in designer.steps] == [None, "Sort", "Sort 2", "Sort 3"]
    assert "Another step is called “Sort”." in designer.change({"name": "Sort"})
    assert "at most 100 characters" in designer.change({"name": "x" * 101})
    designer.change({"name": "Mine"})
    designer.change({"name": " "})
    assert designer.steps[3]["name"] == "Sort 3"


def test_a_named_step_needs_no_id_and_an_attachment_keeps_its_own_name():
    attach = {"from": "read", "name": "a.csv"}
    tell = {"name": NAME, "type": "notify", "connection": "mail", "text": "Hi", "attach": attach}
    _, stored = parse(Flow, {"name": "Feed", "steps": [READ, tell]}).document()["steps"]
    assert (stored["id"], stored["name"], "a.csv" in str(stored["attach"])) == ("notify", NAME, True)
    with pytest.raises(Invalid, match="required"):
        parse(Flow, {"name": "Feed", "steps": [{"type": "message", "text": "Hi"}]})


def test_a_run_names_the_step_that_failed(api, pages, erp, engine):
    failed = run(Feed(api, [READ, NUMBERS | {"name": NAME}]), engine)
    assert failed["reason"].startswith(f"Step “{NAME}” failed.")
    assert [step["name"] for step in failed["steps"]] == ["read", NAME]
    assert f"Open “{ESCAPED}” in the designer" in pages.get(f"/runs/{failed['id']}/").text


def test_failed_records_follow_a_rename(designer, api, pages, erp, engine):
    feed = Feed(api, [READ, NUMBERS | {"on_error": "set_aside"}])
    run(feed, engine)
    designer.open("steps.1")
    designer.change({"name": NAME})
    feed.post("activate")
    run(feed, engine)
    items = api.get("/failed-records")["items"]
    assert [(item["step"], item["step_name"], item["failures"]) for item in items] == [("numbers", NAME, 2)] * 2
    assert all(ESCAPED in pages.get(f"/failed-records/{page}").text for page in ("", f"{items[0]['id']}/"))


def test_what_was_delivered_before_a_rename_is_not_sent_again(designer, api, erp, engine):
    with WebServer() as server:
        server.on("*", Answer({}))
        api.put("/connections/web", {"type": "http", "base_url": server.url})
        send = {"id": "send", "type": "http", "connection": "web", "method": "POST", "from": "read"}
        feed = Feed(api, [READ, send, NUMBERS])
        assert run(feed, engine)["status"] == "failed"
        designer.open("steps.1")
        designer.change({"name": NAME})
        designer.act("remove", step="steps.2")
        feed.post("activate")
        assert run(feed, engine)["status"] == "succeeded"
        assert len(server.requests) == 2
