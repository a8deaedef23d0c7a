"""A filter takes what people call a thing, and says so if that is nothing."""

import csv
from urllib.parse import quote

import pytest

from tests.support.clients import signed_in
from tests.support.feeds import HELLO, Feed, ical


@pytest.fixture
def pages(payroll, admin):
    return signed_in(admin)


@pytest.fixture
def payroll(engine, api):
    """It ran at 09:00 as a service account, and has since been renamed."""
    api.post("/users", {"username": "sam", "name": "Östen Service", "roles": ["ServiceUser"], "service": True})
    Feed(api, code="OTHER").start(ical("FREQ=DAILY;BYHOUR=9"))
    feed = Feed(api, code="PAY_1", name="Old wages")
    feed.start(ical("FREQ=DAILY;BYHOUR=9"), run_as="sam")
    engine.run_until("23:30")
    api.put(feed.path, {"name": "Löhne feed", "steps": HELLO})
    return feed


def exported(pages, path, **query):
    return list(csv.DictReader(pages.get(f"{path}export/", query).getvalue().decode("utf-8-sig").splitlines()))


@pytest.mark.parametrize("is_deleted", [False, True])
def test_an_integration_is_found_by_any_name_or_code_in_any_case(api, pages, payroll, is_deleted):
    if is_deleted:
        payroll.post("deactivate"), api.delete(payroll.path)
    for text in ["PAY_1", " pay_1 ", "LÖHNE  FEED", "old wages"]:
        assert [run["integration"] for run in api.get(f"/runs?integration={quote(text)}")["items"]] == ["PAY_1"]
        assert len(pages.get("/runs/", {"integration": text}).context["rows"]) == 1
        [total] = api.get(f"/reports/due-times?integration={quote(text)}")["totals"]
        assert total["integration_name"] == "Löhne feed"
        for path in ["/runs/", "/reports/due-times/"]:
            assert [row["integration"] for row in exported(pages, path, integration=text)] == ["PAY_1"]
        [entry] = api.get(f"/audit?target={quote(text)}&action=Schedule.start")["items"]
        [row] = exported(pages, "/audit/", target=text, action="schedule.start")
        assert (entry["target"], entry["target_name"], row["target_name"]) == ("PAY_1", "Löhne feed", "Löhne feed")


def test_users_and_runtimes_are_found_alike(api, payroll):
    for query in ["run_as=SAM", "run_as=%C3%B6sten service", "run_as=sam&runtime=DEFAULT"]:
        assert [run["integration"] for run in api.get(f"/runs?{query}")["items"]] == ["PAY_1"]
    api.patch("/users/ada", {"name": "Ada King"})
    assert {entry["actor"] for entry in api.get("/audit?actor=ada king")["items"]} == {"ada"}
    assert {entry["actor"] for entry in api.get("/audit?actor=command line")["items"]} == {"(command line)"}


def test_a_filter_that_names_nothing_says_so(api, pages, payroll):
    for path, query, told in [
        ("runs", "integration=feed", "name or code “feed”. Did you mean “Löhne feed”?"),
        ("runs", "run_as=nobody", "Nobody has ever had the name or user name “nobody”."),
        ("runs", "label=finance", "No integration has the label “finance”."),
        ("audit", "target=salaries", "Nothing in the trail has “salaries” in its name or code."),
        ("audit", "actor=adda", "Did you mean “ada”?"),
    ]:
        listed = api.get(f"/{path}?{query}")
        assert (listed["items"], told in listed["notes"][0]) == ([], True)
        assert told in pages.get(f"/{path}/?{query}").text
        assert told in api.get(f"/{path}/export?{query}", status=422)["detail"]
        assert pages.get(f"/{path}/export/?{query}").status_code == 422
    assert "Did you mean “Löhne feed”?" in pages.get("/reports/due-times/?integration=lohne feed").text
    assert api.get("/runs?integration=other&status=failed")["notes"] == []
    assert api.get("/audit?target=wages&action=user")["notes"] == []


def test_a_date_alone_in_until_includes_that_day_in_the_viewers_zone(api, pages, payroll):
    def edits(query):
        return len(pages.get(f"/audit/?action=integration.edit&{query}").context["rows"])

    assert [edits("until=2027-01-04&until="), edits("until=4 Jan 2027"), edits("until=2027-01-03")] == [1, 1, 0]
    assert [edits("until=2027-01-04&until=23:00"), edits("until=2027-01-04T23:45")] == [0, 1]
    assert len(api.get("/runs?until=4 Jan 2027")["items"]) == 2
    assert len(pages.get("/runs/?since=2027-01-04&until=2027-01-04").context["rows"]) == 2
    assert len(exported(pages, "/reports/due-times/", until="2027-01-04")) == 2
    assert "Choose a date to go with the time." in pages.get("/runs/?until=&until=10:00").text
    api.patch("/users/ada", {"time_zone": "Europe/Berlin"})
    assert edits("until=2027-01-04") == 0


def test_the_trail_names_what_an_entry_was_about_even_if_its_code_was_given_out_again(api, pages, payroll, tmp_path):
    api.put("/connections/in_1", {"type": "folder", "name": "Bank files", "path": str(tmp_path)})
    run = payroll.submit()
    payroll.post("deactivate"), api.delete(payroll.path)
    Feed(
        api, [{"id": "read", "type": "read_files", "connection": "in_1", "pattern": "*.csv"}], code="PAY_1", name="New"
    )
    rows = pages.get("/audit/").context["rows"]
    assert [row.target for row in rows[:6]] == [
        *("New", "New", "Löhne feed", "Löhne feed", "Löhne feed", f"Löhne feed, run {run}")
    ]
    assert ("Step “read”, Connection", None, "Bank files") in rows[1].lines
    assert [row.target for row in pages.get("/audit/?target=bank f").context["rows"]] == ["Bank files"]
