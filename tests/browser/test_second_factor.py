from playwright.sync_api import expect

from tests.browser.acts import go_to, press, sign_in
from tests.support.factors import code_now
from tests.support.feeds import Feed


def test_a_required_factor_is_set_up_and_used_and_a_token_is_narrowed(page, installation):
    api = installation.administrator()
    Feed(api, code="PAY", name="Payroll feed")
    sign_in(page)
    go_to(page, "Users")
    page.get_by_role("button", name="Require second factor").click()
    page.get_by_label("ServiceAdministrator").check()
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    page.get_by_label("Code from the app").fill(code_now(page.locator(".setup-key").inner_text().replace(" ", "")))
    page.get_by_role("button", name="Turn on").click()
    recovery = page.get_by_label("Recovery codes").input_value().split()
    page.get_by_role("link", name="I have saved them").click()
    expect(page.get_by_role("heading", name="Users")).to_be_visible()

    page.context.clear_cookies(name="tickwell_session")
    sign_in(page)
    page.get_by_label("Code").fill(recovery[0])
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Preferences").first.click()
    page.get_by_role("button", name="End the others").click()
    press(page, "End the others")
    expect(page.get_by_text("Ended 1 other sign-in.")).to_be_visible()

    page.get_by_role("button", name="Create token").click()
    page.get_by_label("What is it for?").fill("Payroll system")
    expect(page.get_by_label("Payroll feed")).to_be_hidden()
    page.get_by_label("Start chosen integrations").check()
    page.get_by_label("Payroll feed").check()
    press(page, "Create token")
    expect(page.get_by_label("API token", exact=True)).to_be_visible()
    assert api.get("/tokens")["items"][0]["integrations"] == ["PAY"]
