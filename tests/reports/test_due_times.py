import csv
import json
import random
from datetime import timedelta

import pytest
from django.utils import timezone

from console.common.times import iso
from console.pages.reports import views
from runs.models import Run
from runs.processes import retention
from runs.reports import data_versions, evidence
from tests.audit.conftest import faults, seal
from tests.support.engine import at
from tests.support.feeds import HELLO, Feed, ical

HOURLY = ical("FREQ=HOURLY;BYMINUTE=30")
FAILS_IF_ASKED = {
    "steps": [
        {
            "id": "ask",
            "type": "if",
            "condition": "{{ params.fail }}",
            "then": [{"id": "no", "type": "stop", "outcome": "failed", "text": "No."}],
        }
    ],
    "parameters": [{"name": "fail", "type": "boolean", "default": False}],
}


@pytest.fixture
def feed(engine, api):
    return Feed(api, **FAILS_IF_ASKED)


def lines(api, since=None, until=None):
    """Each line of the export in brief: `09:30 skipped x3`."""
    period = {"since": since or at("00:00"), "until": until or timezone.now()}
    query = "&".join(f"{name}={iso(time)}" for name, time in period.items())
    rows = csv.DictReader(api.send("GET", f"/api/v1/reports/due-times/export?{query}", b"")[1].decode().splitlines())
    return [f"{row['due_at'][11:16]} {row['outcome']} x{row['times']}".removesuffix(" x1") for row in rows]


def test_each_due_time_has_its_outcome(engine, api, feed, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_ENTRIES", 2)
    feed.start(HOURLY | {"retries": 1, "retry_delay_minutes": 5})
    engine.run_until("09:00")
    engine.look("11:40")
    engine.work()
    for hour, mended in [(12, True), (13, False)]:
        api.patch(f"{feed.path}/parameters", {"fail": True})
        engine.run_until(f"{hour}:31")
        api.patch(f"{feed.path}/parameters", {"fail": not mended})
        engine.run_until(f"{hour}:40")
    engine.look("14:30")
    expected = [
        "08:30 on_time",
        "09:30 skipped x2",
        "11:30 late",
        "12:30 made_good",
        "13:30 failed",
        "14:30 unfinished",
    ]
    assert lines(api) == expected

    api.patch(f"{feed.path}/parameters", {"fail": False})
    api.post(f"/runs/{Run.objects.filter(trigger='retry').last().pk}/resubmit")
    engine.work()
    report = api.get("/reports/due-times?integration=feed")
    [total] = report["totals"]
    assert (total["due"], total["outcomes"]["made_good"], report["flagged"]) == (7, 2, [])
    assert "outage" in report["exceptions"][0]["detail"]


def test_what_history_gets_wrong_is_flagged(engine, api, feed, pages):
    feed.start(HOURLY)
    engine.run_until("13:00")
    feed.post("schedule/pause")
    engine.look("16:00")
    Run.objects.filter(due_at__in=[at("08:30"), at("09:30")]).delete()
    Run.objects.filter(due_at=at("11:30")).update(due_at=at("11:45"), last_due_at=at("11:45"))
    Run.objects.filter(status="skipped").update(covers=2)
    assert lines(api) == [
        *("08:30 no_entry x2", "10:30 on_time", "11:30 no_entry", "11:45 not_due x0"),
        *("12:30 on_time", "13:30 miscounted x3"),
    ]
    assert "History does not match the schedules: 7 flagged." in pages.get("/reports/due-times/").text


def test_one_run_cannot_be_stretched_over_a_missing_one(engine, api, feed):
    feed.start(HOURLY)
    engine.run_until("10:00")
    Run.objects.filter(due_at=at("09:30")).delete()
    Run.objects.update(last_due_at=at("09:30"), covers=2)
    assert lines(api) == ["08:30 miscounted x2"]


def test_a_time_is_flagged_only_once_it_should_have_been_noticed(engine, api, feed):
    feed.start(HOURLY)
    engine.move_to("08:30:50")
    assert lines(api, until=at("23:00")) == []
    engine.move_to("08:32")
    assert api.get("/reports/due-times")["flagged"][0]["detail"] == "No scheduler has dealt with this yet."


def test_a_stretch_counts_only_for_its_times_in_the_period(engine, api, feed):
    feed.start(HOURLY)
    feed.post("schedule/pause")
    engine.look("20:00")
    assert lines(api, at("10:00"), at("12:30")) == ["10:30 skipped x3"]
    assert lines(api, at("10:40"), at("11:00")) == []


def test_a_deleted_integration_stays_apart_from_its_namesake(engine, api, feed):
    feed.start(HOURLY | {"run_on_start": True})
    engine.run_until("09:00")
    feed.post("deactivate")
    api.delete(feed.path)
    Feed(api).start(HOURLY)
    engine.run_until("10:00")
    totals = api.get("/reports/due-times?integration=FEED")["totals"]
    assert [(total["deleted"], total["due"], total["flagged"]) for total in totals] == [(True, 2, 0), (False, 1, 0)]


@pytest.mark.parametrize(("subjects", "entries"), [(100, 100), (100, 5), (2, 100), (3, 1)])
def test_schedules_that_are_read_together_stay_apart(engine, api, pages, monkeypatch, subjects, entries):
    monkeypatch.setattr(evidence, "MAX_SUBJECTS", subjects)
    monkeypatch.setattr(evidence, "MAX_ENTRIES", entries)
    feeds = [Feed(api, code=code) for code in "ABCD"]
    for feed in feeds:
        feed.start(HOURLY)
    api.put("/integrations/A", {"name": "Zurich payroll", "steps": HELLO})
    for feed in feeds[1::2]:
        feed.post("schedule/pause")
    engine.run_until("13:00")
    for feed in feeds[2:]:
        feed.post("deactivate")
        api.delete(feed.path)
    Run.objects.filter(integration_code="C", due_at=at("10:30")).delete()

    period = f"since={iso(at('09:00'))}&until={iso(at('12:00'))}"
    totals = api.get(f"/reports/due-times?{period}")["totals"]
    assert {total["integration"]: {k: n for k, n in total["outcomes"].items() if n} for total in totals} == {
        "A": {"on_time": 3},
        "B": {"skipped": 3},
        "C": {"on_time": 2, "no_entry": 1},
        "D": {"skipped": 3},
    }
    assert totals[-1]["integration_name"] == "Zurich payroll"
    assert ">Zurich payroll</a>" in pages.get(f"/reports/due-times/?{period}").text


@pytest.mark.parametrize(("rule", "due"), [("FREQ=HOURLY;BYMINUTE=30", [3, 3]), ("FREQ=HOURLY;INTERVAL=2", [1, 2])])
def test_schedules_with_the_same_rules_keep_their_own_starts(engine, api, rule, due):
    for code, until in [("A", "09:10"), ("B", "14:00")]:
        Feed(api, code=code).start(ical(rule))
        engine.run_until(until)
    report = api.get(f"/reports/due-times?since={iso(at('10:40'))}&until={iso(at('13:40'))}")
    assert ([total["due"] for total in report["totals"]], report["flagged"]) == (due, [])


def test_a_list_that_is_cut_short_says_how_many_it_leaves_out(engine, api, pages, feed, monkeypatch):
    api.patch(f"{feed.path}/parameters", {"fail": True})
    feed.start(HOURLY)
    engine.run_until("13:00")
    monkeypatch.setattr("runs.reports.report.MAX_LISTED", 3)
    monkeypatch.setattr(views, "MAX_LISTED", 3)
    monkeypatch.setattr(views, "MAX_OF_PARTIAL", 1)
    page = pages.get("/reports/due-times/").text
    assert page.count("run&nbsp;") == 1
    assert "4 more are counted above" in page


def test_it_stops_at_the_horizon_and_notes_new_data(engine, api, feed, monkeypatch):
    data_versions.record()
    api.patch("/settings", {"payload_days": 1, "run_days": 1})
    feed.start(ical("FREQ=DAILY;BYHOUR=9"))
    engine.run_until("10:00", days=3)
    list(retention.prune())
    report = api.get("/reports/due-times")
    assert (report["since"], report["totals"][0]["due"], report["flagged"]) == ("2027-01-06T00:00:00Z", 2, [])
    assert len(report["notes"]) == 1
    assert api.get("/reports/due-times?until=2027-01-05")["totals"] == []

    newer = data_versions.installed() | {"tzdata": "2099.1"}
    monkeypatch.setattr(data_versions, "installed", lambda: newer)
    assert "to 2099.1 on this web server" in api.get("/reports/due-times")["notes"][1]
    data_versions.record()
    [_, note] = api.get("/reports/due-times")["notes"]
    assert "time zone data changed" in note
    assert "to 2099.1 on 2027-01-07" in note


@pytest.mark.parametrize("query", ["integration=NOPE", "since=2099-01-01", "since=whenever"])
def test_a_question_that_makes_no_sense_is_refused(api, pages, query):
    detail = api.get(f"/reports/due-times?{query}", status=422)["errors"][0]["message"]
    assert detail[:12] in pages.get(f"/reports/due-times/?{query}").text
    assert pages.get(f"/reports/due-times/export/?{query}").status_code == 422


def test_a_pause_that_ends_within_a_second_still_covers_that_second(engine, api, feed):
    feed.start(HOURLY)
    feed.post("schedule/pause", {"until": iso(at("08:30:00.5"))})
    engine.look("09:00")
    assert lines(api) == ["08:30 skipped"]


@pytest.mark.parametrize("seed", range(6))
def test_whatever_people_and_outages_do_the_scheduler_accounts_for_every_time(engine, api, seed):
    chance, feed = random.Random(seed), Feed(api, HELLO)

    def attempt(method, path, body=None):
        status, content = api.send(method, f"/api/v1{path}", json.dumps(body or {}).encode())
        assert status < 300 or status in (409, 422), content

    def soon():
        return timezone.now() + timedelta(seconds=chance.choice([0.5, 60, 90, 600.25]))

    def schedule():
        rule = chance.choice(["MINUTELY;INTERVAL=1", "MINUTELY;INTERVAL=7", "MINUTELY;COUNT=4", "HOURLY;BYMINUTE=0"])
        return ical(
            f"FREQ={rule}",
            missed=chance.choice(["latest", "skip", "all"]),
            overlap=chance.choice(["wait", "skip"]),
            run_on_start=chance.random() < 0.4,
            time_zone=chance.choice(["UTC", "Asia/Kolkata"]),
        )

    def skip():
        if coming := feed.get("future-runs?limit=3")["items"]:
            attempt("POST", f"{feed.path}/schedule/skip", {"due_at": chance.choice(coming)["due_at"]})

    acts = [
        *[engine.look] * 4,
        *[lambda: attempt("POST", f"{feed.path}/schedule/start")] * 3,
        lambda: attempt("PUT", f"{feed.path}/schedule", schedule()),
        lambda: attempt("POST", f"{feed.path}/schedule/stop"),
        lambda: attempt("POST", f"{feed.path}/schedule/pause", chance.choice([{}, {"until": iso(soon())}])),
        lambda: attempt("POST", f"{feed.path}/schedule/pause", {"until": iso(soon())}),
        lambda: attempt("POST", f"{feed.path}/schedule/resume", {"run_latest": chance.random() < 0.5}),
        lambda: attempt("POST", "/runtimes/default/pause", {"reason": "Upgrade", "until": iso(soon())}),
        lambda: attempt("POST", "/runtimes/default/resume"),
        skip,
        engine.work,
        seal,
    ]
    feed.start(schedule())
    for _ in range(90):
        engine.traveller.shift(chance.choice([0, 0, 0.5, 1, 30, 59.5, 60, 60, 120, 600]))
        chance.choice(acts)()
    engine.traveller.shift(3600)
    engine.look()
    seal()

    since = at("08:00")
    report = api.get(f"/reports/due-times?since={iso(since)}")
    assert (report["flagged"], faults()) == ([], [])
    due = sum(Run.objects.filter(trigger="schedule").values_list("covers", flat=True))
    assert report["totals"][0]["due"] == due
    cut = since + (timezone.now() - since) * chance.random()
    halves = [api.get(f"/reports/due-times?{query}") for query in (f"until={iso(cut)}", f"since={iso(cut)}")]
    assert [half["flagged"] for half in halves] == [[], []]
    assert sum(total["due"] for half in halves for total in half["totals"]) == due
