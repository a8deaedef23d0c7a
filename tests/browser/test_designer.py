import re

import pytest
from playwright.sync_api import expect

from tests.browser.acts import choose, press, sign_in
from tests.support.databases import scratch_database
from tests.support.installation import eventually
from tests.support.web import WebServer


class Designer:
    def __init__(self, page, api):
        self.page, self.api = page, api
        self.panel = page.locator(".inspector")
        self.tried = page.get_by_role("region", name="What Try found")

    def create(self, name):
        self.page.goto("/integrations/")
        self.page.get_by_role("button", name="Create").first.click()
        self.page.get_by_role("dialog").get_by_label("Name").fill(name)
        press(self.page, "Create")
        self.page.wait_for_url("**/design/")

    def load(self, steps, at="", **flow):
        self.api.put("/integrations/FEED", {"name": "Feed", "steps": steps, **flow})
        self.page.goto(f"/integrations/FEED/design/?at={at}")
        self.settle()

    def draft(self):
        self.settle()
        return self.api.get("/integrations/FEED")

    def settle(self):
        expect(self.page.locator("body[data-draft=idle][data-output=idle]")).to_be_attached(timeout=15_000)

    def add(self, title, button="Add a step"):
        self.page.get_by_role("button", name=button, exact=True).click()
        with self.page.expect_navigation():
            self.page.get_by_role("dialog").get_by_text(title, exact=True).click()
        self.settle()

    def card(self, id):
        return self.page.locator(".node").filter(has=self.page.locator("strong").get_by_text(id, exact=True))

    def open(self, id):
        self.card(id).get_by_role("link").click()
        expect(self.card(id)).to_have_attribute("aria-current", "true")

    def field(self, label):
        return self.panel.get_by_label(label, exact=True).and_(self.page.locator(":not([role=group])"))

    def pick(self, label, option):
        self.field(label).select_option(label=option)
        self.settle()

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).blur()
        self.settle()

    def click(self, button):
        self.panel.get_by_role("button", name=button, exact=True).click()
        self.settle()

    def insert(self, label, value):
        self.panel.get_by_role("button", name=f"Insert into {label}").click()
        self.page.locator(".menu:popover-open").get_by_text(value, exact=True).click()

    def activate(self):
        self.settle()
        self.page.get_by_role("button", name="Activate", exact=True).click()
        press(self.page, "Activate")
        expect(self.page.get_by_text("Same as the active version")).to_be_visible()

    def run(self):
        before = len(self.api.get("/runs")["items"])
        self.page.goto(re.sub("design/.*", "", self.page.url))
        with self.page.expect_navigation():
            self.page.get_by_role("button", name="Submit Now").first.click()
            press(self.page, "Submit Now")
        assert len(self.api.get("/runs")["items"]) == before + 1
        return self.finished()

    def finished(self):
        run = eventually(lambda: (run := self.api.get("/runs")["items"][0])["finished_at"] and run)
        assert run["status"] == "succeeded", run["reason"]
        return run


@pytest.fixture
def designer(installation, page):
    api = installation.administrator()
    sign_in(page)
    page.wait_for_url(lambda url: "sign-in" not in url)
    return Designer(page, api)


def test_the_supplier_flow_is_built_from_a_blank_canvas(designer, page, tmp_path):
    (outbox := tmp_path / "outbox").mkdir()
    with scratch_database("sqlite", tmp_path) as erp:
        erp("create table suppliers (id integer primary key, name text, city text, updated_at timestamp)")
        erp("create table orders (id integer primary key)")
        erp("insert into suppliers values (1, 'Acme', 'Leeds', '2020-01-01 08:00:00')")
        erp("insert into suppliers values (2, '<b>Bolt', 'Hull', datetime())")
        designer.api.put("/connections/erp", erp.document(name="Finance ERP"))
        designer.api.put("/connections/outbox", {"type": "folder", "name": "Outbox", "path": str(outbox)})

        designer.create("Daily new suppliers to file")
        designer.add("Read from a database")
        designer.click("Choose a table")
        dialog = page.get_by_role("dialog")
        dialog.get_by_label("Table", exact=True).select_option("suppliers")
        dialog.get_by_role("group", name="Columns", exact=True).get_by_label("city").uncheck()
        dialog.get_by_label("Only rows changed since the last successful run").check()
        press(page, "Use this table")
        expect(designer.card("Read suppliers")).to_contain_text("Reads suppliers from Finance ERP")
        designer.click("Try")
        expect(designer.tried.get_by_role("cell", name="<b>Bolt")).to_be_visible()

        designer.add("Map", "Add a step before Remember the time")
        designer.click("Match by name")
        designer.click("Remove Fields 3")
        designer.pick("Fields 2: source: conversion 1", "Upper case")
        designer.click("Try")
        expect(designer.tried.get_by_role("cell", name="ACME", exact=True)).to_be_visible()

        designer.add("Write a file", "Add a step before Remember the time")
        designer.field("File name").press_sequentially("suppliers-.csv")
        for _ in ".csv":
            page.keyboard.press("ArrowLeft")
        designer.insert("File name", "Run number")
        designer.click("Try")
        expect(designer.tried).to_contain_text("2 records going into “Write a file”")
        assert list(outbox.iterdir()) == []
        assert "{{" not in page.locator("main").inner_text()

        designer.activate()
        first = designer.run()
        assert (outbox / f"suppliers-{first['id']}.csv").read_text() == "id,name\n1,ACME\n2,<B>BOLT\n"

        stored = first["parameters_after"]["lastRunTime"]
        erp(f"insert into suppliers values (3, 'Same second', '', datetime('{stored}'))")
        erp(f"insert into suppliers values (4, 'Late', '', datetime('{stored}', '-2 seconds'))")
        designer.api.post("/integrations/DAILY_NEW_SUPPLIERS_TO_FILE/runs")
        second = designer.finished()
        assert (outbox / f"suppliers-{second['id']}.csv").read_text() == "id,name\n3,SAME SECOND\n4,LATE\n"


def test_a_rest_to_postgresql_flow_is_built_from_a_blank_canvas(designer, page, tmp_path):
    def order(id, total, status="open"):
        return {"orderId": id, "Total": total, "placed": "31/01/2026", "status": status, "customer": {"name": f"C{id}"}}

    pages = {"/orders": {"data": [order(1, "1.234,50"), order(2, "7,00", "void")], "next": "/more"}}
    pages["/more"] = {"data": [order(3, "0,99")], "next": None}
    with WebServer() as shop, scratch_database("postgresql", tmp_path) as warehouse:
        shop.on("*", lambda request: pages[request.path])
        warehouse("create table orders (order_id int primary key, total numeric, placed date, customer_name text)")
        warehouse("insert into orders values (1, 0, null, 'Old')")
        designer.api.put("/connections/shop", {"type": "http", "name": "Web shop", "base_url": shop.url})
        designer.api.put("/connections/warehouse", warehouse.document(name="Warehouse"))

        designer.create("Orders to the warehouse")
        designer.add("Call a web service")
        designer.type("Step name", "orders")
        designer.type("Path", "/orders")
        designer.type("Records are at", "data")
        designer.pick("Paging", "The reply holds the next page's address")
        designer.type("Next address is at", "next")

        designer.add("Filter")
        designer.pick("Field 1", "status")
        designer.pick("Comparison 1", "is not")
        designer.type("Value 1: typed", "void")
        page.reload()
        expect(designer.field("Value 1: typed")).to_have_value("void")
        expect(designer.card("Filter")).to_contain_text("Keeps records of orders where status is not “void”")

        designer.add("Write to a database")
        designer.pick("Table", "orders")
        designer.add("Map", "Add a step before Write to a database")
        designer.click("Match by name")
        designer.pick("Fields 2: source: conversion 1", "Number: 1.234,50")
        designer.pick("Fields 3: source: conversion 1", "Date written as")
        designer.click("Try")
        expect(designer.tried.get_by_role("cell", name="1234.50")).to_be_visible()
        designer.open("Write to a database")
        designer.click("Add to Key")
        designer.pick("Key 1", "order_id")

        designer.activate()
        designer.run()
        rows = warehouse("select order_id, total::text, placed::text, customer_name from orders order by 1")
        assert rows == [(1, "1234.50", "2026-01-31", "C1"), (3, "0.99", "2026-01-31", "C3")]


def test_typing_goes_on_undisturbed_while_the_last_change_is_saved(designer, page):
    designer.load([{"id": "hello", "type": "message", "text": "Hello"}], "steps.0")
    entries = len(designer.api.get("/audit?action=integration.edit")["items"])
    held = []
    page.route("**/design/save/*", lambda route: held.append(route), times=1)
    designer.field("Step name").fill("say  hello")
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    page.keyboard.type(" <i>wor")
    held[0].continue_()
    expect(designer.field("Step name")).to_have_value("say hello")
    page.keyboard.type("ld")
    designer.open("Schedule")
    assert designer.draft()["steps"] == [
        {"id": "hello", "name": "say hello", "type": "message", "text": "Hello <i>world"}
    ]
    assert len(designer.api.get("/audit?action=integration.edit")["items"]) == entries + 2

    designer.click("Add a parameter")
    expect(designer.field("Name")).to_be_focused()
    designer.api.put("/integrations/FEED", {"name": "Changed elsewhere", "steps": []})
    designer.field("Name").fill("region")
    page.keyboard.press("Tab")
    expect(page.get_by_text("You have changed this integration elsewhere since you opened it")).to_be_visible()
    expect(page.get_by_text("Not saved. Reload", exact=True)).to_be_visible()
    assert designer.api.get("/integrations/FEED")["parameters"] == []


def test_output_follows_the_changes_and_keys_undo_them(designer, page):
    with WebServer() as shop:
        shop.on("*", lambda request: [{"name": "Acme", "city": "Leeds"}])
        designer.api.put("/connections/shop", {"type": "http", "base_url": shop.url})
        designer.load([{"id": "orders", "type": "http", "connection": "shop", "path": "/orders"}])
        designer.add("Map")
        expect(designer.tried.get_by_role("cell")).to_have_text(["Acme", "Leeds"])
        designer.click("Match by name")
        designer.pick("Fields 1: source: conversion 1", "Upper case")
        expect(designer.tried.get_by_role("cell")).to_have_text(["ACME", "Leeds"])

        designer.field("Step name").press_sequentially("x")
        page.keyboard.press("Control+z")  # the box's own
        expect(designer.field("Step name")).to_have_value("Map")
        designer.field("Step name").blur()
        page.keyboard.press("Control+z")
        expect(designer.tried.get_by_role("cell")).to_have_text(["Acme", "Leeds"])
        expect(page.get_by_text("Undone: Changed the step “Map”.")).to_be_visible()
        page.get_by_role("button", name="Redo").click()
        expect(designer.tried.get_by_role("cell")).to_have_text(["ACME", "Leeds"])


def test_steps_are_nested_moved_and_removed_on_a_phone(designer, page):
    page.set_viewport_size({"width": 390, "height": 800})
    designer.load([{"id": "hello", "type": "message", "text": "Hello"}])
    designer.add("If", "Add a step before hello")
    page.get_by_role("button", name="Activate", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("Fill in “Condition”.")
    press(page, "Close")
    designer.pick("Field 1", "Run number")
    designer.pick("Comparison 1", "is more than")
    designer.type("Value 1: typed", "0")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("link", name="Close and go back").click()

    choose(page, "hello", "Move into If: Then")
    designer.settle()
    choose(page, "hello", "Duplicate")
    designer.type("Text", "Again")
    page.get_by_role("link", name="Close and go back").click()
    choose(page, "hello_2", "Move up")
    expect(designer.card("hello_2").get_by_role("link")).to_be_focused()
    [branch] = designer.draft()["steps"]
    assert branch["condition"] == "{{ run.id > 0 }}"
    assert [step["text"] for step in branch["then"]] == ["Again", "Hello"]

    choose(page, "If", "Remove")
    expect(page.get_by_role("dialog")).to_contain_text("The steps inside it go too: hello_2, hello.")
    press(page, "Remove")
    expect(page.get_by_text("Removed “If”.")).to_be_visible()
    assert designer.draft()["steps"] == []
