"""The documented flow, with no pointer."""

from playwright.sync_api import expect

from tests.support.clients import PASSWORD
from tests.support.feeds import Feed

MAX_STOPS = 60


def reach(page, control, key="Tab"):
    """Presses the key until the control has the focus."""
    control.wait_for(state="attached")
    page.wait_for_load_state()
    with_focus = control.element_handle()
    for _ in range(MAX_STOPS):
        if with_focus.evaluate("control => control.matches(':focus-visible')"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"{key} never reaches {control}.")


def use(page, control, key="Tab"):
    reach(page, control, key)
    page.keyboard.press("Enter")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_from_signing_in_to_a_run(page, installation):
    feed, dialog = Feed(installation.administrator(), activate=False), page.get_by_role("dialog")

    page.goto("/sign-in/")
    for label, text in {"User name": "ada", "Password": PASSWORD}.items():
        reach(page, page.get_by_label(label))
        page.keyboard.type(text)
    page.keyboard.press("Enter")
    use(page, page.get_by_role("link", name="Integrations", exact=True))

    use(page, button(page, "Activate Feed"))
    use(page, button(dialog, "Activate"))
    expect(page.get_by_text("Active", exact=True)).to_be_visible()

    use(page, button(page, "Actions for Feed"))
    use(page, page.get_by_role("link", name="Add Schedule"), "ArrowDown")
    reach(page, page.get_by_role("radio", name="Simple"))
    page.keyboard.press("ArrowRight")
    reach(page, page.get_by_label("iCal expression"))
    page.keyboard.type("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYHOUR=3")
    use(page, button(page, "Validate Expression"))
    expect(page.get_by_text("iCal expression is valid.")).to_be_visible()
    use(page, button(page, "Save"))
    use(page, button(dialog, "Update & Save"))

    use(page, button(page, "Start Schedule"))
    use(page, button(dialog, "Start"))
    expect(button(page, "Pause")).to_be_visible()

    use(page, button(page, "Submit Now"))
    expect(dialog).to_be_visible()
    page.keyboard.press("Escape")
    expect(button(page, "Submit Now")).to_be_focused()
    page.keyboard.press("Enter")
    use(page, button(dialog, "Submit Now"))
    expect(page.get_by_role("heading", name="Run 1")).to_be_visible()

    use(page, page.get_by_label("Main").get_by_role("link", name="Track Instances"))
    use(page, page.get_by_role("link", name="Run 1"))
    expect(page.get_by_text("Hello", exact=True)).to_be_visible(timeout=30_000)
    assert feed.get("schedule")["state"] == "started"
