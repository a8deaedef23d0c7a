import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from console.accounts.roles import Role
from console.runtimes import Runtime
from schedules.models import Revision
from tests.schedules.editor import EDIT, Controls, Editor, words_of
from tests.support.clients import HTMX, add_user, signed_in
from tests.support.feeds import ical

pytestmark = pytest.mark.usefixtures("feed")

PAGE = "/integrations/FEED/schedule/"
HOURLY = ical("FREQ=HOURLY;BYMINUTE=0")
TIMES = {"simple__rows": ["times"]}


def grid(reply):
    """What the month grid says under each day that has runs."""
    return dict(re.findall(r'class="due[^>]*>\s*(\d+)<small>(.*?)</small>', reply.text))


def upload(pages, content):
    return pages.post(f"{PAGE}import/", {"file": SimpleUploadedFile("schedule.yaml", content)}, headers=HTMX)


def test_the_time_zone_comes_from_preferences_and_the_runtimes_is_offered_only_among_several():
    client = signed_in(add_user("uma", Role.USER, time_zone="Asia/Tokyo"))
    editor = Editor(client)
    assert editor.values["time_zone"] == ["Asia/Tokyo"]
    assert "runtime" not in editor.page.text
    Runtime.objects.create(code="plant", name="Plant")
    assert "The runtime's zone" in words_of(Editor(client).page)


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        (TIMES | {"simple__repeat_hours": "", "simple__repeat_minutes": " 45 "}, {"repeat": {"minutes": 45}}),
        (
            TIMES | {"simple__times": "at", "simple__at": "6, 12:30 14:00; 6 pm and 7.15pm,"},
            {"at": ["06:00", "12:30", "14:00", "18:00", "19:15"]},
        ),
        (
            TIMES | {"simple__times": "between"},
            {"repeat": {"hours": 1, "minutes": 0}, "between": ["09:00", "17:00"]},
        ),
        (
            {"simple__rows": ["days"], "simple__days": "business", "simple__days_business": ["3", "-1"]},
            {"days": {"business": [3, -1]}},
        ),
    ],
)
def test_the_simple_tab_saves_only_the_rows_and_choices_that_show(pages, feed, fields, rule):
    Editor(pages).rule(simple__weeks_every="unused", **fields).fill(retry_delay_minutes="unused").save()
    assert feed.get("schedule")["rules"] == [{"kind": "simple", **rule}]


@pytest.mark.parametrize(
    ("rule", "settings", "control", "words"),
    [
        (TIMES | {"simple__repeat_hours": "0", "simple__repeat_minutes": "9"}, {}, "repeat_minutes", "10 minutes"),
        (TIMES | {"simple__repeat_hours": "one"}, {}, "repeat_hours", "whole number"),
        (TIMES | {"simple__times": "at", "simple__at": "06:00, 25:00"}, {}, "at", "“25:00” is not a time"),
        (TIMES | {"simple__times": "between", "simple__between_1": ""}, {}, "between_1", "Enter a time"),
        ({"simple__rows": ["days"], "simple__days_weekdays": []}, {}, "days_weekdays", "at least one"),
        ({"simple__rows": ["weeks"], "simple__weeks_every": ""}, {}, "weeks_every", "Enter a number"),
        ({"tab": "ical"}, {}, "expression", "Enter an expression"),
        ({"tab": "more", "interval__weekdays": []}, {}, "weekdays", "at least one"),
        ({"tab": "more", "more": "calendar", "calendar__hour": "24"}, {}, "hour", "from 0 to 23"),
        ({"tab": "more", "more": "advanced", "advanced__days_of_week": "0"}, {}, "days_of_week", "1 is Sunday"),
        ({}, {"from_choice": "date", "from_date": ""}, "from_date", "both a date and a time"),
        ({}, {"from_choice": "date", "from_date": "2020-01-01T00:00"}, "from_date", "From has passed"),
        ({"simple__once": "own"}, {}, "once_at", "both a date and a time"),
        ({"simple__once": "own", "simple__once_at": "2020-01-01T00:00"}, {}, "once_at", "This time has passed"),
        (TIMES, {"until_choice": "date", "until_date": ""}, "until_date", "both a date and a time"),
        (TIMES, {"calendar": "gone"}, "calendar", "no business calendar"),
        (TIMES, {"retries": "1", "retry_delay_minutes": "2000"}, "retry_delay_minutes", "from 0 to 1,440"),
    ],
)
def test_a_fault_is_shown_once_at_its_field(pages, rule, settings, control, words):
    editor = Editor(pages).rule(**rule).fill(**settings)
    [(shown_at, message)] = editor.faults().items()
    assert shown_at == control
    assert words in message
    assert message in words_of(editor.post("preview"))


def test_validate_expression_judges_the_whole_schedule(pages, feed):
    feed.schedule({"rules": HOURLY["rules"] * 2})
    assert words_of(Editor(pages).post("validate")) == "iCal expression is valid."
    reply = words_of(Editor(pages).rule(1, ical__expression="FREQ=DAILY;BYHOUR=8;BYSECOND=20").post("validate"))
    assert "Rule 2, iCal expression: iCal times must be" in reply
    assert "is valid" not in reply


def test_save_asks_before_it_changes_anything_and_shows_the_runs_affected(pages, feed, engine):
    before = feed.start(HOURLY)
    prompt = words_of(Editor(pages).rule(ical__expression="FREQ=DAILY;BYHOUR=9,10;BYMINUTE=0,30").post("save"))
    assert "Added Mon 4 Jan 2027, 09:30:00 UTC" in prompt
    assert "Dropped Mon 4 Jan 2027, 11:00:00 UTC" in prompt
    assert "No coming run is added or dropped" in words_of(Editor(pages).fill(name="Renamed").post("save"))
    assert feed.get("schedule") == before


@pytest.mark.parametrize("existed", [True, False])
def test_another_persons_edit_is_replaced_only_knowingly(pages, feed, existed):
    if existed:
        feed.schedule(HOURLY)
    mine = Editor(pages).rule(tab="ical", ical__expression="FREQ=DAILY;BYHOUR=6")
    Editor(signed_in(add_user("bob", Role.USER))).rule(tab="ical", ical__expression="FREQ=DAILY;BYHOUR=7").save()
    theirs, revisions = feed.get("schedule"), Revision.objects.count()

    prompt = mine.post("save", confirmed="yes")
    assert "bob saved this schedule while you were editing it" in words_of(prompt)
    assert "Every day at 07:00" in words_of(prompt)
    assert (feed.get("schedule"), Revision.objects.count()) == (theirs, revisions)

    mine.save(version=re.search(r'"version": "(\w+)"', prompt.text)[1])
    assert feed.get("schedule")["rules"][0]["expression"] == "FREQ=DAILY;BYHOUR=6"


def test_starting_or_pausing_meanwhile_is_no_edit(pages, feed):
    feed.schedule(HOURLY)
    editor = Editor(pages).fill(name="Renamed")
    feed.post("schedule/start")
    feed.post("schedule/pause", {"reason": "Stocktaking"})
    editor.save()
    assert [feed.get("schedule")[field] for field in ("name", "state")] == ["Renamed", "paused"]


def test_the_preview_gives_each_time_in_the_schedules_zone_and_the_viewers(pages, feed):
    feed.schedule(ical("FREQ=DAILY;BYHOUR=6", time_zone="Asia/Tokyo"))
    assert "Tokyo UTC (you) Tue 5 Jan 2027 06:00 Mon 21:00" in words_of(Editor(pages).post("preview"))


def test_the_month_grid_counts_the_runs_that_are_still_to_come(pages, feed):
    feed.schedule(ical("FREQ=HOURLY;BYMINUTE=30", time_zone="Europe/Berlin", run_on_start=True))
    editor = Editor(pages)
    assert list(grid(editor.post("preview")).items())[:2] == [("4", "16×"), ("5", "24×")]
    assert grid(editor.post("preview", month="2027-03-01"))["28"] == "23×"
    assert "January 2027" in words_of(editor.post("preview", month="0001-01-01"))
    assert "December 2199" in words_of(editor.post("preview", month="9999-12-31"))


def test_the_month_grid_leaves_out_runs_that_are_marked_to_skip(pages, feed):
    feed.start({"rules": [{"kind": "cron", "expression": "0 9,17 5,6 * *"}]})
    for due in ("05T09", "06T09", "06T17"):
        feed.post("schedule/skip", {"due_at": f"2027-01-{due}:00:00Z"})
    assert grid(Editor(pages).post("preview", month="2027-01-01")) == {"5": "17:00"}


def test_the_month_grid_opens_on_the_next_run_and_shows_holidays(api, pages, feed):
    api.put("/calendars/office", {"name": "Office", "country": "US"})
    feed.schedule(ical("FREQ=YEARLY;BYMONTH=12;BYMONTHDAY=25;BYHOUR=9", calendar="office", on_closed_day="next"))
    reply = Editor(pages).post("preview")
    assert "December 2027 1 run" in words_of(reply)
    assert grid(reply) == {"27": "09:00"}
    assert 'title="Christmas Day. No runs"' in reply.text


def test_a_new_rule_is_of_the_last_ones_kind_up_to_the_limit(pages, feed):
    feed.schedule({"rules": [{"kind": "advanced", "minutes": "5"}]})
    editor = Editor(pages)
    added = Controls(editor.post("add-rule").text).values
    assert [added[f"rule-{added['rule'][0]}-{name}"] for name in ("tab", "more")] == [["more"], ["advanced"]]
    assert "1 to 50 rules" in editor.post("add-rule", rule=["0"] * 50).text


def test_a_paste_from_boomi_needs_the_atoms_zone_and_keeps_what_was_pasted(pages):
    reply = pages.post(f"{EDIT}boomi/", {"text": "Schedule: [{minutes: 0}]"})
    assert "Choose the time zone of the machine" in words_of(reply)
    reply = pages.post(f"{EDIT}boomi/", {"text": "Schedule: [{minutes: 60}]", "atom_zone": "UTC"})
    assert "Schedule: [{minutes: 60}] Minutes must be from 0 to 59" in words_of(reply).replace("Schedule 1: ", "")


def test_an_import_changes_nothing_until_it_is_saved(pages, feed):
    before = feed.schedule(HOURLY)
    assert upload(pages, b"calendar: elsewhere\nrules: [{kind: simple, at: [17:30]}]")["HX-Redirect"] == EDIT
    editor = Editor(pages)
    assert list(editor.faults()) == ["calendar"]
    assert feed.get("schedule") == before
    editor.fill(calendar="").save()
    assert feed.get("schedule")["rules"] == [{"kind": "simple", "at": ["17:30"]}]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"name: Feed\nsteps: []", "an integration, not a schedule"),
        (b"rules: [{kind: cron, expression: '* *'}]", "Rule 1, Expression: A cron expression has five fields"),
        (b"\x89PNG\x00", "not text"),
        (b"#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=range(4),
)
def test_a_file_that_is_no_schedule_is_refused_with_the_cause(pages, content, words):
    assert words in words_of(upload(pages, content))


def test_deleting_says_what_it_will_do_and_needs_the_schedule_stopped(api, pages, feed):
    feed.start(HOURLY)
    assert "only when someone submits it" in words_of(pages.get(f"{PAGE}delete/"))
    assert "Stop the schedule" in words_of(pages.post(f"{PAGE}delete/"))
    feed.post("schedule/stop")
    assert pages.post(f"{PAGE}delete/").url == PAGE
    api.get("/integrations/FEED/schedule", status=404)


def test_the_schedule_page_states_all_of_it_in_words(pages, feed):
    rules = [{"kind": "advanced", "minutes": "0", "hours": "6"}, {"kind": "cron", "expression": "0 18 * * FRI"}]
    feed.start({"rules": rules, "description": "<i>Payroll</i>", "until": "2027-06-30T18:00", "retries": 2})
    page = words_of(pages.get(PAGE))
    for words in [
        "Description <i>Payroll</i>",
        "Rule 1 Advanced Every day at 06:00 Minutes 0",
        "Rule 2 cron Every Friday at 18:00 0 18 * * FRI",
        "From When schedule starts Until 30 June 2027 at 18:00",
        "Try again up to 2 times, 5 minutes later",
        "Time limit 6 hours",
        "Run as ada",
    ]:
        assert words in page


def test_a_viewer_may_only_export(feed):
    feed.schedule(HOURLY)
    viewer = signed_in(add_user("vic", Role.VIEWER))
    assert "FEED-schedule.yaml" in viewer.get(f"{PAGE}export/")["Content-Disposition"]
    assert {viewer.post(PAGE + page).status_code for page in ("edit/", "edit/save/", "import/", "delete/")} == {403}


@pytest.mark.parametrize("extra", [{}, {"and_start": "yes"}])
def test_saving_checks_the_rules_before_it_locks_anything(pages, monkeypatch, extra):
    depths, outside = [], len(connection.atomic_blocks)
    monkeypatch.setattr(
        "runs.operations.schedules.editing.check", lambda *args, **kwargs: depths.append(len(connection.atomic_blocks))
    )
    Editor(pages).rule(**TIMES).save(**extra)
    assert depths == [outside]


def test_the_schedule_page_names_from_in_the_sentence_and_not_in_each_rule(pages, feed):
    feed.schedule(ical("FREQ=DAILY;BYHOUR=6", **{"from": "2027-02-01"}))
    page = words_of(pages.get(PAGE))
    assert "Every day at 06:00, from 1 February 2027" in page
    assert "Rule iCal Every day at 06:00 FREQ=DAILY" in page
