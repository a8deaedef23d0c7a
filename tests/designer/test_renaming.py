"""A rename changes a name, and nothing about what is sent."""

import os

import pytest

from tests.designer.conftest import READ
from tests.support.feeds import Feed

COUNT = {"id": "count", "type": "assign", "parameter": "batch", "value": "{{ params.batch + 1 }}"}
CHANGED = {"id": "changed", "type": "only_changed", "from": "read", "key": ["id"]}


def run(feed, engine, **submission):
    number = feed.submit(**submission)
    engine.work()
    return feed.run(number)


def rename(designer, at, name):
    designer.open(at)
    return designer.change({"parameter.0.name" if at == "parameters" else "name": name})


@pytest.fixture
def counter(api, engine):
    feed = Feed(api, [COUNT], parameters=[{"name": "batch", "type": "number"}, {"name": "other"}])
    assert run(feed, engine)["parameters_after"]["batch"] == 1
    return feed


@pytest.mark.parametrize("deactivating", [False, True])
def test_a_parameter_keeps_its_value_through_renames_and_going_back(designer, counter, engine, deactivating):
    def activate(**which):
        if deactivating:
            counter.post("deactivate")
        counter.post("activate", which)
        return next(iter(run(counter, engine)["parameters_after"].items()))

    rename(designer, "parameters", "slip")
    rename(designer, "parameters", "number")
    assert run(counter, engine)["parameters_after"]["batch"] == 2
    assert activate() == ("number", 3)
    assert designer.stored.draft["parameters"][0]["earlier_names"] == ["batch"]
    assert [change["value"] for change in counter.get("parameters/number/history")["items"]] == [3, 2, 1]
    assert activate(version=1) == ("batch", 4)
    assert activate(version=2) == ("number", 5)
    rename(designer, "parameters", "batch")
    assert activate() == ("batch", 6)


@pytest.mark.parametrize("deactivating", [False, True])
@pytest.mark.parametrize(("going", "following"), [(1, 2), (2, 1)])
@pytest.mark.parametrize("typed", [None, 40])
def test_a_run_that_outlasts_its_version_assigns_the_same_parameter(
    designer, counter, engine, deactivating, going, following, typed
):
    names = {1: "batch", 2: "number"}
    rename(designer, "parameters", "number")
    counter.post("activate")
    counter.post("activate", {"version": going})
    counter.submit()
    job = engine.claim()
    if deactivating:
        counter.post("deactivate")
    counter.post("activate", {"version": following})
    if typed:
        counter.api.patch(f"{counter.path}/parameters", {names[following]: typed})
    engine.finish(job)
    assert counter.run(job.run.pk)["parameters_after"][names[going]] == (typed or 2)
    assert run(counter, engine)["parameters_before"][names[following]] == (typed or 2)


def test_a_value_set_during_a_run_stands_though_its_name_has_come_and_gone(designer, counter, engine):
    counter.submit()
    job = engine.claim()
    rename(designer, "parameters", "number")
    counter.post("activate")
    counter.api.patch(f"{counter.path}/parameters", {"number": 40})
    counter.post("activate", {"version": 1})
    engine.finish(job)
    assert counter.get("parameters")["batch"] == 40


def test_a_run_does_not_assign_to_what_took_its_parameters_name(designer, counter, engine):
    counter.api.patch(f"{counter.path}/parameters", {"other": "Kept"})
    counter.submit()
    job = engine.claim()
    Feed(counter.api, parameters=[{"name": "batch", "earlier_names": ["other"]}])
    engine.finish(job)
    assert counter.get("parameters") == {"batch": "Kept"}


def test_values_typed_under_the_old_name_still_count(designer, counter, engine):
    first, waiting = counter.runs()[0]["id"], counter.submit(parameters={"batch": 40})
    rename(designer, "parameters", "number")
    counter.post("activate")
    replay = counter.api.post(f"/runs/{first}/resubmit", {"mode": "adhoc"})["id"]
    engine.work()
    assert [counter.run(each)["parameters_before"]["number"] for each in (waiting, replay)] == [40, 0]


def test_no_other_parameter_can_take_an_earlier_name(designer, counter):
    rename(designer, "parameters", "number")
    assert "still answers to it" in designer.change({"parameter.1.name": "batch"})
    draft = designer.stored.draft
    counter.api.put(counter.path, draft | {"parameters": [*draft["parameters"], {"name": "batch"}]})
    assert "is or was the name of “number”" in counter.post("activate", status=422)["detail"]


def test_steps_keep_their_memory(designer, api, engine, erp, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("id\n1\n")
    os.utime(tmp_path / "in/a.csv", (0, 0))
    api.put("/connections/in", {"type": "folder", "path": str(tmp_path / "in")})
    files = {"id": "files", "type": "read_files", "connection": "in", "pattern": "*.csv", "only_new": True}
    feed = Feed(api, [READ, CHANGED, files])

    def taken(**which):
        feed.post("activate", which)
        return [step["records"] for step in run(feed, engine)["steps"][1:]]

    assert taken() == [2, 1]
    rename(designer, "steps.1", "news")
    rename(designer, "steps.2", "inbox")
    erp("insert into suppliers (id) values (3)")
    assert taken() == [1, 0]
    assert taken(version=1) == taken(version=2) == [0, 0]
    assert '<th scope="row">news</th>' in designer.client.get("/integrations/FEED/memory/").text

    changed, files = CHANGED | {"id": "news", "remembered_as": "changed"}, files | {"remembered_as": "files"}
    designer.load(READ, changed, files | {"id": "inbox"})
    assert taken() == [0, 0]
    assert [(each["step"], each["count"]) for each in feed.get("memory")["items"]] == [("news", 3), ("inbox", 1)]
    assert feed.get("memory/files")["items"] == [{"step": "inbox", "file": "a.csv"}]
    assert feed.post("memory/reset", {"step": "inbox"}) == {"forgotten": 1}
    assert taken() == [0, 1]


def test_no_two_steps_share_a_memory(designer, api, erp):
    feed = Feed(api, [READ, CHANGED])
    designer.load(READ, CHANGED | {"id": "news", "remembered_as": "changed"})
    designer.act("duplicate", step="steps.1")
    assert [step.get("remembered_as") for step in designer.steps] == [None, "changed", None]

    designer.load(READ, CHANGED, CHANGED | {"id": "news", "remembered_as": "changed"})
    assert "would share one memory" in feed.post("activate", status=422)["detail"]


def test_a_parameter_that_takes_the_name_of_a_removed_one_keeps_its_own_value(designer, api, engine):
    feed = Feed(api, [COUNT], parameters=[{"name": "other", "type": "number"}, {"name": "batch", "type": "number"}])
    api.patch(f"{feed.path}/parameters", {"other": 99, "batch": 5})
    designer.open()
    designer.act("remove-parameter", parameter="other")
    rename(designer, "parameters", "other")
    feed.post("activate")
    assert run(feed, engine)["parameters_after"] == {"other": 6}
    feed.post("activate", {"version": 1})
    assert feed.get("parameters")["batch"] == 6


def test_while_no_version_is_active_a_removed_parameters_value_is_not_taken_over(designer, counter):
    counter.api.patch(f"{counter.path}/parameters", {"other": "99"})
    counter.post("deactivate")
    designer.open()
    designer.act("remove-parameter", parameter="other")
    assert "has left its value under “other”" in rename(designer, "parameters", "other")
    assert counter.get("parameters") == {"batch": 1}
