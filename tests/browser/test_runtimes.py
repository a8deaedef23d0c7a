from playwright.sync_api import expect

from tests.browser.acts import choose, go_to, press, sign_in
from tests.support.feeds import Feed, ical


def test_an_administrator_adds_a_runtime_deploys_starts_and_pauses_all(installation, page):
    api = installation.administrator()
    Feed(api)
    sign_in(page)
    go_to(page, "Runtimes")
    page.get_by_role("button", name="Add runtime").click()
    page.get_by_label("Name").fill("Test")
    press(page, "Add")
    expect(page.get_by_text("Only its own")).to_be_visible()

    page.goto("/integrations/FEED/")
    choose(page, "Feed", "Deploy")
    page.get_by_role("checkbox", name="Test").check()
    press(page, "Deploy")
    expect(page.get_by_text("Deployed version 1 of “Feed” to Test.")).to_be_visible()

    api.put("/integrations/FEED/schedule?runtime=test", ical("FREQ=DAILY", **{"from": "2150-01-01"}))
    page.goto("/integrations/FEED/schedule/")
    page.get_by_role("button", name="Runtime Default").click()
    page.get_by_role("link", name="Test version 1").click()
    page.get_by_role("link", name="Edit Schedule").click()
    page.get_by_role("button", name="Save and start").click()
    press(page, "Save and start")
    expect(page.get_by_text("saved and started")).to_be_visible()
    assert api.get("/integrations/FEED/schedule?runtime=test")["state"] == "started"

    page.goto("/runtimes/")
    page.get_by_role("button", name="Pause all").last.click()
    page.get_by_label("Reason").fill("New machines")
    press(page, "Pause all")
    expect(page.get_by_text("All schedules on Test are paused")).to_be_visible()
    page.get_by_role("button", name="Resume all").click()
    press(page, "Resume all")
    expect(page.get_by_text("Resumed all.")).to_be_visible()
    expect(page.get_by_text("are paused")).to_have_count(0)
