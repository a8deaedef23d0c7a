from django.core.files.uploadedfile import SimpleUploadedFile

from console.common import yamlfiles
from console.integrations.models import Integration, Version
from tests.configuration.conftest import DAILY, faults, flow
from tests.support.clients import HTMX
from tests.support.feeds import Feed

IMPORT = "/integrations/-/import"


def upload(pages, content, **form):
    return pages.post(f"{IMPORT}/", {"file": SimpleUploadedFile("feed.yaml", content), **form}, headers=HTMX)


def test_export_and_import_carry_the_schedule_and_the_labels(engine, api, pages):
    Feed(api).start(DAILY)
    api.put("/integrations/FEED/labels", {"labels": ["Finance"]})
    content = pages.get("/integrations/FEED/export/").content
    assert pages.get(f"/versions/{Version.objects.get().pk}/export/").content == content
    upload(pages, content, if_exists="copy")
    assert api.get("/integrations/COPY_OF_FEED/labels") == {"labels": ["Finance"]}
    copied = api.get("/integrations/COPY_OF_FEED/schedule")
    assert copied == api.get("/integrations/FEED/schedule") | {"state": "stopped", "run_as": None}
    assert not api.get("/integrations/COPY_OF_FEED").keys() & {"labels", "schedule"}

    history = api.get("/integrations/FEED/schedule/history")
    for file in yamlfiles.load(content), flow(code="FEED"):
        api.post(IMPORT, {"integration": file, "if_exists": "replace"})
    assert api.get("/integrations/FEED/schedule/history") == history
    assert api.get("/integrations/FEED/labels") == {"labels": ["Finance"]}


def test_a_schedule_that_is_refused_imports_nothing_and_can_be_left_out(engine, api, pages):
    file = flow(schedule=DAILY | {"calendar": "office"})
    assert list(faults(api.post(IMPORT, {"integration": file}, status=422))) == ["schedule.calendar"]
    assert "Schedule, Calendar: There is no" in upload(pages, yamlfiles.dump(file).encode()).text
    assert not Integration.objects.exists()
    upload(pages, yamlfiles.dump(file).encode(), without_schedule="on")
    api.get("/integrations/FEED/schedule", status=404)
    assert Integration.objects.get().code == "FEED"


def test_only_the_schedule_of_an_import_waits_for_approval(engine, api):
    api.put("/runtimes/default", {"needs_approval": True})
    assert api.post(IMPORT, {"integration": flow(schedule=DAILY)}, status=202)["change"]["state"] == "pending"
    assert api.get("/integrations/FEED")["name"] == "Feed"
    api.get("/integrations/FEED/schedule", status=404)
