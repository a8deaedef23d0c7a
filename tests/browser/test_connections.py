from base64 import b64encode

from playwright.sync_api import expect

from tests.browser.acts import choose, press, sign_in
from tests.support.web import WebServer

# Chooses, goes on typing while the form is redrawn, and chooses again in the instant that it comes back.
AS_FAST_AS_CAN_BE = """async () => {
  const find = (selector) => document.querySelector(`#connection ${selector}`);
  const enter = (field, change) => {
    Object.assign(field, change);
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, {bubbles: true}));
  };
  const choose = (value) => enter(find("select[hx-post]"), {value});
  const [name, role] = ["[name=name]", "[value=ServiceDeveloper]"];
  choose("bearer");
  enter(find(name), {value: "Typed meanwhile"});
  enter(find(role), {checked: true});
  await new Promise((resolve) => document.addEventListener("htmx:afterSwap", resolve, {once: true}));
  const hadPassword = Boolean(find("[name$=password]"));
  choose("basic");
  return {hadPassword, name: find(name).value, role: find(role).checked};
}"""


def test_an_administrator_adds_mends_tests_and_deletes_a_connection(installation, page, tmp_path):
    api = installation.administrator()
    sign_in(page)
    page.wait_for_url(lambda url: "sign-in" not in url)
    page.goto("/connections/")
    page.get_by_role("button", name="Add connection").click()
    page.get_by_role("link", name="Database").click()
    page.get_by_label("Name", exact=True).fill("Finance ERP")
    page.get_by_label("Kind").select_option("")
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


def test_a_typed_secret_outlasts_a_fault_and_someone_elses_change(installation, page):
    api = installation.administrator()
    with WebServer() as server:
        server.on("*", "ok")
        web = {"type": "http", "base_url": server.url, "auth": {"kind": "basic", "username": "ops", "password": "old"}}
        api.put("/connections/web", web | {"granted_to": {"roles": ["ServiceUser"]}})
        sign_in(page)
        page.wait_for_url(lambda url: "sign-in" not in url)
        page.goto("/connections/web/")
        page.get_by_label("Password", exact=True).fill("new")
        assert page.evaluate(AS_FAST_AS_CAN_BE) == {"hadPassword": False, "name": "Typed meanwhile", "role": True}
        page.get_by_label("User name").fill("ops")
        page.get_by_label("Name", exact=True).fill("")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_text("This field is required.")).to_be_visible()

        page.get_by_label("Name", exact=True).fill("Payroll service")
        api.put("/connections/web", web)
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_text("You changed this elsewhere")).to_be_in_viewport()
        expect(page.get_by_label("ServiceUser")).not_to_be_checked()
        page.get_by_role("button", name="Save and test").click()
        expect(page.get_by_text("The test passed.")).to_be_visible()
        api.post("/connections/web/test")
        assert server.requests[-1].headers["Authorization"] == "Basic " + b64encode(b"ops:new").decode()
    assert api.get("/connections/web")["granted_to"]["roles"] == ["ServiceDeveloper"]

    page.goto("/users/")
    page.get_by_role("button", name="Add user").click()
    page.get_by_label("User name").fill("cy")
    page.get_by_label("Password").fill("typed only once")
    press(page, "Add user")
    press(page, "Go on without a role")
    expect(page.get_by_text("Added cy.")).to_be_visible()
