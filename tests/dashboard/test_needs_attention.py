"""The Dashboard gives no false all-clear, and keeps what people acknowledged."""

import pytest
from django.core.management import call_command

from console.accounts.roles import Role
from console.audit.models import Entry
from console.integrations.models import Version
from runs.alerts import delivery
from runs.dashboard import attention, reviews
from schedules.models import Revision
from tests.alerts.conftest import Flaky
from tests.dashboard.test_dashboard import HOURLY, concerns
from tests.support.clients import HTMX, Api, add_user, signed_in
from tests.support.feeds import Feed
from tests.support.vendors import Slack
from tests.support.web import Answer

ALL_CLEAR = "Nothing needs attention"


def first(api):
    return api.get("/dashboard")["attention"][0]["first"][0]


def acknowledge(api, id, **expected):
    return api.post("/dashboard/acknowledge", {"id": id, "note": "Told the bank"}, **expected)


def test_failed_ad_hoc_runs_stay_until_they_are_acknowledged(engine, api, pages):
    feed = Flaky(api)
    for submit in [feed.fail, feed.fail, feed.succeed]:
        submit(mode="adhoc")
    feed.succeed()
    engine.work()
    assert concerns(api) == {
        "failed_ad_hoc": [("FEED", "2 runs failed. The latest: Step “fail” failed. The ledger is closed.")]
    }
    acknowledge(api, first(api)["id"])
    assert (concerns(api), "Told the bank" in pages.get("/").text) == ({}, True)
    feed.fail(mode="adhoc")
    engine.work()
    assert first(api)["text"] == "Step “fail” failed. The ledger is closed."


def test_times_lost_to_an_outage_stay_until_each_is_made_good_or_acknowledged(engine, api):
    feed = Feed(api)
    feed.start(HOURLY | {"missed": "skip"})
    engine.look("09:30")
    acknowledge(api, first(api)["id"])
    engine.look("10:30")
    engine.run_until("11:00")
    assert first(api)["text"].startswith("2 runs did not take place.")
    api.post(f"/runs/{feed.runs()[0]['id']}/resubmit")
    engine.work()
    assert first(api)["text"].startswith("1 run did not take place.")
    acknowledge(api, first(api)["id"])

    engine.look("12:30")
    assert list(concerns(api)) == ["missed"]
    api.post(f"/runs/{feed.runs()[-1]['id']}/resubmit", {"mode": "adhoc"})
    engine.work()
    assert concerns(api) == {}


def test_alerts_that_cannot_be_sent_are_listed_until_one_is(engine, api):
    with Slack() as slack:
        slack.on("*", Answer("oops", 500), None)
        api.put("/connections/chat", slack.connection | {"name": "Ops chat"})
        api.post("/alert-rules", {"name": "Ops", "connection": "chat"})
        Flaky(api).fail()
        engine.work()
        for clock, expected in [("08:01", ("Ops chat", "/alerts/")), ("08:02", ("Feed", first(api)["url"]))]:
            engine.move_to(clock)
            delivery.deliver(*delivery.due())
            assert (first(api)["name"], first(api)["url"]) == expected


def test_an_acknowledgement_is_audited_and_hides_only_what_was_seen(engine, api, pages):
    feed = Flaky(api)
    feed.fail()
    engine.work()
    seen = first(api)["id"]
    api.post("/dashboard/acknowledge", {"id": seen, "note": " "}, status=422)
    viewer = add_user("vi", Role.VIEWER)
    acknowledge(Api(viewer), seen, status=403)
    assert "Acknowledge" not in signed_in(viewer).get("/").text

    pages.post("/dashboard/acknowledge/?kind=failing", {"id": seen, "note": "<b>Told</b>"}, headers=HTMX)
    entry = Entry.objects.get(action="dashboard.acknowledge")
    assert (entry.actor, entry.target, entry.changes["note"]["after"]) == ("ada", "FEED", "<b>Told</b>")
    page = pages.get("/").text
    assert ("&lt;b&gt;Told" in page, "not cleared yet" in page, ALL_CLEAR in page) == (True, True, False)

    feed.fail()
    engine.work()
    acknowledge(api, seen, status=409)
    assert list(concerns(api)) == ["failing"]


@pytest.mark.parametrize(("most", "entries"), [(7, 7), (6, 1)])
def test_a_whole_kind_is_shown_and_acknowledged_unless_it_has_grown(engine, api, monkeypatch, most, entries):
    monkeypatch.setattr(attention, "MAX_ENTRIES", most)
    ids = []
    for number in range(7):
        Flaky(api, f"F{number}").fail()
        engine.work()
        [group] = api.get("/dashboard")["attention"]
        ids.append(group["id"])
    assert (len(group["first"]), len(api.get("/dashboard?show=failing")["attention"][0]["first"])) == (5, 7)
    acknowledge(api, ids[-2], status=409)
    acknowledge(api, ids[-1])
    assert (concerns(api), Entry.objects.filter(action="dashboard.acknowledge").count()) == ({}, entries)
    engine.move_to("08:00", days=30)
    assert list(concerns(api)) == ["failing"]


@pytest.mark.parametrize("taken", ["role", "grant", "lock", "lock, lifted by command"])
def test_access_that_is_lost_a_second_time_is_not_hidden(engine, api, taken):
    def give(has):
        if taken == "grant":
            api.put("/connections/bank", bank | {"granted_to": {"users": ["ben"] * has}})
        elif has and "command" in taken:
            call_command("resetlink", "ben", "--unlock")
        else:
            api.patch("/users/ben", {"locked": not has} if "lock" in taken else {"roles": ["ServiceUser"] * has})

    add_user("ben", Role.USER)
    bank = {"type": "http", "base_url": "http://127.0.0.1:1", "granted_to": {"users": ["ben"]}}
    api.put("/connections/bank", bank)
    Feed(api, [{"id": "ask", "type": "http", "connection": "bank"}]).start(HOURLY, run_as="ben")
    for _ in range(2):
        give(False)
        acknowledge(api, first(api)["id"])
        assert concerns(api) == {}
        give(True)


def test_giving_access_back_does_not_hide_the_run_that_was_lost(engine, api):
    add_user("ben", Role.USER)
    Feed(api).start(HOURLY, run_as="ben")
    api.patch("/users/ben", {"locked": True})
    engine.run_until("09:00")
    api.patch("/users/ben", {"locked": False})
    assert concerns(api) == {"missed": [("FEED", "1 run did not take place while the schedule was blocked.")]}


@pytest.mark.parametrize("in_background", [False, True])
def test_what_todays_checks_would_refuse_is_listed_until_it_is_corrected(engine, api, pages, in_background):
    feed = Feed(api)
    feed.start({"rules": [{"kind": "advanced", "minutes": "0", "hours": "12"}]})
    version, revision = Version.objects.get(), Revision.objects.last()
    version.definition["steps"][0]["text"], version.digest = "{{ nothing }}", "of an earlier release"
    revision.definition["rules"][0]["hours"] = "1 2"
    version.save()
    revision.save()
    if in_background:
        list(reviews.review_all())
    of_version, of_schedule = api.get("/dashboard")["attention"][0]["first"]
    assert ("Step “hello”: " in of_version["text"], of_version["fix_url"]) == (True, f"{feed.path}/design/")
    assert ("“1 2”" in of_schedule["text"], of_schedule["fix_url"]) == (True, f"{feed.path}/schedule/edit/")
    assert "steps.0" not in pages.get("/").text

    feed.schedule(HOURLY)
    assert len(concerns(api)["outdated"]) == 1
    feed.post("activate")
    assert concerns(api) == {}


def test_there_is_no_all_clear_until_every_version_is_checked(engine, api, pages, monkeypatch):
    monkeypatch.setattr(reviews, "BATCH", 1)
    Feed(api, code="ONE")
    Feed(api, code="TWO")
    assert (api.get("/dashboard")["unchecked"], ALL_CLEAR in pages.get("/").text) == (1, False)
    list(reviews.review_all())
    assert (api.get("/dashboard")["unchecked"], ALL_CLEAR in pages.get("/").text) == (0, True)


def test_an_active_version_with_a_bad_address_needs_correcting(engine, api, monkeypatch):
    api.put("/connections/mail", {"type": "smtp", "host": "127.0.0.1", "sender": "t@example.com"})
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("console.integrations.recipients.problems", lambda *_: [])
        Feed(api, [{"id": "send", "type": "notify", "connection": "mail", "to": "ann.example.com", "text": "Hi"}])
    [group] = api.get("/dashboard")["attention"]
    assert group["kind"] == "outdated"
    assert "Step “send”: “ann.example.com” is not an email address" in group["first"][0]["text"]
