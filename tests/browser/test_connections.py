from playwright.sync_api import expect

from tests.browser.acts import choose, press, sign_in


def test_an_administrator_adds_mends_tests_and_deletes_a_connection(installation, page, tmp_path):
    api = installation.administrator()
    sign_in(page)
    page.wait_for_url(lambda url: "sign-in" not in url)
    page.goto("/connections/")
    page.get_by_role("button", name="Add connection").click()
    page.get_by_role("link", name="Database").click()
    page.get_by_label("Name", exact=True).fill("Finance ERP")
    page.get_by_label("Address").fill("sqlite:///erp.db")
    page.get_by_label("Password").fill("typed only once")
    page.get_by_label("ServiceUser").check()
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("Give the file's whole path")).to_be_visible()
    expect(page.get_by_label("Password")).to_have_value("typed only once")

    page.get_by_label("Address").fill(f"sqlite:///{tmp_path}/erp.db")
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("The test failed, so nothing was saved. There is no file")).to_be_visible()
    assert api.get("/connections")["items"] == []
    page.get_by_role("button", name="Save anyway").click()
    expect(page.get_by_text("Saved Finance ERP.")).to_be_visible()
    assert api.get("/connections/finance_erp")["granted_to"]["roles"] == ["ServiceUser"]

    (tmp_path / "erp.db").touch()
    page.goto("/connections/")
    choose(page, "Finance ERP", "Test")
    expect(page.get_by_text("The test passed.")).to_be_visible()
    press(page, "Close")
    choose(page, "Finance ERP", "Delete")
    press(page, "Delete")
    expect(page.get_by_text("No connections yet")).to_be_visible()
