"""`make screenshots`: retakes the manual's pictures, by following its first hour and then looking around the demo."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from openpyxl import Workbook
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from docs.demo.company import CUSTOMERS
from tests.support.servers import free_port

CHECKOUT = Path(__file__).resolve().parents[2]
IMAGES = CHECKOUT / "docs" / "images"
MARGIN = 12
TIMEOUT_MS = 90_000


def main() -> None:
    expect.set_options(timeout=TIMEOUT_MS)
    path = os.environ.get("TEST_CHROMIUM") or shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        browser = playwright.chromium.launch(executable_path=path, args=["--font-render-hinting=none"])
        with served(browser, folder, "console", "serve", until=r"(http\S+/setup/\S+)") as (page, link):
            first_hour(page, link, folder)
        with served(browser, folder, "docs.demo", "--days=6", until=r"administrator +(\S+)") as (page, password):
            sign_in(page, "administrator", password)
            watching(page)
            building(page)
            sign_in(page, "approver", password)
            page.goto("/approvals/2/")
            take("approval", cards(page).nth(1))


@contextmanager
def served(browser: Browser, folder: Path, *command: str, until: str) -> Iterator[tuple[Page, str]]:
    """Starts an installation. Gives a tab on it, and the part of its output that `until` captures."""
    port = free_port()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TICKWELL_")}
    environment |= {"TICKWELL_HOME": str(folder / "home"), "PYTHONPATH": str(CHECKOUT), "PYTHONUNBUFFERED": "1"}
    arguments = [sys.executable, "-m", *command, f"--port={port}"]
    with subprocess.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            output = ""
            for line in process.stdout or ():
                output += line
                if (found := re.search(until, output)) and "is running at" in output:
                    break
            else:
                sys.exit(output)
            with browser.new_context(
                base_url=f"http://127.0.0.1:{port}",
                viewport={"width": 1300, "height": 1900},  # so tall that nothing scrolls
                locale="en-GB",
                timezone_id="Europe/London",
                reduced_motion="reduce",
            ) as context:
                context.set_default_timeout(TIMEOUT_MS)
                yield context.new_page(), found[1]
        finally:
            process.terminate()


def first_hour(page: Page, link: str, folder: Path) -> None:
    page.goto(link)
    page.get_by_label("User name").fill("administrator")
    for box in page.get_by_label("Password").all():
        box.fill("only for the pictures")
    press(page, "Create administrator")
    press(page, "Create")
    page.get_by_label("Workbook or CSV file").set_input_files(orders(folder / "orders 2027-01.xlsx"))
    take("from-file", card(page, "1. The file"), card(page, "2. Its columns"))
    press(page, "Make a database for me")
    expect(page.get_by_label("Order no is part of the key")).to_be_checked()
    press(page, "Make a folder for me")
    expect(page.get_by_label("Files to take")).to_be_visible()
    press(page, "Create and Add Schedule")

    choose_days(page, "06:00")
    take_schedule(page, "schedule", "Every weekday at 06:00")
    press(page, "Save and start")
    press(page.get_by_role("dialog"), "Save and start")
    submit_now(page, "Wrote 12 records")
    orders(folder / "home/local/inbox/orders 2027-02.xlsx", third_amount="on request")
    page.goto("/integrations/LOAD_ORDERS/")
    submit_now(page, "Wrote 11 records")
    take("run", cards(page).first, card(page, "Steps"))


def watching(page: Page) -> None:
    page.goto("/integrations/")
    take("integrations", page.get_by_role("link", name="Tickwell"), page.get_by_role("row").nth(6), margin=16)
    page.goto("/")
    take("dashboard", card(page, "Needs attention"))
    page.goto("/today/?label=Month+end")
    take("today", cards(page).first, card(page, "Deadlines and dependencies"))
    page.goto("/runs/?integration=STOCK&status=failed")
    page.get_by_role("link", name=re.compile(r"^Run \d")).first.click()
    take("failed-run", cards(page).first, card(page, "Steps"))
    page.goto("/failed-records/?integration=PRICE_LISTS")
    take("failed-records", card(page, "By cause"), cards(page).last)
    page.goto(f"/reports/due-times/?since={date.today() - timedelta(days=5)}")
    take("did-everything-run", cards(page).filter(has_text="Every due time").first, page.get_by_role("row").nth(5))

    page.goto("/integrations/TAKINGS/")
    press(page, "Actions for Daily takings to the ledger")
    page.get_by_text("Backfill", exact=True).click()
    page.get_by_label("From", exact=True).fill("2026-11-16T00:00")
    page.get_by_label("Until", exact=True).fill("2026-11-18T23:59")
    page.get_by_label("Until", exact=True).blur()
    expect(page.get_by_role("heading", name="3 runs")).to_be_visible()
    take("backfill", page.get_by_role("dialog"), margin=0)


def building(page: Page) -> None:
    page.goto("/integrations/ARCHIVE/schedule/edit/")
    choose_days(page, "18:00")
    page.get_by_label("Which days").select_option(label="On business days of the month")
    page.get_by_text("Last", exact=True).filter(visible=True).click()
    page.get_by_role("combobox", name="Business calendar").select_option(label="London office")
    page.get_by_role("combobox", name="Time zone").select_option("Europe/London")
    take_schedule(page, "last-working-day", "On the last business day of every month at 18:00, except")

    page.goto("/integrations/-/templates/sepa-credit-transfer/")
    page.get_by_label("Database").select_option(label="ERP")
    page.get_by_label("Table", exact=True).select_option("payments")
    expect(page.get_by_label("Payee's IBAN")).to_have_value("iban")
    page.get_by_label("Status of a payment to be made").fill("approved")
    page.get_by_label("Your company's name").fill("Example Trading")
    page.get_by_label("Your IBAN").fill("DE89370400440532013000")
    page.get_by_label("Send to").select_option(label="Bank")
    expect(page.get_by_text("CtrlSum")).to_be_visible()
    take("bank-file", page.get_by_role("heading", name="The file"), page.get_by_text("Nothing has been written"))

    page.goto("/integrations/")
    press(page, "Create")
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill("Large payments")
    press(page.get_by_role("dialog"), "Create")
    add_step(page, "Read from a database")
    page.get_by_label("Database", exact=True).select_option(label="ERP")
    press(page, "Choose a table")
    page.get_by_role("dialog").get_by_label("Table", exact=True).select_option("payments")
    page.get_by_role("checkbox", name="iban").first.uncheck()
    press(page, "Use this table")
    expect(page.get_by_role("heading", name="records from")).to_be_visible()
    add_step(page, "Filter")
    for label, option in {"Field 1": "amount", "Comparison 1": "is more than"}.items():
        page.get_by_label(label, exact=True).select_option(label=option)
        expect(page.locator("body[data-draft=idle]")).to_be_attached()
    page.get_by_label("Value 1: typed").fill("500")
    page.get_by_label("Value 1: typed").blur()
    expect(page.get_by_role("heading", name="from Filter")).to_be_visible()
    tools = page.get_by_role("button", name="Undo"), page.get_by_text("Edit as YAML")
    take("designer", *tools, page.get_by_role("table").last.locator(".."))


def orders(path: Path, third_amount: object = 195) -> Path:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.append(["Order no", "Customer", "Ordered", "Amount"])
    for number in range(12):
        sheet.append([1001 + number, CUSTOMERS[number % 5], date(2026, 12, 14 + number), 120.5 + 37.25 * number])
    sheet["D4"] = third_amount
    book.save(path)
    return path


def sign_in(page: Page, name: str, password: str) -> None:
    page.context.clear_cookies()
    page.goto("/sign-in/")
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")
    expect(page.get_by_role("navigation", name="Main")).to_be_visible()


def choose_days(page: Page, time: str) -> None:
    for frequency in ("Days", "Hours and Minutes"):
        page.get_by_role("group", name="Frequency").get_by_text(frequency, exact=True).click()
    page.get_by_label("Times of day").fill(time)
    page.get_by_label("Times of day").blur()


def add_step(page: Page, title: str) -> None:
    press(page, "Add a step")
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_text(title, exact=True).click()


def submit_now(page: Page, outcome: str) -> None:
    press(page, "Submit Now")
    press(page.get_by_role("dialog"), "Submit Now")
    expect(page.get_by_role("heading", name=outcome)).to_be_visible()


def press(within: Page | Locator, label: str) -> None:
    within.get_by_role("button", name=label, exact=True).first.click()


def cards(page: Page) -> Locator:
    return page.locator("main .card")


def card(page: Page, title: str) -> Locator:
    return cards(page).filter(has=page.get_by_role("heading", name=title)).last


def take_schedule(page: Page, name: str, sentence: str) -> None:
    preview = page.get_by_role("complementary", name="Preview")
    expect(preview).to_contain_text(sentence)
    take(name, card(page, "When it runs"), preview)


def take(name: str, *parts: Locator, margin: int = MARGIN) -> None:
    """Saves the smallest picture that holds all the parts."""
    page = parts[0].page
    for part in parts:
        part.wait_for()
    page.mouse.move(0, 0)
    page.wait_for_load_state("networkidle")
    boxes = [box for part in parts if (box := part.bounding_box())]
    left, top = (min(box[edge] for box in boxes) - margin for edge in ("x", "y"))
    right = max(box["x"] + box["width"] for box in boxes) + margin
    bottom = max(box["y"] + box["height"] for box in boxes) + margin
    page.screenshot(
        path=IMAGES / f"{name}.png", clip={"x": left, "y": top, "width": right - left, "height": bottom - top}
    )
    print(f"{name}.png", flush=True)


if __name__ == "__main__":
    main()
