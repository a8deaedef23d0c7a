import os

import pytest

from console.connections import runtime_settings
from console.connections.models import Connection, RuntimeSettings
from console.connectors.base import Tested as Passed
from console.connectors.folder.declaration import Folder
from console.runtimes import Runtime
from tests.support.clients import HTMX
from tests.support.engine import Engine
from tests.support.feeds import Feed

WRITE = [
    {"id": "rows", "type": "read_files", "connection": "out", "pattern": "*.csv"},
    {"id": "file", "type": "write_file", "from": "rows", "connection": "out", "path": "{{ run.id }}.json"},
]
ERP = {"type": "database", "url": "postgresql://feeds@erp.example/erp"}
OWN = "/connections/out?runtime=test"


@pytest.fixture
def folders(api, on_test, tmp_path):
    live, trial = tmp_path / "live", tmp_path / "trial"
    live.mkdir()
    trial.mkdir()
    api.put("/connections/out", {"type": "folder", "name": "Outbox", "path": str(live)})
    Feed(api, WRITE)
    return live, trial


def run(on_test):
    run_id = on_test.submit()
    Engine(runtime="test").work()
    return on_test.run(run_id)


def written(folders):
    return [len(list(folder.iterdir())) for folder in folders]


def test_a_runtime_uses_its_own_settings_and_deploying_says_so(api, on_test, folders):
    assert on_test.post("activate")["connection_settings"] == {"out": "main"}
    run(on_test)
    assert written(folders) == [1, 0]
    api.put(OWN, {"path": str(folders[1])})
    assert on_test.post("activate")["connection_settings"] == {"out": "own"}
    run(on_test)
    assert written(folders) == [1, 1]
    assert [api.get(path)["path"] for path in ("/connections/out", OWN)] == list(map(str, folders))


def test_one_that_uses_only_its_own_never_reaches_the_main_settings(api, pages, on_test, folders):
    api.put("/runtimes/test", {"own_settings_only": True})
    assert "no settings for the runtime “Testing”" in on_test.post("activate", status=422)["detail"]
    assert "adds this runtime" in pages.get("/integrations/FEED/deploy/").text
    api.post("/connections/out/test?runtime=test", status=422)
    api.put(OWN, {"path": str(folders[1])})
    on_test.post("activate")
    api.delete(OWN)
    failed = run(on_test)
    assert (failed["status"], written(folders)) == ("failed", [0, 0])
    assert "no settings for the runtime" in failed["reason"]


def test_try_uses_the_settings_of_its_runtime(api, on_test, folders):
    api.put("/runtimes/test", {"own_settings_only": True})
    assert "no settings for the runtime" in on_test.post("try", {"step": "rows"})["reason"]
    api.put(OWN, {"path": str(folders[1])})
    (folders[1] / "rows.csv").write_text("place\ntrial\n")
    os.utime(folders[1] / "rows.csv", (0, 0))  # long since written
    assert on_test.post("try", {"step": "rows"})["steps"][0]["records"] == [{"place": "trial"}]


def test_secrets_are_its_own_and_never_come_out(api, pages, on_test):
    def password():
        return runtime_settings.named("erp", Runtime.objects.get(code="test")).configured().password.get_secret_value()

    api.put("/connections/erp", ERP | {"password": "live-secret"})
    api.put("/connections/erp?runtime=test", ERP)
    assert password() == ""
    api.put("/connections/erp?runtime=test", ERP | {"password": "trial-secret"})
    api.put("/connections/erp?runtime=test", api.get("/connections/erp?runtime=test"))
    assert password() == "trial-secret"
    api.put("/connections/erp?runtime=test", {"url": "postgresql://feeds@other.example/erp"}, status=422)
    assert Connection.objects.get().configured().password.get_secret_value() == "live-secret"
    trail = api.get("/audit")["items"]
    assert (trail[0]["target"], list(trail[0]["changes"])) == ("erp on test", ["password"])
    everywhere = [trail, api.get("/connections/erp?runtime=test"), pages.get("/connections/erp/?runtime=test").text]
    assert "-secret" not in str([everywhere, list(RuntimeSettings.objects.values())])


def test_the_page_starts_empty_saves_tests_and_removes(api, pages, folders):
    assert str(folders[0]) not in pages.get("/connections/out/?runtime=test").text
    assert "full path" in pages.post("/connections/out/?runtime=test", {"path": "trial"}, headers=HTMX).text
    pages.post("/connections/out/?runtime=test", {"path": str(folders[1]), "test": ""}, headers=HTMX)
    assert "The test passed" in pages.get("/connections/out/?runtime=test").text
    pages.post("/connections/out/delete/?runtime=test", headers=HTMX)
    api.get(OWN, status=404)
    assert api.get("/connections/out")["path"] == str(folders[0])


def test_what_a_test_learns_stays_with_the_settings_that_were_tested(api, folders, monkeypatch):
    monkeypatch.setattr(Folder, "test", lambda self: Passed("Found it.", {"path": f"{self.path}/learnt"}))
    api.put(OWN, {"path": str(folders[1])})
    api.post("/connections/out/test?runtime=test")
    assert [api.get(path)["path"] for path in ("/connections/out", OWN)] == [str(folders[0]), f"{folders[1]}/learnt"]


def test_refusals(api, on_test, tmp_path):
    own = {"path": str(tmp_path)}
    api.put(OWN, own, status=404)
    api.put("/connections/out", own | {"type": "folder"})
    api.put("/connections/out?runtime=tset", own, status=404)
    api.put(OWN, ERP, status=422)
    api.put(OWN, own | {"granted_to": {"roles": ["ServiceUser"]}}, status=422)
    api.put(OWN, own)
    api.put("/connections/out", ERP, status=409)
