import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from django.utils.html import strip_tags

from console.accounts.roles import Role
from tests.support.clients import HTMX, add_user, signed_in
from tests.support.engine import Engine
from tests.support.feeds import Feed, ical

COUNT = [{"id": "count", "type": "assign", "parameter": "n", "value": "{{ params.n + 1 }}"}]
COUNTER = {"parameters": [{"name": "n", "type": "number", "default": 0}]}


def deployed(api):
    return {item["runtime"]: item["version"] for item in api.get("/integrations/FEED/deployments")["items"]}


def test_each_runtime_has_its_own_version_schedule_and_parameters(api, engine, on_test):
    feed = Feed(api, COUNT, activate=False, **COUNTER)
    feed.post("deploy", {"runtimes": ["default", "test"]})
    assert deployed(api) == {"default": 1, "test": 1}
    on_test.start(ical("FREQ=DAILY;BYHOUR=18", time_zone="runtime"))
    engine.run_until("09:00")
    assert on_test.history() == ["09:00 queued"]  # no other runtime's worker takes it
    Engine(runtime="test").work()
    assert (feed.get("parameters"), on_test.get("parameters")) == ({"n": 0}, {"n": 1})

    Feed(api, activate=False).post("deploy", {"runtimes": ["test"]})
    assert deployed(api) == {"default": 1, "test": 2}
    feed.post("deploy", {"runtimes": ["default"], "version": 2})
    on_test.post("deactivate")
    assert deployed(api) == {"default": 2}
    assert api.get("/runtimes/test/integrations")["items"] == []


def test_it_goes_to_all_or_to_none(api, on_test, tmp_path):
    api.put("/connections/out", {"type": "folder", "path": str(tmp_path)})
    api.put("/runtimes/test", {"own_settings_only": True})
    feed = Feed(api, [{"id": "read", "type": "read_files", "connection": "out", "pattern": "*.csv"}], activate=False)
    for runtimes in [["default", "nowhere"], ["default", "test"], []]:
        feed.post("deploy", {"runtimes": runtimes}, status=422)
    assert deployed(api) == {}


def test_the_pages_deploy_and_list_what_is_deployed(api, pages, on_test):
    Feed(api, activate=False)
    Feed(api, code="ELSEWHERE")
    assert "at least one" in pages.post("/integrations/FEED/deploy/", headers=HTMX).text
    pages.post("/integrations/FEED/deploy/", {"runtimes": ["test"]}, headers=HTMX)
    assert deployed(api) == {"test": 1}
    listed = pages.get("/integrations/?runtime=test").text
    assert ("Deployed Integrations" in listed, "FEED" in listed, "ELSEWHERE" in listed) == (True, True, False)
    assert 'href="/integrations/FEED/"' not in pages.get("/integrations/").text


def addresses(page):
    found = re.findall(r'(?:href|action|hx-get|hx-post)="(/integrations/FEED/[^"]*)"', page)
    return {html.unescape(address) for address in found}


@pytest.mark.parametrize("is_deployed", [True, False])
def test_no_link_or_form_drops_the_runtime(api, pages, engine, on_test, is_deployed):
    Feed(api, COUNT, **COUNTER)
    Feed(api, [*COUNT, {"id": "hi", "type": "message", "text": "Hi"}], **COUNTER)
    if is_deployed:
        on_test.post("activate")
        on_test.start(ical("FREQ=DAILY;BYHOUR=18"))
    seen, to_see = set(), {"/integrations/FEED/?runtime=test"}
    while to_see:
        seen.add(address := to_see.pop())
        response = pages.get(address)
        assert response.status_code < 500
        page = re.sub(r'(?s)id="runtime-switcher".*?</div>', "", response.getvalue().decode())
        # These two are about the draft, which is the same everywhere, and a search keeps the runtime in a field.
        for found in addresses(re.sub(r'<form class="(search|filters).*', "", page)) - {"/integrations/FEED/export/"}:
            assert parse_qs(urlsplit(found).query).get("runtime") == ["test"], (address, found)
            to_see |= {found} - seen
    assert len(seen) > 10


def test_pages_say_which_runtime_only_to_those_who_have_several(api, engine):
    feed, reader = Feed(api), signed_in(add_user("ben", Role.USER))
    feed.start(ical("FREQ=DAILY;BYHOUR=18"))
    paths = ["/integrations/", "/integrations/FEED/", "/runs/", f"/runs/{feed.submit()}/", "/future-runs/"]
    paths += ["/integrations/FEED/submit/", "/integrations/FEED/schedule/edit/"]
    api.put("/runtimes/default", {"name": "Head office"})
    for path in paths:
        assert not re.search("(?i)runtime|Head office", strip_tags(reader.get(path).text)), path
    api.put("/runtimes/test", {})
    paths.remove("/future-runs/")  # a list tags only the rows of other runtimes
    for path in paths:
        assert "Head office" in reader.get(path).text, path
