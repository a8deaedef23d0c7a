import pytest

from tests.support.feeds import Feed

GREETS = {
    "parameters": [{"name": "who", "type": "text", "default": "nobody"}],
    "steps": [{"id": "hello", "type": "message", "text": "Hello {{ params.who }}"}],
}


def runs(code, **parameters):
    return {"id": "next", "type": "run_integration", "integration": code, "parameters": parameters}


@pytest.fixture
def second(engine, api):
    return Feed(api, code="SECOND", **GREETS)


def test_success_queues_the_next_integration_as_the_same_user(engine, api, second):
    first = Feed(api, [runs("SECOND", who="Ada")]).submit()
    engine.work()
    [run] = second.runs()
    assert (run["trigger"], run["parent"], run["run_as"], run["steps"][0]["message"]) == (
        "chain",
        first,
        "ada",
        "Hello Ada",
    )


def test_failure_queues_nothing(engine, api, second):
    Feed(api, [runs("SECOND"), {"id": "end", "type": "stop", "outcome": "failed"}]).submit()
    engine.work()
    assert second.runs() == []


@pytest.mark.parametrize("fault", ["not active", "deleted", "no such parameter"])
def test_a_chained_run_that_cannot_start_is_in_history(engine, api, second, fault):
    first = Feed(api, [runs("SECOND", whom="Ada")])
    if fault != "no such parameter":
        second.post("deactivate")
    if fault == "deleted":
        api.delete(second.path)
    first.submit()
    engine.work()
    assert (first.history(), second.history()) == (["submit succeeded"], ["chain skipped not_runnable"])


def test_a_cycle_is_refused(api, second):
    Feed(api, [runs("SECOND")], code="FIRST")
    Feed(api, [runs("FIRST")], code="THIRD")
    assert "cycle" in Feed(api, [runs("THIRD")], code="SECOND", activate=False).post("activate", status=422)["detail"]


@pytest.mark.parametrize(
    ("mode", "given", "moves"), [("schedule", {"n": "5"}, True), ("adhoc", {}, True), ("adhoc", {"n": "5"}, False)]
)
def test_values_from_an_ad_hoc_run_move_nothing_further_down(engine, api, tmp_path, mode, given, moves):
    (tmp_path / "erp.sqlite3").touch()
    api.put("/connections/erp", {"type": "database", "url": f"sqlite:///{tmp_path}/erp.sqlite3"})
    steps = [
        {"id": "rows", "type": "sql_query", "connection": "erp", "sql": "select 1 as id"},
        {"id": "changed", "type": "only_changed", "from": "rows", "key": ["id"]},
        {"id": "count", "type": "assign", "parameter": "n", "value": "{{ params.n + 1 }}"},
    ]
    second = Feed(api, steps, code="SECOND", parameters=[{"name": "n", "type": "number"}])
    Feed(api, [runs("SECOND", **given)]).submit(mode=mode)
    engine.work()
    assert (second.history(), second.get("parameters") != {"n": 0}) == (["chain succeeded"], moves)
    second.submit()
    engine.work()
    assert second.runs()[-1]["steps"][1]["records"] == (0 if moves else 1)
