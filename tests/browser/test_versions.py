from playwright.sync_api import expect

from tests.browser.acts import choose, press, sign_in
from tests.browser.test_designer import Designer
from tests.support.databases import scratch_database

MANY = "with recursive n(i) as (select 1 union all select i + 1 from n limit 20001) select i, i % 3 as team from n"
READ = {"id": "read", "type": "sql_query", "connection": "erp", "sql": MANY}
TOTALS = {"id": "totals", "type": "summarize", "from": "read", "by": "team", "totals": {"total": "sum(i)"}}
KEEP = {"id": "keep", "type": "filter", "from": "totals", "where": "{{ row.i > 1 }}"}


def test_a_draft_is_put_right_activated_taken_back_and_copied(installation, page, tmp_path):
    designer, dialog = Designer(page, installation.administrator()), page.get_by_role("dialog")
    sign_in(page)
    page.wait_for_url(lambda url: "sign-in" not in url)
    with scratch_database("sqlite", tmp_path) as erp:
        erp("create table unused (id integer)")
        designer.api.put("/connections/erp", erp.document(name="Finance ERP"))
        designer.load([READ, TOTALS, KEEP], at="steps.2")
        expect(designer.card("keep")).to_contain_text("There is no field called “i”. The choices are: team, total.")
        designer.pick("Field 1", "total")
        expect(designer.field("Field 1").locator("option[value^=row]")).to_have_text(["team", "total"])
        expect(page.get_by_text("Ready to activate")).to_be_visible()
        designer.click("Try")
        expect(designer.tried).to_contain_text("Try read only 20,000 records in “read”.")
    designer.activate()
    designer.pick("Field 1", "team")
    designer.api.post("/integrations/FEED/activate")

    page.get_by_role("link", name="Versions").click()
    page.get_by_role("main").get_by_role("link", name="What changed").click()
    expect(page.locator("#results del")).to_contain_text("total is more than 1")
    expect(page.locator("#results ins")).to_contain_text("team is more than 1")
    page.get_by_role("link", name="Versions").click()
    page.get_by_role("button", name="Activate again").click()
    press(page, "Activate")
    expect(page.get_by_text("Version 1 is active, but the draft is the same as version 2.")).to_be_visible()

    with page.expect_download() as download:
        choose(page, "Feed", "Export version 1 (active)")
    assert "row.total" in download.value.path().read_text()
    page.reload()
    choose(page, "Feed", "Clone")
    expect(dialog.get_by_label("Version 1")).to_be_checked()
    press(page, "Clone")
    expect(designer.card("keep")).to_contain_text("total is more than 1")

    page.goto("/integrations/FEED/versions/")
    choose(page, "version 1", "Restore to the draft")
    press(page, "Restore")
    expect(page.get_by_text("Same as the active version")).to_be_visible()

    page.goto("/integrations/")
    page.get_by_role("button", name="Import").click()
    dialog.get_by_label("File", exact=True).set_input_files(download.value.path())
    press(page, "Import")
    expect(dialog).to_contain_text("There is already an integration")
    dialog.get_by_label("Import a copy").check()
    press(page, "Import")
    expect(page.get_by_role("heading", name="Copy 2 of Feed")).to_be_visible()
