from datetime import date
from decimal import Decimal
from html.parser import HTMLParser

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from console.accounts.roles import Role
from console.integrations.models import Version
from console.uploads.models import Upload
from runs.processes import retention
from tests.support.clients import HTMX, Api, add_user
from tests.support.databases import KINDS, scratch_database

ORDERS = b'Order no,Ordered,Unit price,Qty,Paid\n007,03/04/2027,"1,234.50",2,yes\n008,05/04/2027,7.75,1,no\n'
DAY_FIRST = {"types": {"Ordered": "date DD/MM/YYYY"}}


def start(api, content=ORDERS, name="orders_2027-04.csv", status=201):
    return api.post_form("/from-file", {"file": SimpleUploadedFile(name, content)}, status=status)


@pytest.fixture
def sql(request, api, tmp_path):
    with scratch_database(getattr(request, "param", "sqlite"), tmp_path) as sql:
        api.put("/connections/erp", sql.document())
        yield sql


@pytest.fixture
def inbox(api, tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    api.put("/connections/inbox", {"type": "folder", "path": str(folder)})
    return folder


@pytest.mark.parametrize("sql", KINDS, indirect=True)
def test_a_table_is_created_and_each_upload_updates_it(engine, api, sql):
    proposed = start(api)
    assert (proposed["new_table"], proposed["key"], proposed["name"]) == ("orders", ["Order no"], "Load orders")
    assert [column["type"] for column in proposed["columns"]] == ["text", None, "number .", "whole", "boolean"]
    create = f"/from-file/{proposed['id']}/create"
    assert "Choose how “Ordered” is read" in api.post(create, {"later": "upload"}, status=422)["detail"]
    api.post(create, DAY_FIRST | {"later": "upload", "load": True})
    later = SimpleUploadedFile("next.csv", b"Order no;Ordered;Unit price;Qty;Paid\n008;06/04/2027;0.125;3;Y\n9;x;1;1;n")
    run = api.post_form("/integrations/LOAD_ORDERS/runs", {"file": later})["id"]
    engine.work()
    rows = sql("select order_no, ordered, unit_price, qty, paid from orders order by 1")
    assert [(no, str(day), Decimal(price), qty, bool(paid)) for no, day, price, qty, paid in rows] == [
        ("007", str(date(2027, 4, 3)), Decimal("1234.5"), 2, True),
        ("008", str(date(2027, 4, 6)), Decimal("0.125"), 3, True),
    ]
    assert api.get(f"/runs/{run}")["steps"][1]["set_aside"] == 1
    api.post(create, DAY_FIRST, status=404)
    assert api.get("/audit/verify")["intact"]


def test_names_keep_their_vowel_signs(api, sql):
    proposed = start(api, "नाम,कुल राशि\nक,1\n".encode(), "वेतन.csv")
    api.post(f"/from-file/{proposed['id']}/create", {"later": "upload"})
    assert (proposed["new_table"], [each["into"] for each in proposed["columns"]]) == ("वेतन", ["नाम", "कुल_राशि"])


def test_a_table_that_is_there_is_matched_and_the_file_goes_to_the_folder(api, sql, inbox):
    sql("create table Orders (OrderNo text primary key, unit_price numeric, qty integer, note text)")
    proposed = start(api)
    assert [column["into"] for column in proposed["columns"]] == ["OrderNo", "", "unit_price", "qty", ""]
    assert (proposed["table"], proposed["key"], proposed["pattern"]) == ("Orders", ["Order no"], "orders_*.csv")
    create = f"/from-file/{proposed['id']}/create"
    for choices, field in [
        ({"key": ["Qty"]}, "key"),
        ({"into": {"Paid": "qty"}}, "into.Qty"),
        ({"into": {"Order no": ""}, "key": ["Order no"]}, "into.Order no"),
        ({"new_table": "ORDERS"} | DAY_FIRST, "new_table"),
        ({"new_table": 'a"; drop table b'} | DAY_FIRST, "new_table"),
        ({"pattern": "other_*.csv", "load": True}, "pattern"),
    ]:
        assert api.post(create, choices, status=422)["errors"][0]["field"] == field
    assert api.post(create, {"load": True})["not_loaded"] is None
    assert (inbox / "orders_2027-04.csv").read_bytes() == ORDERS
    assert api.get("/audit/verify")["intact"]

    again = start(api, ORDERS + b"009,06/04/2027,1,1,no\n")["id"]
    assert "another file of that name" in api.post(f"/from-file/{again}/create", {"load": True})["not_loaded"]
    assert (inbox / "orders_2027-04.csv").read_bytes() == ORDERS


def test_rows_can_go_to_a_file(engine, api, inbox):
    choices = DAY_FIRST | {"to": "file", "later": "upload", "load": True, "into": {"Paid": "", "Qty": "Quantity"}}
    api.post(f"/from-file/{start(api)['id']}/create", choices)
    engine.work()
    [written] = inbox.iterdir()
    assert written.read_text().splitlines()[:2] == ["Order no,Ordered,Unit price,Quantity", "007,2027-04-03,1234.50,2"]
    watching = api.post(f"/from-file/{start(api)['id']}/create", DAY_FIRST | {"to": "file"})
    assert watching["integration"]["steps"][2]["path"].startswith("converted/orders-")


def test_the_file_is_its_senders_alone_and_goes_after_a_day(engine, api):
    assert "not a workbook or a CSV file" in start(api, name="a.pdf", status=422)["detail"]
    id = start(api)["id"]
    Api(add_user("dev", Role.DEVELOPER)).post(f"/from-file/{id}/propose", status=404)
    for clock, left in [("07:59", 1), ("08:01", 0)]:
        engine.move_to(clock, days=1)
        list(retention.prune())
        assert Upload.objects.count() == left


class Answers(HTMLParser):
    """What a browser would send of a page's form."""

    def __init__(self, response):
        super().__init__()
        self.values, self._list = {}, None
        self.feed(response.text[response.text.index('id="proposal"') :])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "select":
            self._list = given["name"]
        elif tag == "option" and "selected" in given:
            self.values[self._list] = given["value"]
        elif tag == "input" and (given["type"] not in ("radio", "checkbox") or "checked" in given):
            self.values[given["name"]] = given.get("value", "on" if "checked" in given else "")


def test_answers_outlast_a_detour_and_give_way_when_the_table_changes(api, pages, tmp_path):
    page = pages.post("/integrations/-/from-file/", {"file": SimpleUploadedFile("orders.csv", ORDERS)}).url
    answers = Answers(pages.get(page)).values | {"type.1": "date MM/DD/YYYY", "name": "Mine"}
    detour = pages.post(page, answers | {"do": "connection database"}, headers=HTMX)["HX-Redirect"]
    assert detour.endswith("%3Ffor%3Dconnection")
    with scratch_database("sqlite", tmp_path) as sql:
        sql("create table sales (id integer primary key, qty integer)")
        api.put("/connections/erp", sql.document())
        api.put("/connections/other", sql.document())
        answers = Answers(pages.get(f"{page}?for=connection&connection=erp")).values
        assert [answers[name] for name in ("name", "type.1", "connection", "into.0", "key.0")] == [
            *("Mine", "date MM/DD/YYYY", "erp", "order_no", "on")
        ]
        answers = Answers(pages.post(page, answers | {"table": "sales"})).values
        assert (answers["into.0"], answers["into.3"], "key.0" in answers) == ("", "qty", False)
        refused = pages.post(page, answers | {"do": "create", "name": "x" * 300})
        assert Answers(refused).values["name"] == "x" * 300
        assert "Choose the folder to watch" in pages.post(page, answers | {"do": "create"}).text


def test_rows_that_go_somewhere_else_leave_a_draft_that_reads_the_file(api):
    proposed = start(api, b"Name,Date\nAnn,46418\nBob,46419.75\n", "overtime.csv")
    choices = {"to": "designer", "later": "upload", "load": True, "types": {"Date": "datetime serial"}}
    assert api.post(f"/from-file/{proposed['id']}/create", choices)["run"] is None
    _, converted = api.post("/integrations/LOAD_OVERTIME/try", {})["steps"]
    assert [record["Date"] for record in converted["records"]] == ["2027-01-31", "2027-02-01T18:00:00"]
    assert not Version.objects.exists()


@pytest.mark.parametrize("target", [{"to": "database"}, {"to": "file"}])
def test_try_does_not_take_rows_that_it_would_write_for_rows_set_aside(api, sql, inbox, target):
    api.post(f"/from-file/{start(api)['id']}/create", DAY_FIRST | target | {"later": "upload"})
    tried = api.post("/integrations/LOAD_ORDERS/try", {"step": "all_refused"})
    assert (tried["succeeded"], tried["reason"] or None) == (True, None)
