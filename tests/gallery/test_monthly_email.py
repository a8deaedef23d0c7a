from io import BytesIO

import openpyxl
import pytest

from tests.gallery.conftest import only, time_type

BLANKS = {"database": "erp", "table": "sales", "dated_by": "sold", "mail_server": "mail", "to": "kim@example.com"}
# Days after Monday 4 January 2027.
FEBRUARY, MARCH, APRIL, MAY = 28, 56, 87, 119


def fill(sql, column_type, *stamps):
    sql(f"create table sales (id integer primary key, sold {column_type})")
    for number, stamp in enumerate(stamps, start=1):
        sql(f"insert into sales values ({number}, '{stamp}')")


def received(mail):
    """Each email's subject, and the ids in its spreadsheet."""
    found = []
    for email in mail.emails:
        [attachment] = email.iter_attachments()
        header, *rows = openpyxl.load_workbook(BytesIO(attachment.get_content())).active.values
        assert header == ("id", "sold")
        found.append((email["Subject"], [row[0] for row in rows]))
    return found


@pytest.fixture
def feed(sql, use, mail):
    fill(
        sql, time_type(sql), "2026-12-15 12:00:00", "2027-01-15 12:00:00", "2027-02-15 12:00:00", "2027-03-15 12:00:00"
    )
    feed = use("monthly-email", **BLANKS)
    feed.post("schedule/start")
    return feed


@only("sqlite")
def test_a_failed_email_is_tried_again_and_goes_once(engine, sql, feed, mail):
    sql("alter table sales rename to away")
    engine.run_until("08:30", FEBRUARY)
    sql("alter table away rename to sales")
    engine.run_until("09:30", FEBRUARY)
    engine.run_until("12:00", MARCH)
    assert feed.history() == ["08:00 failed", "retry succeeded", "08:00 succeeded"]
    assert received(mail) == [("sales: January 2027", [2]), ("sales: February 2027", [3])]


def test_a_month_that_never_went_goes_with_the_next_even_if_it_was_the_first(engine, feed, mail):
    mail.verdict = "554 Not today"
    for hour in range(8, 16):
        engine.run_until(f"{hour}:00", FEBRUARY)
    assert feed.history() == ["08:00 failed", *["retry failed"] * 5]
    mail.verdict, mail.envelopes = "250 OK", []
    engine.run_until("12:00", MAY)
    assert received(mail) == [
        ("sales: January 2027 to February 2027", [2, 3]),
        ("sales: March 2027", [4]),
        ("sales: April 2027", []),
    ]


@only("sqlite")
def test_months_missed_in_an_outage_go_together(engine, feed, mail):
    engine.look("12:00", APRIL)
    engine.work()
    assert received(mail) == [("sales: January 2027 to March 2027", [2, 3, 4])]


@only("sqlite")
def test_submit_now_sends_last_month_and_leaves_this_one_to_its_day(engine, feed, mail):
    feed.go()
    engine.run_until("12:00", FEBRUARY)
    assert received(mail) == [("sales: December 2026", [1]), ("sales: January 2027", [2])]


@pytest.mark.parametrize(
    ("zone", "kind", "stamps"),
    [
        (
            "Asia/Tokyo",
            "time",
            ["2026-12-31 14:59:59", "2026-12-31 15:00:00", "2027-01-31 14:59:59", "2027-01-31 15:00:00"],
        ),
        (
            "America/Lima",
            "time",
            ["2027-01-01 04:59:59", "2027-01-01 05:00:00", "2027-02-01 04:59:59", "2027-02-01 05:00:00"],
        ),
        ("Asia/Tokyo", "date", ["2026-12-31", "2027-01-01", "2027-01-31", "2027-02-01"]),
        ("America/Lima", "date", ["2026-12-31", "2027-01-01", "2027-01-31", "2027-02-01"]),
    ],
)
def test_the_month_is_that_of_the_schedules_zone(api, engine, sql, use, mail, zone, kind, stamps):
    api.patch("/users/ada", {"time_zone": zone})
    fill(sql, time_type(sql) if kind == "time" else kind, *stamps)
    feed = use("monthly-email", **BLANKS)
    assert feed.post("schedule/start")["time_zone"] == zone
    engine.run_until("23:00", FEBRUARY)
    assert received(mail) == [("sales: January 2027", [2, 3])]


@only("sqlite")
def test_times_that_sqlite_keeps_as_text(api, engine, sql, use, mail):
    api.patch("/users/ada", {"time_zone": "America/Lima"})
    fill(sql, "text", "2027-01-01T04:00:00Z", "2027-01-01", "2027-02-01T04:00:00Z", "2027-02-01")
    use("monthly-email", **BLANKS, name="{{ Sales }}").post("schedule/start")
    engine.run_until("23:00", FEBRUARY)
    assert received(mail) == [("{{ Sales }}: January 2027", [2, 3])]


@only("sqlite")
def test_the_calendar_says_which_day_is_the_first_business_day(api, sql, use, mail):
    api.put("/calendars/office", {"name": "Office", "closed": ["2027-02-01"]})
    fill(sql, "date")
    feed = use("monthly-email", **BLANKS, calendar="office")
    feed.post("schedule/start")
    days = [run["due_at"][:10] for run in feed.get("future-runs?limit=4")["items"]]
    assert days == ["2027-02-02", "2027-03-01", "2027-04-01", "2027-05-03"]


@only("sqlite")
@pytest.mark.parametrize(("blank", "value"), [("to", "kim@example.com, lee"), ("calendar", "none"), ("dated_by", "id")])
def test_a_fault_names_its_blank(api, sql, mail, blank, value):
    fill(sql, "date")
    refusal = api.post("/templates/monthly-email/use", BLANKS | {blank: value}, status=422)
    assert [error["field"] for error in refusal["errors"]] == [blank]
