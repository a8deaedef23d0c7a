from playwright.sync_api import expect

from tests.browser.test_designer import designer  # noqa: F401

ORDERS = "Customer,Country,Qty,Unit price\nAcme,DE,2,3.85\nBirch,FR,4,10.5\n"


def test_a_formula_is_completed_corrected_and_offered(designer, page, tmp_path):  # noqa: F811
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "orders.csv").write_text(ORDERS)
    designer.api.put("/connections/inbox", {"type": "folder", "name": "Inbox", "path": str(inbox)})
    read = {"id": "orders", "type": "read_files", "connection": "inbox", "pattern": "*.csv"}
    fields = {"total": "{{ row.Qty }}", "twice": "{{ row.Qty }} * 2"}
    designer.load([read, {"id": "shape", "type": "map", "from": "orders", "fields": fields}], "steps.1")
    designer.click("Try")

    designer.pick("Fields 1: source", "Formula")
    box, notes = designer.field("Fields 1: source: formula"), page.locator(".formula-notes")
    expect(notes.first.locator("samp")).to_have_text(["2", "4"])
    box.fill("=rou")
    expect(page.get_by_role("option", name="ROUND(number, [places])")).to_have_attribute("aria-selected", "true")
    box.press("Tab")
    box.press_sequentially("[Qty] * [un")
    box.press("Enter")
    expect(notes.first.locator("mark")).to_have_text("(")
    box.press_sequentially("; 2)")
    expect(notes.first.locator("samp")).to_have_text(["7.70", "42.00"])
    box.blur()
    designer.settle()

    page.get_by_role("button", name="Make it the formula =[Qty] * 2").click()
    expect(notes.last.locator("samp")).to_have_text(["4", "8"])
    stored = {"total": "{{= ROUND([Qty] * [Unit price]; 2) }}", "twice": "{{= [Qty] * 2 }}"}
    assert designer.draft()["steps"][1]["fields"] == stored
