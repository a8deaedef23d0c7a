"""A revision from before iCal rules were aligned keeps its times, until it is started again or its rules change."""

import pytest

from schedules.models import Revision
from tests.support.feeds import ical

WINDOW = "FREQ=MINUTELY;INTERVAL=15;BYHOUR=10,11"


@pytest.fixture
def stored(feed):
    feed.start(ical(WINDOW))
    revision = Revision.objects.latest("id")
    Revision.objects.update(definition=revision.document, started_at=revision.started_at.replace(hour=7, minute=39))
    feed.schedule(ical(WINDOW, name="Renamed"))
    return feed


def test_a_new_name_and_a_pause_move_nothing(stored):
    stored.post("schedule/pause")
    stored.post("schedule/resume")
    assert stored.future(2) == ["10:09", "10:24"]


def test_starting_again_aligns_it(stored):
    stored.post("schedule/stop")
    stored.post("schedule/start")
    assert stored.future(2) == ["10:00", "10:15"]


def test_changing_its_rule_aligns_it(stored):
    stored.schedule(ical(f"{WINDOW},12"))
    assert stored.future(2) == ["10:00", "10:15"]
