from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.accounts.roles import Role
from tests.schedules.editor import words_of
from tests.support.clients import add_user, signed_in
from tests.today.conftest import daily


def codes(day):
    return [item["integration"] for item in day["items"]]


def test_the_page_draws_the_chain_and_says_the_same_in_a_table(close):
    close.engine.look("20:00", 3)
    close.engine.claim()
    close.engine.look("20:15", 3)
    viewer = signed_in(add_user("vera", Role.VIEWER, time_zone="Europe/Berlin"))
    page = viewer.get("/today/")
    words = words_of(page)
    assert "The day will close on time, at about 21:50." in words
    assert "Critical path Load → Post" in words
    assert (
        "Post Critical path After Load 21:10 WaitingLoad is still running. about 21:50 On track22:30, with 40" in words
    )
    assert (page.text.count('class="needs critical"'), page.text.count('class="deadline good"')) == (1, 1)
    assert "No schedule is due on this day." in words_of(viewer.get("/today/?date=2026-01-01"))
    assert "The year must be from" in words_of(viewer.get("/today/?date=1970-06-01"))


def test_a_label_narrows_the_rows_and_the_sentence_but_not_the_forecast(close):
    close.api.put("/integrations/POST/labels", {"labels": ["Finance"]})
    close.add("OTHER", daily("08:30", deadline={"after_minutes": 5}))
    close.engine.move_to("09:00", 3)
    assert (codes(close.day()), close.day()["standing"]) == (["OTHER", "LOAD", "POST"], "missed")
    finance = close.day(query="label=finance")
    assert (codes(finance), finance["sentence"]) == (["POST"], "The day will close on time, at about 20:50.")


def test_last_nights_run_stays_until_its_deadline(office):
    office.add("POST", daily("22:00", deadline={"at": "07:00"}))
    office.add("OTHER", daily("22:00"))
    office.engine.run_until("06:00", 1)
    assert [(item["integration"], item["due_at"][8:13]) for item in office.day()["items"]] == [
        ("POST", "04T22"),
        ("POST", "05T22"),
        ("OTHER", "05T22"),
    ]


def test_pages_list_each_schedule_once_in_no_more_queries_for_more(office):
    def queries():
        office.day()
        with CaptureQueriesContext(connection) as captured:
            office.day()
        return len(captured)

    counts = []
    for n in range(6):
        office.add(f"PLAIN{n}", daily("09:00"))
        office.add(
            f"POST{n}", daily("10:00", wait_for=[{"integration": f"PLAIN{n}"}] * (n % 2), deadline={"at": "12:00"})
        )
        counts += [queries()] if n in (2, 5) else []
    assert counts[0] == counts[1]
    listed = [item["integration"] for item in office.api.every("/today?limit=5")]
    assert sorted(listed) == sorted(codes(office.day()))
    assert len(listed) == 12


def test_a_schedule_that_is_due_every_minute_is_counted_and_drawn_as_a_band(office, admin):
    office.add("FAST", {"rules": [{"kind": "cron", "expression": "* * * * *"}], "deadline": {"after_minutes": 5}})
    office.run("12:00", 1, 0)
    page = signed_in(admin).get("/today/")
    assert "1,445 runs: 725 made good, 1 succeeded, 719 to come" in words_of(page)
    assert page.text.count('<rect class="run') < 10
