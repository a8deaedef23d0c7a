import pytest
from playwright.sync_api import expect

from tests.browser.acts import go_to, press, sign_in


@pytest.fixture
def api(installation, page):
    api = installation.administrator()
    sign_in(page)
    return api


def test_a_calendar_is_drawn_as_it_is_typed_then_saved_and_deleted(api, page):
    go_to(page, "Calendars")
    page.get_by_role("link", name="Add the first one").click()
    page.get_by_label("Name").fill("Munich office")
    page.get_by_label("Country").select_option(label="Germany")
    page.get_by_label("Region").select_option("BY")
    expect(page.get_by_role("table", name="January").get_by_title("Epiphany")).to_be_visible()

    year = int(page.get_by_role("heading", level=2).first.inner_text())
    closed = page.get_by_label("Company closed days")
    closed.fill(f"Date\tReason\n01/02/{year}\tStocktake")
    expect(page.get_by_text(f"Line 2: “01/02/{year}” could be")).to_be_visible()
    closed.fill(f"Date\tReason\n27 Dec {year} to 29 Dec {year}\tShutdown")
    expect(page.get_by_role("table", name="December").get_by_title("Company closed day")).to_have_count(3)
    expect(closed).to_be_focused()

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Munich office")).to_be_visible()
    saved = api.get("/calendars/munich-office")
    assert (saved["subdivision"], saved["weekend"], len(saved["closed"])) == ("BY", None, 3)

    page.get_by_role("button", name="Delete").click()
    press(page, "Delete")
    expect(page.get_by_text("No calendars yet")).to_be_visible()


def test_region_and_weekend_follow_the_country_and_years_turn_by_keyboard(api, page):
    api.put("/calendars/office", {"country": "DE", "subdivision": "BE"})
    page.set_viewport_size({"width": 390, "height": 800})
    for address in ("/calendars/office/", "/calendars/office/edit/"):
        page.goto(f"{address}?year=2030")
        page.get_by_label("Next year").focus()
        for year in ("2031", "2032"):
            page.keyboard.press("Enter")
            expect(page.get_by_role("heading", name=year, exact=True)).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")

    page.get_by_label("Country").select_option("CH")  # which has a BE too
    expect(page.get_by_label("Region")).to_have_value("")
    page.get_by_label("Country").select_option("EG")
    page.get_by_label("The usual weekend: Friday and Saturday").uncheck()
    page.get_by_label("Saturday", exact=True).uncheck()
    expect(page.get_by_role("heading", name="2032", exact=True)).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Egypt · Closed every Friday")).to_be_visible()
