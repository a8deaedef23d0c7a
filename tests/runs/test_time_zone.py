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
