from playwright.sync_api import expect

from tests.browser.acts import press, sign_in
from tests.support.feeds import Feed, ical


def test_an_edit_is_proposed_from_its_page_and_applied_in_an_emergency(installation, page):
    api = installation.administrator()
    Feed(api).start(ical("FREQ=DAILY", **{"from": "2150-01-01"}))
    api.put("/runtimes/default", {"needs_approval": True})
    sign_in(page)

    page.goto("/runtimes/")
    page.evaluate("htmx.ajax('GET', '/runtimes/default/edit/', '#dialog')")
    page.get_by_label("Changes need approval").uncheck()
    press(page, "Save")
    page.get_by_label("Reason").fill("We are moving production")
    press(page, "Propose")
    expect(page.get_by_text("You proposed this change")).to_be_visible()
    assert api.get("/runtimes/default")["needs_approval"]

    page.get_by_role("button", name="Apply in an emergency").click()
    page.get_by_label("Reason").fill("Nobody else is in")
    press(page, "Apply now")
    expect(page.get_by_text("Emergency, not reviewed")).to_be_visible()
    assert not api.get("/runtimes/default")["needs_approval"]
