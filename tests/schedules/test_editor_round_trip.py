"""Whatever the API accepts survives being opened in the editor and saved, and being exported and imported."""

from datetime import datetime
from random import Random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.recurrence import inventing
from tests.schedules.editor import Editor

pytestmark = pytest.mark.usefixtures("feed")  # first, as it sets the clock that a sign-in expires by

KINDS = [getattr(inventing, kind) for kind in ("simple", "ical", "interval", "fixed_times", "advanced", "cron", "once")]
TEXTS = [
    "no",
    "0123",
    "null",
    "<b>&amp;\"'",
    "two\nlines",
    "three\r\nlines\rhere",
    "{{ x }}: *",
    "Zürich\t✓\u2028\x85.",
]
AWKWARD_RULES = [
    {"kind": "simple"},
    {"kind": "simple", "days": {"weekdays": ["FR", "MO", "FR"]}, "at": ["18:00:30", "06:00"]},
    {"kind": "simple", "repeat": {"hours": 2}, "between": ["22:00:15", "03:00"], "days": {"business": [31, -9]}},
    {"kind": "simple", "weeks": {"of_month": [-5, 2]}, "months": {"of_year": [12, 1]}},
    {"kind": "ical", "expression": "\n rrule:freq=daily;\r\nbyhour=8; \n"},
    {"kind": "interval", "every": 100000, "unit": "hour"},
    {"kind": "calendar", "every": "year", "month": 2, "day": -17},
    {"kind": "advanced", "minutes": " 0,\n30 "},
    {"kind": "cron", "expression": "0\n6\t* * mon"},
]


def invent(random):
    start = datetime(2027, 3, 1)
    rules = [random.choice(KINDS)(random, start, random.random() < 0.5) for _ in range(random.randint(0, 2))]
    optional = {
        "name": random.choice(TEXTS),
        "description": random.choice(TEXTS),
        "time_zone": random.choice(["runtime", "Asia/Calcutta", "Australia/Lord_Howe", "Etc/GMT+5"]),
        "from": random.choice(["2027-03-14T02:30:00", "2019-12-31T23:59:59", "2027-06-01"]),
        "until": random.choice(["2031-01-01T00:00:00", "2031-06-30", "9999-12-31T23:59:59"]),
        "run_on_start": True,
        "calendar": "office",
        "on_closed_day": random.choice(["skip", "next", "previous"]),
        "overlap": "skip",
        "missed": random.choice(["all", "skip"]),
        "retries": random.randint(0, 5),
        "retry_delay_minutes": random.randint(0, 1440),
        "time_limit_minutes": random.randint(1, 10080),
    }
    rules.insert(random.randint(0, len(rules)), random.choice(AWKWARD_RULES))
    return {"rules": rules} | {name: value for name, value in optional.items() if random.random() < 0.6}


@pytest.fixture(params=range(3))
def saved(request, api, feed):
    """Saves one invented schedule after another, and gives each as the API does."""
    api.put("/calendars/office", {"name": "Office", "country": "DE"})
    random = Random(request.param)

    def accepted():
        while True:
            try:
                return feed.schedule(invent(random))
            except AssertionError as refused:
                if "422" not in str(refused):
                    raise

    return (accepted() for _ in range(10))


@pytest.mark.slow
def test_opening_and_saving_changes_nothing(pages, feed, saved):
    for schedule in saved:
        Editor(pages).save()
        assert feed.get("schedule") == schedule


def test_the_fields_alone_say_when_it_runs(api, pages, feed, saved):
    """So editing one field of a rule loses nothing else in it."""
    for schedule in saved:
        Editor(pages).fill(opened="").save()
        before, after = (
            api.post("/preview", {"schedule": one, "count": 40}) for one in (schedule, feed.get("schedule"))
        )
        assert (after["times"], after["description"]) == (before["times"], before["description"])
        respelt = dict.fromkeys(["rules", "name", "description"] + ["retry_delay_minutes"] * (not schedule["retries"]))
        assert feed.get("schedule") | respelt == schedule | respelt


def test_exporting_and_importing_changes_nothing(api, pages, feed, saved):
    for schedule in saved:
        file = SimpleUploadedFile("schedule.yaml", pages.get("/integrations/FEED/schedule/export/").content)
        api.delete("/integrations/FEED/schedule")
        pages.post("/integrations/FEED/schedule/import/", {"file": file})
        Editor(pages).save()
        assert feed.get("schedule") == schedule


def test_an_exported_schedule_names_its_format_and_a_later_one_is_refused(api, pages, feed):
    schedule = {"rules": [{"kind": "cron", "expression": "0 6 * * *"}]}
    api.put("/integrations/FEED/schedule", schedule | {"format": 1})
    assert pages.get("/integrations/FEED/schedule/export/").text.startswith("format: 1\n")
    refusal = api.put("/integrations/FEED/schedule", schedule | {"format": 2, "novelty": True}, status=422)
    assert refusal["detail"] == "format: This version of Tickwell reads format 1. A later format needs a later version."
