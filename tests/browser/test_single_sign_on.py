"""An administrator sets up single sign-on with a certified provider, and requires it."""

from playwright.sync_api import expect

from tests.browser.acts import go_to, press, sign_in
from tests.support.clients import PASSWORD
from tests.support.openid import CLIENT, CertifiedProvider


def follow(page, role, name):
    """Waits for the next page to load, since its buttons show before its scripts listen to them."""
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def at_the_provider(page, name):
    page.get_by_placeholder("Enter any login").fill(name)
    page.get_by_placeholder("and password").fill("any")
    follow(page, "button", "Sign-in")
    follow(page, "button", "Continue")


def test_from_setting_up_to_requiring_it(installation, page):
    installation.administrator()
    with CertifiedProvider(f"{installation.url}/sign-in/sso/callback/") as provider:
        sign_in(page)
        expect(page.get_by_text("Signed in as ada")).to_be_visible()
        go_to(page, "Users")
        expect(page.get_by_role("heading", name="Users")).to_be_visible()
        expect(page.get_by_role("button", name="Sign out")).to_be_in_viewport(ratio=1)
        follow(page, "link", "Single sign-on")
        page.get_by_role("button", name="Set up single sign-on").click()
        page.get_by_label("Name", exact=True).fill("Acme")
        page.get_by_label("Issuer").fill(provider.url)
        page.get_by_label("Client ID").fill(CLIENT["client_id"])
        page.get_by_label("Client secret").fill(CLIENT["client_secret"])
        follow(page, "button", "Save")

        page.get_by_role("button", name="Edit roles").click()
        page.get_by_label("Claim").fill("groups")
        page.get_by_label("ServiceAdministrator").fill("it-admins")
        page.get_by_label("ServiceUser").fill("payroll\nsales")
        follow(page, "button", "Save")
        expect(page.get_by_text("read at each sign-in")).to_be_visible()

        follow(page, "button", "Test")
        at_the_provider(page, "ada")
        expect(page.get_by_text("ada would have ServiceAdministrator.")).to_be_visible()
        expect(page.get_by_text('["it-admins", "everyone"]')).to_be_visible()

        page.get_by_role("button", name="Edit signing in").click()
        page.get_by_role("radio", name="Required").check()
        page.get_by_role("checkbox", name="ada").check()
        follow(page, "button", "Save")
        expect(page.get_by_text("Nobody is told")).to_be_visible()

        page.goto("/preferences/")
        page.get_by_role("button", name="Link", exact=True).click()
        page.get_by_label("Your Tickwell password").fill(PASSWORD)
        press(page, "Continue")
        expect(page.get_by_text("Linked your user to ada.")).to_be_visible()

        for name, outcome in [("mallory", "You have no role in Tickwell"), ("grace", "Signed in as grace")]:
            page.context.clear_cookies()
            page.goto("/runs/")
            follow(page, "link", "Sign in with Acme")
            at_the_provider(page, name)
            expect(page.get_by_text(outcome)).to_be_visible()
        expect(page).to_have_url("/runs/")
