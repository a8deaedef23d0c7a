"""What people do by accident. Each test covers several accidents, because each starts a server."""

import pytest
from playwright.sync_api import expect

from tests.browser.acts import choose, press, sign_in
from tests.support.feeds import Feed, ical

YEARLY = ical("FREQ=YEARLY;")


@pytest.fixture
def feed(installation, page):
    feed = Feed(installation.administrator())
    feed.start(YEARLY)
    sign_in(page)
    expect(page.get_by_text("Signed in as ada")).to_be_visible()
    return feed


def poll(page, selector):
    """Lets the page's clock reach its next poll, and waits until the answer has been dealt with."""
    page.locator(selector).evaluate("""poller => {
        window.polled = new Promise(done => poller.addEventListener(
            'htmx:beforeSend', ({detail}) => detail.xhr.addEventListener('loadend', () => done())))
    }""")
    page.clock.fast_forward(10_000)
    page.evaluate("polled")


def test_double_clicks_back_and_a_second_tab(feed, page):
    page.goto("/integrations/")
    choose(page, "Feed", "Submit Now")
    page.get_by_role("dialog").get_by_role("button", name="Submit Now").dblclick(delay=60)
    page.wait_for_url("**/runs/*/")
    page.go_back()
    expect(page.get_by_role("heading", name="Integrations")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert [run["trigger"] for run in feed.runs()].count("submit") == 1

    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.goto("/preferences/")
    page.get_by_role("button", name="Save").evaluate("button => { button.click(); button.click() }")
    page.get_by_text("Saved your preferences.").wait_for()
    assert len(posts) == 1

    feed.api.put("/calendars/office", {"name": "Office"})
    page.goto("/calendars/")
    choose(page, "Office", "Delete")
    expect(page.get_by_role("dialog")).to_be_visible()
    feed.api.delete("/calendars/office")
    press(page, "Delete")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("There is no")
    press(page, "Cancel")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_role("button", name="Dismiss").click()


def test_dialogs_by_their_address_and_half_filled(feed, page):
    page.goto("/integrations/FEED/schedule/pause/")
    page.get_by_label("Reason").fill("Month end")
    until = page.get_by_label("Resume by itself at")
    until.press_sequentially("12")
    press(page, "Pause")
    expect(until).to_be_focused()
    assert feed.get("schedule")["state"] == "started"

    until.fill("2001-01-01T09:00")
    press(page, "Pause")
    expect(until).to_have_attribute("aria-invalid", "true")
    expect(until).to_be_focused()

    until.fill("")
    press(page, "Pause")
    expect(page.get_by_role("heading", name="Integrations")).to_be_visible()
    assert feed.get("schedule")["state"] == "paused"

    page.goto("/users/new/")
    press(page, "Cancel")
    expect(page.get_by_role("heading", name="Users")).to_be_visible()


def test_an_expired_sign_in_and_a_server_that_goes_away(feed, installation, page):
    def sign_in_elsewhere():
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Sign in again").click()
        sign_in(opened.value)
        expect(opened.value.get_by_text("Signed in as ada")).to_be_visible()
        opened.value.close()

    page.goto("/preferences/")
    name = page.locator("main [name=name]")
    name.fill("Ada Lovelace")
    page.context.clear_cookies(name="tickwell_session")
    page.get_by_role("button", name="Save").click()
    sign_in_elsewhere()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved your preferences.").wait_for()
    assert feed.api.get("/preferences")["name"] == "Ada Lovelace"

    page.clock.install()
    page.goto("/integrations/FEED/schedule/")
    skip = page.locator("#results").get_by_role("button", name="Skip").nth(1)
    skip.focus()
    poll(page, "#schedule")
    expect(skip).to_be_focused()

    page.context.clear_cookies(name="tickwell_session")
    poll(page, "#schedule")
    expect(page.get_by_role("alert")).to_contain_text("Your sign-in has expired.")
    page.get_by_role("button", name="Dismiss").click()
    poll(page, "#schedule")
    expect(page.get_by_role("alert")).to_have_count(0)

    skip.click()
    sign_in_elsewhere()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_label("Reason").fill("Month end")
    installation.kill()
    press(page, "Pause")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("can't be reached")
    expect(page.get_by_label("Reason")).to_have_value("Month end")
