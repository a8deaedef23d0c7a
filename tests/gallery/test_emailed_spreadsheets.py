"""Spreadsheets that arrive by email, from a real Dovecot into a table."""

from tests.gallery.conftest import only
from tests.support.dovecot import account, dovecot, letter  # noqa: F401
from tests.support.workbooks import saved_as


def prices(*rows, kind="xlsx"):
    return saved_as(kind, Prices=[["Price list"], [], ["SKU", "Quantity"], *rows])


@only("sqlite")
def test_spreadsheets_are_loaded_in_order_and_their_messages_archived(api, sql, use, account):  # noqa: F811
    sql("create table stock (sku varchar(10) primary key, quantity integer)")
    api.put("/connections/mail", account.connection(name="Mail"))
    feed = use("emailed-spreadsheets", source="mail", database="erp", table="stock")
    account.deliver(
        letter({"stock.xlsx": prices(["A", 1], ["B", 2], ["C", "many"]), "terms.pdf": "%PDF"}),
        letter({"stock.xls": prices(["A", 5], kind="xls")}),
        letter({"broken.xlsx": "not a workbook"}),
        letter({"forged.xlsx": prices(["A", 666])}, verdicts=[]),
        letter({"stranger.xlsx": prices(["B", 666])}, "eve@other.example"),
    )
    sql("alter table stock rename to away")
    feed.go("failed")
    assert not any("/" in path for path in account.files())
    sql("alter table away rename to stock")
    assert feed.go()["steps"][1]["set_aside"] == 1
    assert sql("select * from stock order by sku") == [("A", 5), ("B", 2)]
    assert sorted(account.files()) == [
        "archive/stock.xls",
        "archive/stock.xlsx",
        "archive/terms.pdf",
        "forged.xlsx",
        "stranger.xlsx",
        "unreadable/broken.xlsx",
    ]
    assert "may be forged" in feed.go("failed")["reason"]  # nothing else is left to take


def test_an_inbox_is_no_place_to_write(api, account):  # noqa: F811
    api.put("/connections/mail", account.connection(name="Mail"))
    refusal = api.post("/templates/copy-new-files/use", {"source": "mail", "to": "mail", "folder": "a"}, status=422)
    assert [error["field"] for error in refusal["errors"]] == ["to"]
