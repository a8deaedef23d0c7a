from playwright.sync_api import expect

from tests.browser.acts import press, sign_in
from tests.support.databases import scratch_database
from tests.support.web import WebServer


def test_a_file_and_a_list_are_picked_in_the_templates(installation, page, tmp_path):
    api = installation.administrator()
    (inbox := tmp_path / "drop" / "orders").mkdir(parents=True)
    for day in ("01", "02"):
        (inbox / f"orders_2020-01-{day}.csv").touch()
    api.put("/connections/drop", {"type": "folder", "path": str(inbox.parent)})
    sign_in(page)
    page.wait_for_url(lambda url: "sign-in" not in url)
    with WebServer() as server, scratch_database("sqlite", tmp_path) as sql:
        sql("create table suppliers (id integer primary key, supplier_name text)")
        server.on("GET /suppliers", {"items": [{"id": 1, "SupplierName": "Acme"}], "next": "/suppliers?page=2"})
        api.put("/connections/erp", sql.document())
        api.put("/connections/web", {"type": "http", "base_url": server.url})

        page.goto("/integrations/-/templates/csv-to-database/")
        page.get_by_role("button", name="Browse").click()
        press(page, "orders")
        page.get_by_role("radio", name="orders_2020-01-01.csv").check()
        expect(page.get_by_text("Matches 2 files now").first).to_be_visible()
        press(page, "Use these files")
        expect(page.get_by_label("Files", exact=True)).to_have_value("orders/orders_*.csv")

        page.goto("/integrations/-/templates/api-to-database/")
        page.get_by_label("Path").fill("/suppliers")
        page.get_by_role("button", name="Call it and pick the list").click()
        press(page, "Use this list")
        expect(page.get_by_label("Records are at")).to_have_value("items")
        expect(page.get_by_label("The reply holds the next page's address")).to_be_checked()
        page.get_by_label("Table").select_option("suppliers")
        expect(page.get_by_role("combobox", name="supplier_name")).to_have_value("SupplierName")
