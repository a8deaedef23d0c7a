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


def test_choosing_a_second_table_keeps_what_was_typed_for_the_first(installation, page, tmp_path):
    api = installation.administrator()
    sign_in(page)
    with scratch_database("sqlite", tmp_path) as sql:
        sql("create table orders (id integer primary key, customer text)")
        sql("create table items (order_id integer, sku text)")
        api.put("/connections/erp", sql.document())
        api.put("/connections/inbox", {"type": "folder", "path": str(tmp_path)})
        page.goto("/integrations/-/templates/xml-orders/")
        page.get_by_label("Table of orders").select_option("orders")
        page.get_by_role("textbox", name="customer").fill("Buyer/Name")
        page.get_by_label("Table of lines").select_option("items")
        page.get_by_label("Column that holds the order's key").select_option("order_id")
        page.get_by_role("button", name="Create").click()
        expect(page.get_by_role("button", name="Activate").first).to_be_visible()
    header = api.get("/integrations/XML_ORDERS_INTO_TWO_TABLES")["steps"][1]["steps"][0]["steps"][0]
    assert header["fields"]["customer"] == '{{ row["Buyer"]["Name"] }}'
