"""Whatever is sent to any page or API operation, the answer is not a 500, and what is accepted can be shown."""

import tempfile
from dataclasses import replace

import pytest
from django.conf import settings

from tests.bad_input.crawl import crawl, plain_calls
from tests.bad_input.fence import fenced
from tests.bad_input.operations import operations
from tests.bad_input.trials import Call, Trials
from tests.bad_input.world import FLOW, PARAMETERS, SCHEDULE, World

pytestmark = pytest.mark.slow

READERS_EACH = 2


@pytest.fixture
def world(api, engine, tmp_path, monkeypatch):
    (folder := tmp_path / "files").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    world = World(api, engine, folder)
    with fenced(tmp_path, settings.HOME):
        yield world


@pytest.fixture
def readers(world):
    """For a change, a few of the pages and replies that show what it changed, the nearest being the likeliest."""
    every = [call for call in [*plain_calls(world), *operations(world)] if call.method == "GET"]
    every = [call for call in every if "/templates" not in call.route]  # their forms list a database's tables

    def words(call):
        return set(call.route.removeprefix("/api/v1").strip("/").split("/"))

    def choose(change, random):
        chosen = random.choices(every, [0.05 + len(words(change) & words(call)) ** 2 for call in every], k=READERS_EACH)
        for call in chosen:
            same = call.parts.keys() & change.parts.keys() if len(words(change) & words(call)) > 1 else []
            yield replace(call, parts=call.parts | {name: change.parts[name] for name in same}, query={})

    return choose


def test_the_api(world, readers, api, pages):
    trials = Trials(api, pages)
    for call in operations(world):
        trials.spoil(call, readers)
    assert not trials.faults, trials.report()
    assert len(trials.accepted) > 25, "The sound calls are refused, so the spoilt ones get nowhere."


def test_the_pages(world, readers, api, pages):
    trials = Trials(api, pages)
    for call in list(crawl(world, trials)):
        trials.spoil(call, readers, share=0.2)  # a page costs several times what an operation does
    assert not trials.faults, trials.report()
    assert len(trials.accepted) > 25, "The sound calls are refused, so the spoilt ones get nowhere."


@pytest.mark.parametrize(
    ("time", "zone"), [("9999-12-31T23:59:59Z", "Pacific/Auckland"), ("0001-01-01T00:00:00Z", "America/Lima")]
)
def test_the_ends_of_the_calendar_and_long_foreign_names_show_everywhere(world, api, pages, engine, time, zone):
    name = "給与😀İ" * 50
    api.patch("/preferences", {"time_zone": zone, "name": name[:100]})
    api.put(
        "/integrations/FEED", FLOW | {"name": name, "parameters": [PARAMETERS[0] | {"default": time}, *PARAMETERS[1:]]}
    )
    api.post("/integrations/FEED/activate")
    api.patch("/integrations/FEED/parameters", {"since": time, "note": name})
    world.values["run_id"] = api.post("/integrations/FEED/runs", {"mode": "adhoc"})["id"]
    engine.work()
    trials = Trials(api, pages)
    trials.check(Call("POST", "/api/v1/integrations/FEED/schedule/pause", {}, body={"until": time}))
    trials.check(Call("POST", "/api/v1/runtimes/test/pause", {}, body={"reason": name, "until": time}))
    trials.check(Call("PUT", "/api/v1/integrations/IDLE/schedule", {}, body=SCHEDULE | {"until": time}))
    trials.check(Call("GET", "/integrations/FEED/design/", {}, {"at": "parameters"}))
    for call in [*plain_calls(world), *operations(world)]:
        if call.method == "GET":
            trials.check(call)
    assert not trials.faults, trials.report()
    assert api.get("/integrations/FEED/parameters")["since"] == time
