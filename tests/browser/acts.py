"""Things that a person does on many pages."""

from tests.support.clients import PASSWORD


def sign_in(page, name="ada", password=PASSWORD):
    page.goto("/sign-in/")
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def go_to(page, name):
    """Follows a link in the sidebar, first unfolding its group."""
    link = page.get_by_role("navigation", name="Main").get_by_role("link", name=name, include_hidden=True)
    link.wait_for(state="attached")
    if not link.is_visible():
        link.locator("xpath=../summary").click()
    link.click()


def choose(page, subject, action):
    """Picks from the Actions menu of `subject`."""
    page.get_by_role("button", name=f"Actions for {subject}").click()
    page.locator(".menu:popover-open").get_by_text(action, exact=True).click()


def press(page, label):
    """Presses a button in the open dialog."""
    page.get_by_role("dialog").get_by_role("button", name=label, exact=True).click()
