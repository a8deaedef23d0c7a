from playwright.sync_api import expect

from tests.browser.acts import press, sign_in
from tests.support.databases import scratch_database
from tests.support.installation import eventually


def test_a_template_is_filled_in_from_lists_and_then_runs(installation, page, tmp_path):
    api = installation.administrator()
    (outbox := tmp_path / "outbox").mkdir()
    sign_in(page)
    page.get_by_role("link", name="Changed rows to a file").click()
    expect(page.get_by_role("link", name="Add Database connection")).to_be_visible()
    with scratch_database("sqlite", tmp_path) as sql:
        sql("create table suppliers (id integer primary key, name text, updated_at datetime)")
        sql("insert into suppliers values (1, 'Alder', '2020-01-01 10:00:00')")
        api.put("/connections/erp", sql.document())
        api.put("/connections/outbox", {"type": "folder", "path": str(outbox)})
        page.get_by_role("link", name="Check again and continue").click()
        page.get_by_label("File name").fill("vendors")
        page.get_by_label("Table").select_option("suppliers")
        page.get_by_label("Time of the last change").select_option("updated_at")
        page.get_by_role("group", name="Columns").get_by_label("name").check()
        page.get_by_role("button", name="Create").click()
        page.get_by_role("button", name="Activate").first.click()
        press(page, "Activate")
        expect(page.get_by_role("button", name="Submit Now").first).to_be_visible()
        api.post("/integrations/CHANGED_ROWS_TO_A_FILE/runs")
        [file] = eventually(lambda: list(outbox.glob("vendors-*.csv")))
    assert file.read_text() == "id,name\n1,Alder\n"
