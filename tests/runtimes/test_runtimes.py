import os
import subprocess
import sys

from console.runtimes import Runtime
from runs.operations import runtimes
from tests.support.clients import HTMX
from tests.support.engine import Engine
from tests.support.feeds import Feed, ical

DAILY = "FREQ=DAILY;BYHOUR=9"


def test_saving_and_deleting(api):
    saved = api.put("/runtimes/eu", {"name": "Europe", "time_zone": "europe/berlin"})
    defaults = {"own_settings_only": True, "needs_approval": False}
    assert saved == {"code": "eu", "name": "Europe", "time_zone": "Europe/Berlin", **defaults}
    assert api.put("/runtimes/eu", saved) == api.put("/runtimes/eu", {}) == api.get("/runtimes/eu") == saved
    assert [runtime["code"] for runtime in api.get("/runtimes")["items"]] == ["default", "eu"]
    api.delete("/runtimes/eu")
    api.get("/runtimes/eu", status=404)
    assert [entry["action"] for entry in api.get("/audit")["items"]][:2] == ["runtime.delete", "runtime.add"]


def test_refusals(api):
    api.put("/runtimes/DEFAULT", {}, status=409)
    api.put("/runtimes/a b", {}, status=422)
    api.put("/runtimes/eu", {"time_zone": "Mars/Olympus"}, status=422)
    api.put("/runtimes/eu", {"code": "us"}, status=422)
    api.put("/runtimes/default", {"own_settings_only": True}, status=422)
    api.delete("/runtimes/default", status=409)


def test_one_in_use_stays_and_its_history_outlives_it(api, on_test):
    Feed(api)
    worker = Engine(runtime="test")
    on_test.post("activate")
    on_test.submit()
    job = worker.claim()
    api.post("/runtimes/test/pause", {"reason": "Closing down"})
    assert "1 deployed integration" in api.delete("/runtimes/test", status=409)["detail"]
    on_test.post("deactivate")
    assert "has not finished" in api.delete("/runtimes/test", status=409)["detail"]
    worker.finish(job)
    assert "still serves" in api.delete("/runtimes/test", status=409)["detail"]
    Runtime.objects.get(code="test").workers.all().delete()
    api.delete("/runtimes/test")
    assert on_test.history() == ["submit succeeded"]


def test_the_page_for_a_new_one_preselects_its_own_settings(api, pages):
    assert 'value="True" required id="id_own_settings_only_0" checked' in pages.get("/runtimes/-/add/").text
    pages.post("/runtimes/-/add/", {"name": "User tests", "own_settings_only": "True"}, headers=HTMX)
    assert api.get("/runtimes/user-tests")["own_settings_only"]
    pages.post("/runtimes/user-tests/edit/", {"name": "Live", "own_settings_only": "False"}, headers=HTMX)
    assert not api.get("/runtimes/user-tests")["own_settings_only"]


def test_a_change_of_zone_moves_only_the_schedules_that_follow_it(api, engine):
    following, fixed = Feed(api), Feed(api, code="FIXED")
    following.start(ical(DAILY, time_zone="runtime"))
    fixed.start(ical(DAILY, time_zone="UTC"))
    engine.move_to("09:00:30")
    api.put("/runtimes/default", {"time_zone": "America/New_York"})
    assert following.history() == ["09:00 queued"]  # it was due under the old zone
    assert (following.future(1), fixed.future(1)) == (["14:00"], ["09:00"])


def test_only_the_first_worker_gives_it_its_zone(api, engine, settings):
    feed, stale = Feed(api), Runtime.objects.get()
    feed.start(ical(DAILY, time_zone="runtime"))
    for settings.SYSTEM_ZONE in ["Nowhere", "Asia/Tokyo", "Europe/Berlin"]:
        runtimes.adopt_zone(stale)
    assert (api.get("/runtimes/default")["time_zone"], feed.future(1)) == ("Asia/Tokyo", ["00:00"])


def test_the_system_zone_survives_django_in_a_process_and_its_children(tmp_path):
    show = "from django.conf import settings; print(settings.SYSTEM_ZONE, flush=True)"
    program = f"{show}; import subprocess, sys; subprocess.run([sys.executable, '-c', {show!r}])"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TICKWELL_")}
    environment |= {"TZ": "Asia/Tokyo", "TICKWELL_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "console.settings"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == ["Asia/Tokyo", "Asia/Tokyo"]


def test_save_and_start_does_both_or_neither(api, engine):
    feed = Feed(api, activate=False)
    api.put("/integrations/FEED/schedule?start=true", ical(DAILY), status=409)
    api.get("/integrations/FEED/schedule", status=404)
    feed.post("activate")
    for _ in range(2):
        assert api.put("/integrations/FEED/schedule?start=true", ical(DAILY))["state"] == "started"
    assert feed.future(1) == ["09:00"]


def test_every_call_under_an_integration_refuses_an_unknown_runtime(api, client):
    Feed(api)
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    calls = [call for path in paths if path.startswith("/api/v1/integrations/{code}") for call in paths[path].values()]
    assert all("runtime" in [parameter["name"] for parameter in call["parameters"]] for call in calls)
    address, draft = "/integrations/FEED?runtime=mars", api.get("/integrations/FEED")
    for refusal in (api.get(address, status=404), api.put(address, draft, status=404), api.delete(address, status=404)):
        assert refusal["detail"] == "There is no runtime with the code “mars”."


def test_a_name_with_no_latin_letter_still_gives_a_code(api, pages, tmp_path):
    pages.post("/runtimes/-/add/", {"name": "東京", "own_settings_only": "True"}, headers=HTMX)
    pages.post("/connections/-/new/folder/", {"name": "給与", "path": tmp_path}, headers=HTMX)
    assert (api.get("/runtimes/runtime")["name"], api.get("/connections/folder")["name"]) == ("東京", "給与")
