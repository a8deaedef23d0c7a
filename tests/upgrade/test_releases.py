"""What each release stored still opens. A folder here holds one release's files, which must never be made afresh.

Its backup holds the sample, run once after a supplier was added; a started schedule, a calendar, a second user and a
secret. The keys and the token in it guard nothing.
"""

from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from console.common import yamlfiles
from tests.support.clients import HTMX
from tests.support.installation import Forked, LiveApi
from tests.support.servers import eventually

SAMPLE = "/integrations/NEW_SUPPLIERS"
each_release = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name
)


@pytest.mark.slow
@each_release
def test_an_installation_opens_whole(release, tmp_path):
    with Forked(tmp_path / "home") as installation:
        installation.run("restore", release / "backup.zip")
        installation.serve()
        api = LiveApi(installation.url, (release / "token.txt").read_text().strip())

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

        run = api.post(f"{SAMPLE}/runs")["id"]
        eventually(lambda: api.get(f"/runs/{run}")["status"] == "succeeded")
        assert [step["records"] for step in api.get(f"/runs/{run}")["steps"][:2]] == [1, 0]  # read, and remembered
        assert "was restored from a backup" in installation.run("verify_audit").stdout


@each_release
def test_exported_files_import(release, api, pages):
    content = (release / "integration.yaml").read_bytes()
    pages.post("/integrations/-/import/", {"file": SimpleUploadedFile("integration.yaml", content)}, headers=HTMX)
    assert api.get(SAMPLE)["steps"] == yamlfiles.load(content)["steps"]
    api.put("/calendars/office", {"name": "Office"})
    assert (
        api.put(f"{SAMPLE}/schedule", yamlfiles.load((release / "schedule.yaml").read_bytes()))["calendar"] == "office"
    )


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
