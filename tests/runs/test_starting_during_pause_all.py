import pytest

from tests.schedules.editor import Editor, words_of
from tests.support.clients import HTMX
from tests.support.feeds import Feed, ical


@pytest.mark.parametrize("is_held", [True, False])
def test_prompts_that_switch_a_schedule_on_tell_of_pause_all(engine, api, pages, is_held):
    feed = Feed(api)
    feed.schedule(ical("FREQ=DAILY;BYHOUR=9"))
    if is_held:
        api.post("/runtimes/default/pause", {"reason": "Upgrade"})
    prompts = [pages.get(f"{feed.path}/schedule/start/", headers=HTMX), Editor(pages).post("save", and_start="yes")]
    feed.post("schedule/start")
    feed.post("schedule/pause")
    prompts.append(pages.get(f"{feed.path}/schedule/resume/", headers=HTMX))
    assert ["skipped until an administrator resumes them" in words_of(each) for each in prompts] == [is_held] * 3
