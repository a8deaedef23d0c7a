import re

import pytest

from tests.support.feeds import Feed, ical


@pytest.mark.parametrize(
    ("chosen", "seen"), [("Asia/Tokyo", "Asia/Tokyo"), ("runtime", "America/Lima"), (None, "America/Lima")]
)
def test_expressions_see_the_zone_of_the_schedule_or_else_the_runtime(api, engine, chosen, seen):
    api.put("/runtimes/default", {"name": "Default", "time_zone": "America/Lima"})
    feed = Feed(api, [{"id": "zone", "type": "message", "text": "{{ run.time_zone }}"}])
    if chosen:
        feed.schedule(ical("FREQ=DAILY", time_zone=chosen))
    run = feed.submit()
    engine.work()
    assert feed.run(run)["steps"][0]["message"] == seen


@pytest.mark.parametrize("address", ["/preferences/", "/integrations/FEED/schedule/edit/", "/runtimes/default/edit/"])
def test_an_old_name_of_a_zone_is_listed_only_where_it_is_stored(api, pages, address):
    def listed():
        return set(re.findall(r'<option value="(UTC|Europe/Oslo|Zulu|W-SU)"( selected)?', pages.get(address).text))

    feed = Feed(api)
    api.put("/runtimes/default", {"time_zone": "UTC"})
    assert listed() == {("UTC", " selected"), ("Europe/Oslo", "")}
    assert pages.post("/preferences/", {"time_zone": "W-SU", "theme": "light"}).status_code == 302
    feed.schedule(ical("FREQ=DAILY", time_zone="W-SU"))
    api.put("/runtimes/default", {"name": "Default", "time_zone": "W-SU"})
    assert listed() == {("UTC", ""), ("Europe/Oslo", ""), ("W-SU", " selected")}


def test_a_new_runtime_starts_with_the_zone_of_its_first_worker(pages):
    assert '<option value="" selected>That of its first worker' in pages.get("/runtimes/-/add/").text
