import pytest
from playwright.sync_api import expect

from tests.browser.acts import press, sign_in
from tests.support.databases import Scratch
from tests.support.installation import Forked, eventually, migrated
from tests.support.workbooks import saved_as

ROWS = [["Orders"], [], ["Order no", "Ordered", "Price"], ["007", "03/04/2027", 10.5], ["008", "05/04/2027", 7]]
DROPPED = """bytes => {
    const dropped = new DataTransfer();
    dropped.items.add(new File([Uint8Array.from(bytes)], "orders 2027-04.xlsx"));
    return dropped;
}"""


def chosen(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


@pytest.fixture
def installation(tmp_path):
    """Only an embedded one makes a database and a folder for a newcomer."""
    with migrated(tmp_path / "home", Forked, embedded=True) as installation:
        installation.start("engine")
        installation.serve("web")
        yield installation


def test_a_newcomer_gets_from_a_workbook_to_add_schedule_with_nothing_typed(installation, page):
    installation.administrator()
    sign_in(page)
    page.goto("/integrations/")
    dropped = page.evaluate_handle(DROPPED, list(saved_as("xlsx", April=ROWS)))
    page.get_by_role("button", name="Create").dispatch_event("drop", {"dataTransfer": dropped})
    page.get_by_role("button", name="Make a database for me").click()
    expect(page.get_by_label("Order no is part of the key")).to_be_checked()
    page.get_by_role("button", name="Make a folder for me").click()
    expect(page.get_by_label("Folder", exact=True)).to_have_value("local_inbox")
    page.get_by_role("button", name="Create and Add Schedule").click()
    expect(page.get_by_text("Choose how “Ordered” is read.")).to_be_visible()
    page.get_by_label("03/04/2027 is 3 April 2027").check()
    expect(page.get_by_text("Choose how “Ordered” is read.")).to_be_hidden()
    page.get_by_role("button", name="Create and Add Schedule").click()
    page.wait_for_url("**/LOAD_ORDERS/schedule/edit/")
    local = installation.home / "local"
    assert [file.name for file in (local / "inbox").iterdir()] == ["orders 2027-04.xlsx"]
    assert Scratch("sqlite", f"sqlite:///{local / 'data.sqlite3'}")("select order_no, ordered from orders") == []


def test_submit_now_refuses_a_bad_file_and_keeps_a_good_one_through_another_error(installation, page):
    api = installation.administrator()
    read = {"id": "rows", "type": "read_files", "content": "{{ params.orders }}"}
    parameters = [{"name": "orders", "type": "file"}, {"name": "batch", "type": "number"}]
    api.put("/integrations/LOAD", {"name": "Load", "parameters": parameters, "steps": [read]})
    api.post("/integrations/LOAD/activate")
    sign_in(page)
    page.goto("/integrations/LOAD/")
    page.get_by_role("button", name="Submit Now").first.click()
    box = page.get_by_label("Orders", exact=True)
    box.evaluate("box => box.dataset.maxBytes = 3")
    box.set_input_files(chosen("orders.csv", b"id\n1\n"))
    expect(page.get_by_text("An upload can be at most 100 MB.")).to_be_visible()
    box.evaluate("box => box.dataset.maxBytes = 1000")
    box.set_input_files(chosen("orders.xlsx", b"id\n1\n"))
    press(page, "Submit Now")
    expect(page.get_by_text("This is not a workbook")).to_be_visible()
    box.set_input_files(chosen("orders.csv", b"id,name\n1,Ada\n"))
    page.get_by_label("New value of batch").fill("seven")
    press(page, "Submit Now")
    expect(page.get_by_text("is not a number")).to_be_visible()
    page.get_by_label("New value of batch").fill("7")
    press(page, "Submit Now")
    expect(page.get_by_role("link", name="Download")).to_be_visible()
    eventually(lambda: api.get("/runs")["items"][0]["steps"] and api.get("/runs")["items"][0]["finished_at"], 30)
    assert api.get("/runs")["items"][0]["steps"][0]["records"] == 1
