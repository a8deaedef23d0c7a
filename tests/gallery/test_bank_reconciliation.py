from datetime import datetime
from io import BytesIO

import openpyxl
import pytest

from tests.gallery.conftest import names_in, only

BLANKS = {"source": "partner", "database": "erp", "table": "ledger", "mail_server": "mail", "to": "kim@example.com"}
BLANKS |= {"date": "day", "reference": "ref", "amount": "amount", "dates": "day_first", "decimal": ","}
HEADER = "Date;Reference;Amount;Text\n"


@pytest.fixture
def feed(sql, use, partner, mail):
    sql("create table ledger (day date, ref varchar(20), amount decimal(9, 2))")
    entries = [(1, "OLD", 1), (4, "a1", 1200), (4, "A2", -5.5), (5, "A3", 7), (6, "GAP", 2), (7, "B1", 3)]
    for day, reference, amount in entries:
        sql(f"insert into ledger values ('2027-01-0{day}', '{reference}', {amount})")
    return use("bank-reconciliation", **BLANKS)


def sheets(email):
    [attachment] = email.iter_attachments()
    return {sheet.title: list(sheet.values)[1:] for sheet in openpyxl.load_workbook(BytesIO(attachment.get_content()))}


def january(day):
    return datetime(2027, 1, day)


def test_what_is_left_on_each_side_is_emailed(feed, partner, mail):
    feed.go()
    assert mail.emails == []
    lines = "04/01/2027; A1 ;1.200,00;x\n04/01/2027;A2;-5,50;x\n05/01/2027;A2;-5,50;x\n05/01/2027;A3;7,01;x\n"
    (partner / "a.csv").write_text(HEADER + lines)
    feed.go()
    (partner / "b.csv").write_text(HEADER + "07/01/2027;B1;3;x\n")
    feed.go()
    first, second = mail.emails
    assert first["Subject"] == "Bank reconciliation: 2 only at the bank, 1 only in the ledger"
    assert "From 2027-01-04 to 2027-01-05: 2 paired" in first.get_body(["plain"]).get_content()
    assert sheets(first) == {
        "Only at the bank": [(january(5), "A2", -5.5, "a.csv", 4), (january(5), "A3", 7.01, "a.csv", 5)],
        "Only in the ledger": [(january(5), "A3", 7)],
    }
    assert sheets(second) == {"Only at the bank": [], "Only in the ledger": [(january(6), "GAP", 2)]}
    assert names_in(partner) == ["archive/a.csv", "archive/b.csv"]


@only("sqlite")
def test_a_line_that_is_not_understood_fails_the_run(feed, partner, mail):
    (partner / "a.csv").write_text(HEADER + "04/01/2027;A1;1.200,00;x\n04/01/2027;A2;5.50;x\n")
    assert "line 3" in feed.go("failed")["reason"]
    assert (mail.emails, names_in(partner)) == ([], ["a.csv"])
