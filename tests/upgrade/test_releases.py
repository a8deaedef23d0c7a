"""What each release stored still opens. A folder here holds one release's files, which must never be made afresh.

Its backup holds the sample, run once after a supplier was added; a started schedule, a calendar, a second user and a
secret. From 0.2.0 on it holds all that `filling.py` adds. The keys and the tokens guard nothing.
"""

import json
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from console.common import yamlfiles
from tests.support.clients import HTMX
from tests.support.databases import Scratch
from tests.support.factors import code_now
from tests.support.installation import Forked, LiveApi
from tests.support.servers import eventually
from tests.upgrade.filling import SAMPLE, ended, reply_to

each_release = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name
)


@pytest.mark.slow
@each_release
def test_an_installation_opens_whole(release, tmp_path):
    with Forked(tmp_path / "home") as installation:
        installation.run("restore", release / "backup.zip")
        api = LiveApi(installation.url, (release / "token.txt").read_text().strip())
        if is_filled := (release / "replies.jsonl").exists():
            # They were made by another machine's clock, which may have been ahead of this one's.
            installation.database("delete from runtimes_clockrecord")
            installation.database("update accounts_secondfactor set last_step = 0")
            web = installation.serve("web")  # alone, since a scheduler would prune history and end waits
            check_what_was_stored(release, api)
            check_that_people_can_go_on(release, api, installation.url)
            web.kill()
            web.wait()
        installation.serve()

        api.post("/runtimes/default/resume")
        assert api.get("/users/auditor")["roles"] == ["Auditor"]
        assert {(each["scope"], each["issued_by"]) for each in api.get("/tokens")["items"]} == {
            ("full", "(command line)")
        }
        assert api.get("/calendars/office")["closed"] == ["2027-12-24"]
        assert api.get(f"{SAMPLE}/schedule")["state"] == "started"
        assert api.get(f"{SAMPLE}/future-runs")["items"][0]["due_at"] == "2150-01-02T05:00:00Z"
        assert api.get("/runs/1")["steps"][3]["records"] == 7
        assert api.get(f"{SAMPLE}/parameters") == api.get("/runs/1")["parameters_after"]
        # A secret that could not be read would count as absent, and this one is required.
        api.put("/connections/shop", api.get("/connections/shop"))

        run = ended(api, api.post(f"{SAMPLE}/runs")["id"])
        assert run["status"] == "succeeded"
        read, changed = (step["records"] for step in run["steps"][:2])
        assert read > changed == 0
        if is_filled:
            check_that_runs_can_go_on(api, installation.home)
        assert "was restored from a backup" in installation.run("verify_audit").stdout


def check_what_was_stored(release, api):
    for address, then in map(json.loads, (release / "replies.jsonl").read_text().splitlines()):
        assert without_additions(reply_to(api, address), then) == then, address
    folder = release / "configuration"
    files = {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*.yaml")}
    assert api.post("/configuration/apply", {"files": files, "dry_run": True})["differences"] == []


def without_additions(now, then):
    """A later release may give more fields."""
    if type(now) is type(then) is dict:
        return {name: without_additions(now[name], then[name]) for name in now.keys() & then.keys()}
    if type(now) is type(then) is list and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def check_that_people_can_go_on(release, api, url):
    secrets = json.loads((release / "secrets.json").read_text())
    LiveApi(url, secrets["approver_token"]).post("/changes/2/approve")
    assert api.get("/integrations/LOAD/schedule?runtime=live")["calendar"] == "office"
    api.post("/preferences/second-factor/recovery-codes", {"code": secrets["recovery_codes"][0]})
    api.post("/preferences/second-factor/turn-off", {"code": code_now()})
    assert api.get("/single-sign-on")["has_client_secret"]


def check_that_runs_can_go_on(api, home):
    api.post("/failed-records/retry", {"ids": [2]})
    eventually(lambda: api.get("/failed-records/2")["state"] == "delivered")
    api.patch("/integrations/INSERTS/parameters", {"fails": False})
    assert ended(api, api.post("/integrations/INSERTS/runs")["id"])["status"] == "succeeded"
    suppliers = Scratch("sqlite", f"sqlite:///{home}/sample/suppliers.sqlite3")
    assert suppliers("select count(*) from sent") == [(7,)]  # none twice


@each_release
def test_exported_files_import(release, api, pages):
    api.put("/calendars/office", {"name": "Office"})
    content = (release / "integration.yaml").read_bytes()
    pages.post("/integrations/-/import/", {"file": SimpleUploadedFile("integration.yaml", content)}, headers=HTMX)
    assert api.get(SAMPLE)["steps"] == yamlfiles.load(content)["steps"]
    assert (
        api.put(f"{SAMPLE}/schedule", yamlfiles.load((release / "schedule.yaml").read_bytes()))["calendar"] == "office"
    )


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
