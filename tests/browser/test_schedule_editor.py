import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.acts import choose, press, sign_in
from tests.support.feeds import Feed, ical

ORACLES_EVENING = """FREQ=DAILY;BYHOUR=17;BYMINUTE=30,40,50;BYSECOND=0;
&FREQ=DAILY;BYHOUR=18;BYMINUTE=0,10,20,30,40,50;BYSECOND=0;
&FREQ=DAILY;BYHOUR=19;BYMINUTE=0,10,20,30;BYSECOND=0;"""
BOOMIS_45_MINUTES = [
    ("0", "0,3,6,9,12,15,18,21"),
    ("45", "0,3,6,9,12,15,18,21"),
    ("30", "1,4,7,10,13,16,19,22"),
    ("15", "2,5,8,11,14,17,20,23"),
]


@pytest.fixture
def feed(installation, page):
    api = installation.administrator()
    api.patch("/users/ada", {"time_zone": "Europe/Berlin"})
    feed = Feed(api)
    sign_in(page)
    control(page, "link", "Integrations").first.click()
    choose(page, "Feed", "Add Schedule")
    expect(page.locator("#sentence")).to_contain_text("Once, on")
    return feed


def control(within, role, name):
    return within.get_by_role(role, name=name, exact=True)


def says(page, sentence):
    expect(page.locator("#sentence")).to_have_text(sentence)


def save(page, name="Feed"):
    control(page, "button", "Save").click()
    press(page, "Update & Save")
    expect(page.get_by_text(f"Schedule {name} saved successfully")).to_be_visible()
    expect(control(page, "heading", "Future Runs")).to_be_visible()


def test_oracles_flow(page, feed):
    when_started, once = control(page, "radio", "When schedule starts"), control(page, "checkbox", "Only Once")
    expect(once).to_be_checked()
    expect(when_started).to_be_disabled()
    expect(control(page, "combobox", "Time zone")).to_have_value("Europe/Berlin")

    control(page, "checkbox", "Hours and Minutes").check()
    control(page, "checkbox", "Days").check()
    expect(when_started).to_be_checked()
    hours, minutes = control(page, "textbox", "Hours"), control(page, "textbox", "Minutes")
    hours.fill("0")
    minutes.fill("5")
    control(page, "button", "Save").click()
    expect(page.locator("#faults")).to_contain_text("at most every 10 minutes")
    expect(page.locator(".field", has=minutes)).to_contain_text("To run more often, use iCal.")
    control(page.locator("#faults"), "button", "Minutes").click()
    page.keyboard.press("End")
    page.keyboard.type("0")
    expect(page.locator("#sentence")).to_contain_text("Every 50 minutes")
    expect(minutes).to_be_focused()
    expect(page.get_by_text("at most every 10 minutes")).to_have_count(0)

    once.check()
    expect(minutes).to_be_hidden()
    expect(when_started).to_be_disabled()

    control(page, "radio", "iCal").check()
    expression = control(page, "textbox", "iCal expression")
    expression.fill("FREQ=SECONDLY;INTERVAL=30")
    control(page, "button", "Validate Expression").click()
    expect(expression).to_have_accessible_error_message(re.compile("at least one minute apart"))
    expression.fill(ORACLES_EVENING)
    control(page, "button", "Validate Expression").click()
    expect(page.get_by_text("iCal expression is valid.")).to_be_in_viewport()
    says(page, "Every 10 minutes from 17:30 to 19:30, every day")

    control(page, "radio", "Modify start date").check()
    page.get_by_label("Start date", exact=True).fill("2150-03-02T12:43:55")
    control(page, "radio", "Choose expiry date").check()
    page.get_by_label("Expiry date", exact=True).fill("2150-04-01T18:00")
    control(page, "combobox", "Time zone").select_option("Asia/Tokyo")
    expect(page.locator(".coming tbody tr").first).to_have_text("Mon 2 Mar 2150 17:30 09:30")
    control(page, "button", "Next month").press("Enter")
    expect(page.locator(".month")).to_contain_text("April 2150 4 runs")
    expect(control(page, "button", "Next month")).to_be_focused()
    control(page, "textbox", "Schedule name").fill("Evenings")
    save(page, "Evenings")

    feed.post("schedule/start")
    control(page, "link", "Edit Schedule").click()
    expect(expression).to_have_value(ORACLES_EVENING)
    expect(page.get_by_label("Start date", exact=True)).to_have_value("2150-03-02T12:43:55")
    expression.fill("FREQ=DAILY;BYHOUR=17;BYMINUTE=15,30")
    expression.press("Tab")
    control(page, "button", "Save").press("Enter")
    expect(control(page, "region", "Added")).to_contain_text("2 Mar 2150, 09:15:00")
    expect(control(page, "region", "Dropped")).to_contain_text("2 Mar 2150, 09:40:00")

    feed.schedule(ical("FREQ=DAILY;BYHOUR=5"))
    press(page, "Update & Save")
    expect(page.get_by_role("dialog")).to_contain_text("It now says: “Every day at 05:00 (UTC time)”")
    press(page, "Replace theirs")
    expect(page.get_by_text("Schedule Evenings saved successfully")).to_be_visible()
    assert feed.future(2) == ["08:15", "08:30"]


def test_the_editor_suggests_what_is_meant_and_holds_nothing_back(page, feed):
    start_date = page.get_by_label("Start date", exact=True)
    expect(start_date).to_have_value(re.compile("T00:00"))
    start_date.fill("2150-03-02T22:00")
    control(page, "button", "Add rule").click()
    first, second = (control(page, "group", f"Rule {number}") for number in (1, 2))
    expect(first.get_by_label("Date and time of the run")).to_have_value("2150-03-02T22:00")
    expect(control(page, "radio", "When schedule starts")).to_be_checked()
    control(second, "checkbox", "Days").check()
    control(second, "checkbox", "Hours and Minutes").check()
    says(page, "Once, on 2 March 2150 at 22:00; and every weekday at 09:00")

    feed.api.put("/calendars/leeds", {"name": "Leeds", "country": "England"})
    calendar = control(page, "combobox", "Business calendar")
    calendar.focus()
    calendar.select_option(label="Leeds")
    expect(page.locator("#sentence")).to_contain_text("except on closed days")

    control(second, "combobox", "Which times").select_option("between")
    control(second, "textbox", "Hours").fill("0")
    control(second, "textbox", "Minutes").fill("5")
    control(page, "button", "Save").click()
    control(second, "button", "Switch this rule to iCal").click()
    expect(page.locator("#sentence")).to_contain_text("every 5 minutes from 09:00 to 17:00, every weekday")
    save(page)
    saved = feed.get("schedule")
    assert saved["rules"][0] == {"kind": "once", "at": "2150-03-02T22:00:00"}
    assert "from" not in saved

    control(page, "link", "Edit Schedule").click()
    control(page, "button", "Add rule").click()
    third = control(page, "group", "Rule 3")
    control(third, "radio", "Simple").check()
    third.get_by_label("Date and time of the run").fill("2151-01-01T08:00")
    expect(page.locator("#sentence")).to_contain_text("1 January 2151 at 08:00")
    expect(control(page, "radio", "When schedule starts")).to_be_checked()


def test_boomis_four_rules_typed_and_pasted(page, feed):
    control(page, "radio", "More").check()
    control(page, "radio", "Advanced").check()
    for number, (minutes, hours) in enumerate([BOOMIS_45_MINUTES[0], ("7", "7"), *BOOMIS_45_MINUTES[1:]], start=1):
        if number > 1:
            control(page, "button", "Add rule").click()
        rule = control(page, "group", f"Rule {number}")
        control(rule, "textbox", "Minutes").fill(minutes)
        control(rule, "textbox", "Hours").fill(hours)
    control(page, "button", "Remove rule 2").click()
    expect(page.locator("#sentence")).to_contain_text("Every 45 minutes")
    save(page)
    typed = feed.get("schedule")
    assert [(rule["minutes"], rule["hours"]) for rule in typed["rules"]] == BOOMIS_45_MINUTES
    assert "from" not in typed

    feed.api.delete("/integrations/FEED/schedule")
    page.goto("/integrations/FEED/schedule/edit/")
    control(page, "button", "Paste from Boomi").click()
    pasted = [{"minutes": minutes, "hours": hours, "daysOfWeek": "*"} for minutes, hours in BOOMIS_45_MINUTES]
    page.get_by_label("ProcessSchedules object").fill(json.dumps({"Schedule": pasted}))
    press(page, "Fill in the rules")
    expect(page.get_by_role("dialog")).to_contain_text("Choose the time zone of the machine")
    page.get_by_label("The Atom's time zone").select_option("America/Chicago")
    press(page, "Fill in the rules")
    expect(page.locator("#sentence")).to_contain_text("Every 45 minutes")
    expect(page.locator(".coming")).to_contain_text("Chicago")
    save(page)
    assert feed.get("schedule") == typed | {"time_zone": "America/Chicago"}


def test_ibms_two_kinds_on_a_phone(page, feed):
    page.set_viewport_size({"width": 390, "height": 800})
    control(page, "radio", "More").check()
    control(page, "textbox", "Run every").fill("10")
    for day in ("Mon", "Thu", "Fri", "Sat", "Sun"):
        control(page, "checkbox", day).press("Space")
    control(page, "checkbox", "Also run when first switched on").check()
    control(page, "button", "Add rule").click()
    second = control(page, "group", "Rule 2")
    control(second, "radio", "Fixed times").check()
    control(second, "combobox", "Run every").select_option("year")
    control(second, "combobox", "Month").select_option("March")
    control(second, "combobox", "Day of the month").select_option("13")
    control(second, "textbox", "Minute").fill("15")
    expect(page.locator("#gist")).to_contain_text("13 March at 09:15")
    expect(page.locator("#gist")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    save(page)
    saved = feed.get("schedule")
    assert saved["run_on_start"]
    assert saved["rules"] == [
        {"kind": "interval", "every": 10, "unit": "hour", "weekdays": ["TU", "WE"]},
        {"kind": "calendar", "every": "year", "month": 3, "day": 13, "hour": 9, "minute": 15},
    ]


def test_leaving_asks_first_only_while_there_are_unsaved_changes(page, feed):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    control(page, "link", "Back").click()
    control(page, "link", "Add Schedule").click()
    expect(page.locator("#sentence")).to_contain_text("Once, on")
    assert not asked

    control(page, "button", "Add rule").click()
    expect(control(page, "group", "Rule 2")).to_be_visible()
    with page.expect_event("dialog"):
        control(page, "link", "Back").click(no_wait_after=True)
    control(page, "button", "Remove rule 2").click()
    control(page, "checkbox", "Days").check()
    save(page)
    assert asked == ["beforeunload"]

    page.go_back()
    expect(control(page, "heading", "Edit Schedule")).to_be_visible()
    expect(control(page, "checkbox", "Days")).to_be_checked()


def test_a_dependency_and_a_deadline_are_picked_and_show_on_today(page, feed):
    Feed(feed.api, code="LOAD").start(ical("FREQ=DAILY;BYHOUR=1;BYMINUTE=0"))
    feed.schedule(ical("FREQ=DAILY;BYHOUR=2;BYMINUTE=0"))
    page.reload()
    control(page, "button", "Wait for a file").click()
    expect(page.get_by_label("The rest of the name")).to_be_visible()
    page.get_by_label("Business date, written as").select_option(label="no date")
    expect(page.get_by_label("The rest of the name")).to_be_hidden()
    control(page, "button", "Don't wait for this file").click()
    control(page, "button", "Wait for an integration").click()
    control(page, "combobox", "Integration").select_option("LOAD")
    control(page, "radio", "By a time of day").check()
    says(page, "Every day at 02:00; waits for “Load”; must finish by 07:00")
    control(page, "button", "Save and start").click()
    control(page.get_by_role("dialog"), "button", "Save and start").click()
    expect(page.locator("#future-runs tr").nth(1)).to_contain_text("Waits for Load, due")
    control(page, "link", "Today").click()
    page.get_by_label("Date", exact=True).fill("2100-01-31")
    expect(page.locator(".days h2")).to_have_text("Sunday 31 January 2100")
    expect(page.locator("#verdict")).to_contain_text("too little history")
