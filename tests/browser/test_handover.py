"""Someone leaves, and an administrator hands their schedules to a newcomer and a service account."""

from playwright.sync_api import expect

from tests.browser.acts import choose, go_to, press, sign_in
from tests.support.clients import PASSWORD
from tests.support.feeds import Feed, ical
from tests.support.installation import LiveApi, eventually


def test_an_administrators_handover(browser, installation, page):
    api = installation.administrator()
    api.post("/users", {"username": "ben", "password": PASSWORD, "roles": ["ServiceUser"]})
    his_api = LiveApi(installation.url, installation.run("token", "ben").stdout.strip())
    payroll, stock = Feed(api, code="PAYROLL"), Feed(api, code="STOCK")
    for feed in (payroll, stock):
        feed.start(ical("FREQ=MINUTELY;INTERVAL=47"), run_as="ben")
    eventually(lambda: not any(run["finished_at"] is None for run in api.get("/runs")["items"]))
    coming = payroll.get("future-runs?limit=2")["items"][-1]
    sign_in(page)

    go_to(page, "Users")
    page.get_by_role("button", name="Invite").click()
    page.get_by_label("User name").fill("cy")
    page.get_by_label("ServiceUser").check()
    press(page, "Create link")
    link = page.get_by_label("One-time link").input_value()
    press(page, "Close")
    expect(page.get_by_role("row", name="cy")).to_contain_text("Invited")

    with browser.new_context(base_url=installation.url) as elsewhere:
        tab = elsewhere.new_page()
        tab.goto(link)
        expect(tab.get_by_label("User name")).to_have_value("cy")
        for label in ("Password", "Password again"):
            tab.get_by_label(label, exact=True).fill("a secret of her own")
        tab.get_by_role("button", name="Save and sign in").click()
        expect(tab.get_by_text("Signed in as cy")).to_be_visible()
        tab.goto(link)
        expect(tab.get_by_role("alert")).to_contain_text("been used")

        elsewhere.clear_cookies()
        sign_in(tab, "ben")
        expect(tab.get_by_text("Signed in as ben")).to_be_visible()
        choose(page, "ben", "Lock")
        expect(page.get_by_role("dialog")).to_contain_text("2 schedules would stop running")
        expect(page.get_by_role("dialog").get_by_role("link")).to_have_text(["Payroll", "Stock"])
        page.get_by_label("Hand over to").select_option("cy")
        press(page, "Lock")
        expect(page.get_by_text("Locked ben. Their schedules now run as cy.")).to_be_visible()
        tab.reload()
        expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
        his_api.get("/runs", status=401)

    page.get_by_role("button", name="Add service account").click()
    page.get_by_label("User name").fill("feeds")
    press(page, "Add")
    expect(page.get_by_role("heading", name="Schedules that run as feeds")).to_be_visible()
    page.goto("/users/cy/reach/")
    page.get_by_role("row", name="Payroll").get_by_role("button", name="Change run-as user").click()
    page.get_by_role("dialog").get_by_label("Run as").select_option("feeds")
    press(page, "Change")
    expect(page.get_by_text("now runs as feeds")).to_be_visible()
    assert [feed.get("schedule")["run_as"] for feed in (payroll, stock)] == ["feeds", "cy"]
    assert coming in payroll.get("future-runs?limit=2")["items"]

    page.get_by_role("link", name="Integrations", exact=True).click()
    page.get_by_label("Choose all schedules on this page").check()
    page.get_by_role("button", name="Pause", exact=True).click()
    page.get_by_label("Reason").fill("Checking the handover")
    press(page, "Pause")
    expect(page.get_by_text("Paused 2 schedules.")).to_be_visible()
    assert link.partition("#")[2] not in installation.log.read_text()
