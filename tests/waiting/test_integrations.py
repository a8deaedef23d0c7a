"""Which runs of another integration let a due time go on."""

import pytest
from django.urls import reverse

from tests.support.clients import signed_in
from tests.waiting.office import Load, cron, on


def resubmit(api, run, **body):
    return api.post(f"/runs/{run['id']}/resubmit", body)


def test_it_runs_once_as_the_last_success_is_recorded(office, engine):
    first, second = office.load("AP", "0 10 * * *"), office.load("AR", "0 10 * * *")
    ledger = office.ledger(on("AP"), on("AR"))
    engine.look("10:00")
    assert ledger.history() == ["10:00 waiting"]
    assert ledger.unmet() == [f"Run {load.last['id']} is queued." for load in (first, second)]
    engine.finish(engine.claim())
    assert [each["integration"] for each in ledger.last["waiting_for"]] == ["AR"]
    engine.finish(engine.claim())
    assert ledger.history() == ["10:00 queued"]  # with no scheduler's help
    engine.run_until("23:00")
    assert ledger.history() == ["10:00 succeeded"]
    assert [each["runs"] for each in ledger.last["conditions"]] == [[first.last["id"]], [second.last["id"]]]
    assert ledger.last["waiting_for"] == []


def test_a_due_time_that_is_met_never_waits(office, engine):
    office.load("AP")
    ledger = office.ledger(on("AP"))
    engine.run_until("10:00")
    assert (ledger.last["status"], ledger.last["waited_until"]) == ("succeeded", None)


def test_only_a_retry_or_resubmit_of_the_paired_run_counts(office, engine, api):
    load, ledger = office.load("AP"), office.ledger(on("AP"))
    engine.run_until("08:00", days=1)  # yesterday's success
    load.works(False)
    engine.run_until("10:00", days=1)
    failed = load.last
    load.works(True)
    load.submit()
    load.submit(mode="adhoc")
    resubmit(api, failed, mode="adhoc")
    load.post("backfills", {"since": failed["due_at"], "until": "2027-01-05T09:30:00Z"})
    engine.run_until("10:05", days=1)
    assert ledger.unmet() == [f"Run {failed['id']} failed, and needs a retry or a resubmit."]
    again = resubmit(api, failed, again=True)
    engine.work()
    assert (ledger.last["status"], ledger.last["conditions"][0]["runs"]) == ("succeeded", [again["id"]])


def test_a_retry_that_succeeds_or_is_not_needed(office, engine):
    load, ledger = office.load("AP", retries=1, retry_delay_minutes=90), office.ledger(on("AP"))
    load.works(False)
    engine.run_until("10:00")
    load.works(True)
    engine.run_until("10:30")
    assert ledger.last["conditions"][0]["runs"] == [load.last["id"]]

    load.works(False)
    engine.run_until("10:00", days=1)
    load.works(True)
    instead = load.submit()
    engine.work()
    assert load.history()[-2:] == ["retry skipped not_needed", "submit succeeded"]
    assert (ledger.last["status"], ledger.last["conditions"][0]["runs"]) == ("succeeded", [instead])


def test_same_day_needs_every_run_of_the_day_even_later_ones(office, engine):
    load, ledger = office.load("AP", "0 9,12,15 * * *"), office.ledger(on("AP", "same_day"))
    engine.run_until("14:00")
    assert ledger.unmet() == ["Its last run of the day is not due yet."]
    engine.run_until("15:00")
    assert ledger.last["conditions"][0]["runs"] == [run["id"] for run in load.runs()]


def test_same_day_goes_on_if_the_other_is_not_due_or_is_edited_not_to_be(office, engine):
    load, ledger = office.load("AP", "0 15 * * 2"), office.ledger(on("AP", "same_day"))
    engine.run_until("10:00")
    assert (ledger.last["status"], ledger.last["conditions"][0]["reason"]) == ("succeeded", "It was not due that day.")
    engine.run_until("10:00", days=1)
    assert ledger.last["status"] == "waiting"
    load.schedule(cron("0 15 * * 3"))
    engine.look()
    assert ledger.last["status"] == "queued"


def test_an_edit_does_not_change_which_past_time_is_paired(office, engine):
    load, ledger = office.load("AP"), office.ledger(on("AP"))
    engine.run_until("08:00", days=1)
    load.works(False)
    engine.run_until("09:30", days=1)
    load.schedule(cron("0 11 * * *"))
    load.works(True)
    engine.run_until("12:00", days=1)
    assert ledger.last["waiting_for"][0]["due_at"] == "2027-01-05T09:00:00Z"


def test_a_time_lost_to_an_outage_or_an_overlap_is_covered_by_a_later_success(office, engine):
    load = office.load("AP", "0 9-14 * * *", overlap="skip")
    ledger = office.ledger(on("AP"), expression="30 9,12 * * *", missed="all")
    engine.look("11:10")
    assert load.history() == ["09:00 skipped outage x2", "11:00 queued"]
    slow = engine.claim()
    engine.look("12:00")
    engine.look("12:30")
    engine.finish(slow)
    engine.work()
    assert ledger.history() == ["09:30 succeeded", "12:30 waiting"]
    assert ledger.unmet() == ["It was skipped to avoid an overlap, and no later run has succeeded yet."]
    engine.run_until("13:00")
    assert [run["conditions"][0]["runs"] for run in ledger.runs()] == [[slow.run.pk], [load.last["id"]]]


@pytest.mark.parametrize(
    ("action", "body", "reason"),
    [
        ("schedule/pause", {}, "It was skipped because its schedule was paused, and needs a resubmit."),
        ("schedule/skip", {"due_at": "2027-01-05T09:00:00Z"}, "It was skipped on request, and needs a resubmit."),
        ("schedule/stop", None, "Its schedule is stopped."),
        ("deactivate?leave_waiting=true", None, "It is not active."),
    ],
)
def test_any_other_absence_is_waited_for_and_named(office, engine, action, body, reason):
    load, ledger = office.load("AP"), office.ledger(on("AP"), on("AP", "same_day"))
    engine.run_until("08:00", days=1)
    load.post(action, body)
    engine.run_until("11:00", days=1)
    assert ledger.unmet() == [reason] * 2


def test_resuming_with_the_latest_skipped_time_meets_it(office, engine):
    load, ledger = office.load("AP"), office.ledger(on("AP"))
    load.post("schedule/pause", {})
    engine.run_until("10:00", days=1)
    load.post("schedule/resume", {"run_latest": True})
    engine.work()
    assert ledger.history() == ["10:00 failed", "10:00 succeeded"]


def test_one_that_was_never_due_is_waited_for(office, engine, api):
    Load(api, "AR")
    office.load("AP", "0 11 * * *")
    ledger = office.ledger(on("AP"), on("AR", "same_day"))
    engine.run_until("12:00")
    assert ledger.unmet() == ["It had never been due by then.", "It has no schedule."]


def test_resubmitting_the_chain_runs_each_after_the_one_before(office, engine, api, admin):
    load, ledger = office.load("AP"), office.ledger(on("AP"))
    report = office.load("REPORT", "0 8 * * *", wait_for=[on("LEDGER", "same_day"), on("AP", "same_day")])
    engine.run_until("12:00", days=2)
    tuesday = load.runs()[1]
    offered = signed_in(admin).get(f"/runs/resubmit/?run={tuesday['id']}").context["dependents"]
    assert {run.pk for run in offered} == {ledger.runs()[1]["id"], report.runs()[-2]["id"]}
    api.post(f"/runs/{tuesday['id']}/resubmit", {"mode": "adhoc", "dependents": True}, status=422)
    resubmit(api, tuesday, dependents=True)
    order = []
    while job := engine.claim():
        assert not engine.claim()
        order.append((job.run.integration_code, job.run.business_date.day))
        engine.finish(job)
    assert order == [("AP", 5), ("LEDGER", 5), ("REPORT", 5)]


@pytest.mark.parametrize(("edited", "status"), [("0 9 * * *", "waiting"), ("0 11 * * 2", "succeeded")])
def test_a_load_that_is_moved_to_a_time_that_has_passed_is_no_holiday(office, engine, edited, status):
    load, ledger = office.load("AP", "0 11 * * *"), office.ledger(on("AP", "same_day"))
    engine.run_until("10:10")
    load.schedule(cron(edited))
    engine.run_until("12:00")
    assert (load.history(), ledger.history()) == ([], [f"10:00 {status}"])


@pytest.mark.parametrize(
    ("match", "words"), [("same_day", "Goes on without Ap"), ("latest", "Waits for Ap, which has no run for it")]
)
def test_future_runs_says_truly_what_happens_if_the_other_is_not_due(office, pages, match, words):
    office.load("AP", "0 9 1 12 *")
    office.ledger(on("AP", match))
    assert words in pages.get(reverse("schedule", args=["LEDGER"])).text
