"""A scheduler skips a payroll run and then changes everything around it. No page promises a run that won't happen."""

from datetime import date

from playwright.sync_api import expect

from tests.browser.acts import choose, go_to, press, sign_in
from tests.support.feeds import Feed, ical

YEAR = date.today().year + 1


def poll(page):
    with page.expect_response(page.url):
        page.evaluate("htmx.trigger(document.body, 'skips-changed')")


def test_decisions_stay_and_pages_tell_the_truth(installation, page):
    api = installation.administrator()
    api.post("/users", {"username": "robot", "service": True, "roles": ["ServiceUser"]})
    api.put("/calendars/office", {"name": "Office", "weekend": []})
    payroll, stock = Feed(api, code="PAYROLL"), Feed(api, code="STOCK")
    settings = {"from": f"{YEAR}-01-01", "calendar": "office", "on_closed_day": "previous", "time_zone": "Asia/Tokyo"}
    payroll.start(ical("FREQ=MONTHLY;BYMONTHDAY=25;BYHOUR=17", **settings), run_as="robot")
    stock.start(ical("FREQ=DAILY;COUNT=2", **{"from": f"{YEAR}-01-02"}))
    sign_in(page)

    page.get_by_role("link", name="Future Runs").first.click()
    january = page.get_by_role("row", name=f"25 Jan {YEAR}")
    january.get_by_role("button").hover()
    place = january.bounding_box()
    stock.post("schedule/stop")
    poll(page)
    expect(page.get_by_text("No longer listed")).to_have_count(2)
    assert january.bounding_box() == place
    page.mouse.down()
    page.mouse.up()
    toast = page.locator("#toasts")
    expect(toast).to_contain_text(f"25 Jan {YEAR}, 08:00:00 UTC will be skipped")
    expect(january).to_contain_text("Skipped by ada")
    assert january.bounding_box() == place
    toast.get_by_role("button", name="Undo").click()
    expect(toast).to_contain_text("no longer marked to skip")
    january.get_by_role("button", name="Skip", exact=True).click()
    expect(january).to_contain_text("Skipped by ada")

    page.goto("/integrations/PAYROLL/schedule/edit/")
    expression = page.get_by_label("iCal expression")
    expression.fill("FREQ=MONTHLY;BYMONTHDAY=5,15;BYHOUR=17")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("1 skip will be lost")
    expect(page.get_by_label("Drop this skip")).not_to_be_checked()
    with page.expect_response("**/save/"):
        press(page, "Update & Save")
    assert "25" in payroll.get("schedule")["rules"][0]["expression"]
    press(page, "Cancel")
    expression.fill("FREQ=MONTHLY;BYMONTHDAY=25;BYHOUR=16")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("The skip follows its run")
    press(page, "Update & Save")
    expect(page.get_by_role("row", name=f"25 Jan {YEAR}, 07:00")).to_contain_text("Skipped by ada")

    api.put("/calendars/office", {"name": "Office", "weekend": [], "closed": [f"{YEAR}-01-25"]})
    payroll.post("schedule/stop")
    poll(page)
    expect(page.locator(".schedule-bar")).to_contain_text("Stopped")
    page.get_by_role("button", name="Start Schedule").click()
    expect(page.get_by_role("dialog").get_by_label("Run as")).to_have_value("robot")
    press(page, "Start")
    moved = page.get_by_role("row", name=f"24 Jan {YEAR}")
    expect(moved).to_contain_text("Skipped by ada")
    expect(moved).to_contain_text("Company closed day")
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("row", name="Edited", exact=False).last).to_contain_text("16:00")

    page.goto("/integrations/PAYROLL/schedule/edit/")
    expression.fill("FREQ=MONTHLY;BYMONTHDAY=5,15;BYHOUR=17")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_label("Drop this skip").check()
    press(page, "Update & Save")
    expect(page.get_by_role("row", name=f" 5 Jan {YEAR}").first).to_be_visible()
    expect(page.get_by_text("Skipped by ada")).to_have_count(0)

    go_to(page, "Users")
    choose(page, "robot", "Edit roles")
    page.get_by_label("ServiceUser").uncheck()
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("1 schedule will stop running")
    page.get_by_label("Let this schedule stop").check()
    press(page, "Save")
    expect(page.get_by_text("Saved robot.")).to_be_visible()
    page.get_by_role("link", name="Integrations", exact=True).click()
    expect(page.get_by_role("row", name="Payroll")).to_contain_text("Will not run")
