from playwright.sync_api import expect

from tests.browser.acts import sign_in
from tests.tables.conftest import COUNTRIES, PATH

PASTE = """text => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


def test_a_table_is_edited_by_keyboard_and_pasted_into(installation, page):
    api = installation.administrator()
    api.put(PATH, COUNTRIES)
    sign_in(page)
    page.goto(f"{PATH}/")
    expect(page.get_by_label("Code, new row")).to_be_visible()
    page.get_by_label("Code, DE").focus()
    for key in ["Tab", "ArrowRight", "1", "6", "Enter", "x", "ArrowDown", "9", "Escape", "Tab", "Space"]:
        page.keyboard.press(key)
    page.get_by_role("button", name="Add row").click()
    page.evaluate(PASTE, '008\t"Two\nlines, ""quoted"""\t1,5\r\nIT\t"Italy"\t\r\n')
    expect(page.get_by_text("5 rows not saved yet")).to_be_visible()

    page.keyboard.press("Control+s")
    expect(page.get_by_text("“x” is not a number.")).to_be_visible()
    expect(page.get_by_label("Rate, 007")).to_be_focused()
    page.keyboard.press("7")
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saved Countries: 2 rows added, 2 rows changed, 1 row deleted.")).to_be_visible()
    assert [list(row.values()) for row in api.get(PATH)["rows"]] == [
        ["DE", "Germany", 16],
        ["007", "Österreich", 7],
        ["008", 'Two\nlines, "quoted"', 1.5],
        ["IT", '"Italy"', None],
    ]

    page.get_by_label("Code, new row").focus()
    page.evaluate(PASTE, "".join(f"{number:04}\tPlace {number}\n" for number in range(600)))
    expect(page.get_by_label("Workbook or CSV file")).to_have_value("C:\\fakepath\\pasted cells.tsv")
    page.get_by_label("Delete them").check()
    page.get_by_role("dialog").get_by_role("button", name="Import").click()
    page.get_by_role("checkbox", name="Delete 4 rows").check()
    page.get_by_role("dialog").get_by_role("button", name="Import").click()
    expect(page.get_by_text("Saved Countries: 600 rows added, 4 rows deleted.")).to_be_visible()
