from playwright.sync_api import expect

from tests.browser.test_designer import designer  # noqa: F401

STATEMENT = "H20270131\n00001700125050Acme Ltd    \n00001800000300Birch & Sons\nT0002000000125350\n"


def test_a_bank_file_s_columns_are_marked_on_one_of_its_lines(designer, page, tmp_path):  # noqa: F811
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "cheques.dat").write_text(STATEMENT)
    designer.api.put("/connections/inbox", {"type": "folder", "name": "Inbox", "path": str(inbox)})
    designer.load([{"id": "cheques", "type": "read_files", "connection": "inbox", "pattern": "*.dat"}], "steps.0")
    designer.pick("Format", "Fixed width")
    designer.type("Sample line", STATEMENT.splitlines()[1])
    for count, position in enumerate((6, 14, 26), start=1):
        designer.panel.get_by_title(str(position), exact=True).click()
        expect(designer.panel.locator(".positions")).to_have_count(count)
    designer.type("Columns 2: name", "amount")
    designer.type("Columns 2: decimals", "2")
    designer.type("Lines to skip at the start", "1")
    designer.type("Lines to skip at the end", "1")
    designer.click("Try")
    expect(designer.tried.get_by_role("row").nth(1).get_by_role("cell")).to_have_text(["000017", "1250.50", "Acme Ltd"])
