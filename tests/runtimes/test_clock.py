"""Clocks that are wrong. In the other tests, moving the clock is time passing."""

import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone

from console.accounts.roles import Role
from console.audit.models import Entry
from console.common.times import iso
from console.db import periods
from console.integrations.models import Deployment
from runs.alerts import delivery
from runs.alerts.watching import ConditionMonitor
from runs.models import Run, Worker
from runs.processes import future_times, retention
from runs.runtimes import clock, health
from runs.runtimes.models import ClockRecord, Heartbeat
from runs.scheduler.loop import Scheduler
from runs.worker import slots
from tests.audit.conftest import faults, seal
from tests.support.clients import HTMX, Api, add_user, signed_in
from tests.support.engine import at
from tests.support.feeds import Feed, ical
from tests.support.vendors import Slack

MONTH = timedelta(days=30)
MONTHLY = ical("FREQ=MONTHLY;BYMONTHDAY=24;BYHOUR=9")
FAIL = [{"id": "fail", "type": "stop", "outcome": "failed"}]


class Machine:
    """Its uptime follows true time, which starts at 08:00."""

    def __init__(self, engine):
        self.engine, self.wrong_by = engine, timedelta()
        self.scheduler = Scheduler()

    def uptime(self):
        return time.time() - self.wrong_by.total_seconds()

    def set_clock(self, wrong_by=timedelta()):
        self.sleep(wrong_by - self.wrong_by)
        self.wrong_by = wrong_by
        health.forget()

    def sleep(self, span):
        self.engine.traveller.shift(span)
        ClockRecord.objects.update(written_at=F("written_at") - span)  # the database's clock is not the test's to move

    def reboot(self):
        clock.watch, self.scheduler = clock.Watch(), Scheduler()
        clock.watch.boot = f"boot at {timezone.now()}"

    def run(self, minutes=0):
        for minute in range(minutes + 1):
            self.sleep(timedelta(minutes=1 if minute else 0))
            self.scheduler.housekeeping_at = float("-inf")
            self.scheduler.tick()
            self.engine.work()
        if clock.watch.is_trusted:
            seal()
        health.forget()

    def put_right(self):
        self.set_clock()
        self.run()


@pytest.fixture
def machine(engine, monkeypatch):
    machine = Machine(engine)
    with monkeypatch.context() as patch:
        patch.setattr(clock, "uptime", machine.uptime)
        machine.run()
        yield machine


def started(api, code, schedule, *steps, **flow):
    feed = Feed(api, *steps, code=code, **flow)
    feed.start(schedule)
    return feed


@pytest.fixture
def monthly(machine, api):
    return started(api, "MONTHLY", MONTHLY)


@pytest.fixture
def minutely(machine, api):
    steps = [
        {"id": "time", "type": "assign", "parameter": "since", "value": "{{ run.started_at }}"},
        {"id": "text", "type": "assign", "parameter": "day", "value": "day {{ run.event_time }}"},
        {"id": "count", "type": "assign", "parameter": "runs", "value": "{{ params.runs + 1 }}"},
    ]
    declared = [{"name": "since", "type": "datetime"}, {"name": "day"}, {"name": "runs", "type": "number"}]
    return started(api, "MINUTELY", ical("FREQ=MINUTELY;INTERVAL=1"), steps, parameters=declared)


def dashboard(admin):
    return signed_in(admin).get("/", follow=True).text


def report(api):
    found = api.get("/reports/due-times")
    assert found["flagged"] == []
    return {total["integration"]: {name: n for name, n in total["outcomes"].items() if n} for total in found["totals"]}


def test_30_days_fast_for_8_seconds_changes_nothing(machine, engine, api, admin, monthly, minutely):
    flaky = Feed(api, FAIL, code="FLAKY")
    flaky.schedule(MONTHLY | {"retries": 1, "retry_delay_minutes": 1})
    machine.run(2)
    flaky.submit()
    going, queued = engine.claim(), monthly.submit()

    machine.set_clock(MONTH)
    machine.run()
    engine.finish(going)
    assert "The clock has jumped 30 days ahead" in dashboard(admin)
    assert monthly.run(queued)["status"] == "queued"
    for action in ("runs", "schedule/stop", "schedule/pause"):
        assert "is not believed yet" in minutely.post(action, status=409)["detail"]
    coming = {"since": at("09:00"), "until": at("10:00")}
    assert "is not believed yet" in minutely.post("backfills", coming, status=409)["detail"]
    machine.sleep(timedelta(seconds=8))
    machine.set_clock()
    machine.run(2)

    assert monthly.history() == ["submit succeeded"]
    assert minutely.history() == [f"08:0{minute} succeeded" for minute in range(5)]
    assert flaky.history() == ["submit failed", "retry failed"]
    assert "The clock" not in dashboard(admin)
    assert faults() == []


@pytest.mark.parametrize("wrong_by", [MONTH, -MONTH])
def test_abort_locking_a_user_and_pause_all_work_under_any_clock(machine, api, wrong_by):
    feed = started(Api(add_user("dev", Role.DEVELOPER)), "FEED", ical("FREQ=MINUTELY;INTERVAL=1"))
    machine.run()
    queued = feed.submit()
    machine.set_clock(wrong_by)
    api.post(f"/runs/{queued}/abort")
    api.patch("/users/dev", {"locked": True})
    api.post("/runtimes/default/pause", {"reason": "Odd times"})
    machine.put_right()
    api.post("/runtimes/default/resume")
    machine.run(1)
    assert [run["cause"] or run["status"] for run in api.get("/runs")["items"]] == [
        "user_locked",
        "aborted",
        "succeeded",
    ]
    assert faults() == []


def test_a_jump_that_lasts_is_believed_and_caught_up(machine, admin, monthly):
    machine.set_clock(MONTH)
    machine.run(4)
    assert monthly.history() == []
    machine.run(1)
    assert monthly.history() == ["09:00 succeeded"]
    assert Entry.objects.filter(action="clock.jump").count() == 1
    assert "The clock" not in dashboard(admin)


@pytest.mark.parametrize(("days", "reboots", "waits"), [(3, True, False), (40, False, False), (40, True, True)])
def test_only_a_long_gap_that_the_machine_cannot_account_for_is_waited_out(machine, api, admin, days, reboots, waits):
    daily = started(api, "DAILY", ical("FREQ=DAILY;BYHOUR=9"))
    machine.sleep(timedelta(days=days))
    if reboots:
        machine.reboot()
    machine.run()
    assert ("The clock has jumped" in dashboard(admin), daily.history() == []) == (waits, waits)
    machine.run(5)
    assert daily.history() == [f"09:00 skipped outage x{days - 1}", "09:00 succeeded"]


@pytest.mark.parametrize("boot", [None, "another machine"])
def test_a_scheduler_that_is_ahead_stands_by_while_another_has_the_old_time(machine, api, admin, monthly, boot):
    watch, other = clock.Watch(), Scheduler()
    watch.boot = boot or watch.boot

    @contextmanager
    def on_the_other():
        own, clock.watch = clock.watch, watch
        machine.engine.traveller.shift(MONTH)
        machine.wrong_by = MONTH
        yield
        machine.engine.traveller.shift(-MONTH)
        machine.wrong_by, clock.watch = timedelta(), own

    for _ in range(7):
        machine.run(1)
        with on_the_other():
            other.tick()
    assert monthly.history() == []
    assert "The clock of the scheduler" in dashboard(admin)
    assert float(api.get("/clock")["error_seconds"]) == pytest.approx(MONTH.total_seconds(), abs=60)


def test_a_clock_that_goes_back_for_a_while_needs_no_repair(machine, api, admin, minutely):
    machine.run(1)
    machine.set_clock(-MONTH)
    machine.run(1)
    assert "Nothing needs attention" not in dashboard(admin)
    assert "30 days behind" in minutely.post("runs", status=409)["detail"]
    machine.put_right()
    assert minutely.history() == ["08:00 succeeded", "08:01 succeeded", "08:02 succeeded"]
    assert (api.get("/clock")["error_seconds"], faults()) == (0, [])


def test_a_clock_that_is_behind_is_shown_alerted_and_measured(machine, api, admin):
    with Slack() as slack:
        api.put("/connections/chat", slack.connection)
        api.post("/alert-rules", {"name": "Ops", "connection": "chat"})
        for wrong_by in (MONTH, timedelta()):
            machine.set_clock(wrong_by)
            ConditionMonitor().look()
            machine.run(5)
            future_times.bring_back()
            delivery.deliver(*delivery.due())
    assert [(alert["subject"], alert["state"]) for alert in api.get("/alerts")["items"]] == [
        ("Tickwell's clock is 30 days behind what is recorded", "sent"),
        ("Tickwell's clock has jumped 30 days ahead", "sent"),
    ]
    assert "30 days behind what Tickwell has recorded" in dashboard(admin)
    assert "tickwell_clock_error_seconds -2591700\n" in api.client.get("/metrics").text


def test_one_action_brings_schedules_and_watermarks_back(machine, api, admin, monthly, minutely, monkeypatch):
    machine.run(2)
    machine.set_clock(MONTH)
    machine.run(6)
    early = monthly.runs()[0]["id"]
    machine.put_right()
    assert "MONTHLY" in [each["integration"] for each in api.get("/clock")["ran_early"]]
    assert "will run again" in signed_in(admin).get("/runtimes/-/rewind/", headers=HTMX).text
    Api(add_user("dev", Role.DEVELOPER)).post("/clock/rewind", status=403)

    assert api.post("/clock/rewind") == {"schedules": 2, "watermarks": 2, "aborted_runs": 0}
    assert "The clock" not in dashboard(admin)
    shown = api.get("/dashboard")
    assert [item["text"][:26] for each in shown["attention"] for item in each["first"]] == [
        "6 runs did not take place."
    ]
    assert shown["trend"][-1]["numbers"]["succeeded"] == 3
    assert minutely.get("parameters") == {"since": iso(at("08:02")), "day": f"day {iso(at('08:02'))}", "runs": 5}
    assert Deployment.objects.get(integration__code="MINUTELY").previous_success_time == at("08:02")
    assert "has not come" in api.post(f"/runs/{early}/resubmit", status=409)["detail"]
    api.post("/clock/rewind", status=409)
    machine.run(2)
    assert minutely.history()[-2:] == ["08:09 succeeded", "08:10 succeeded"]
    assert report(api) == {"MINUTELY": {"on_time": 5, "skipped": 6}}
    monkeypatch.setattr(periods, "NEAR_ENOUGH", 1)
    assert len(api.get(f"/runs?until={iso(at('08:30'))}")["items"]) == 5

    minutely.post("schedule/stop")
    machine.sleep(at("08:59", 20) - timezone.now())
    machine.run(3)
    assert monthly.history() == ["09:00 succeeded"] * 2
    assert report(api)["MONTHLY"] == {"on_time": 1}
    assert faults() == []


def test_what_a_wrong_clock_ended_or_people_did_under_it_comes_back_too(machine, api, monthly):
    daily = ical("FREQ=DAILY;BYHOUR=9")
    once = started(api, "ONCE", {"rules": [{"kind": "once", "at": "2027-01-05T09:00"}]})
    paused, edited, deleted = (started(api, code, daily) for code in ("PAUSED", "EDITED", "DELETED"))
    paused.post("schedule/pause", {"reason": "Stocktaking", "until": at("00:00", 10)})
    monthly.post("schedule/skip", {"due_at": at("09:00", 20)})
    machine.set_clock(MONTH)
    machine.run(5)
    edited.schedule(ical("FREQ=DAILY;BYHOUR=10"))
    deleted.post("schedule/stop")
    api.delete(f"{deleted.path}/schedule")
    new = started(api, "NEW", ical("FREQ=HOURLY;INTERVAL=5"))
    api.post("/runtimes/default/pause", {"reason": "Odd times"})
    api.post("/runtimes/default/resume")
    waiting = new.submit()
    machine.put_right()
    api.post("/clock/rewind")
    deleted.start(daily)

    assert new.run(waiting)["status"] == "aborted"
    assert [feed.get("schedule")["state"] for feed in (once, paused)] == ["started", "paused"]
    assert faults() == []
    machine.engine.run_until("10:00", 1)
    machine.run(2)
    assert report(api) == {
        "DELETED": {"on_time": 2},
        "EDITED": {"on_time": 2},
        "NEW": {"on_time": 6},
        "ONCE": {"on_time": 1},
        "PAUSED": {"skipped": 2},
    }
    machine.sleep(timedelta(days=19))
    machine.run(2)
    assert monthly.history() == ["09:00 skipped request"] * 2
    assert (report(api)["MONTHLY"], faults()) == ({"skipped": 1}, [])


def test_nothing_is_brought_back_under_a_running_run_or_a_scheduler_that_is_still_ahead(machine, api, monthly):
    machine.set_clock(MONTH)
    machine.run(5)
    monthly.submit()
    machine.engine.claim()
    machine.set_clock()
    assert "still going" in api.post("/clock/rewind", status=409)["detail"]
    ClockRecord.objects.update(written_at=Now())
    assert "every machine's clock" in api.post("/clock/rewind", status=409)["detail"]


def test_a_start_14_months_fast_prunes_a_sliver(machine, api):
    ended = [at("08:00", -days) for days in range(400)][::-1]
    Run.objects.bulk_create(Run(status="failed", event_time=t, created_at=t, finished_at=t) for t in ended)
    machine.set_clock(14 * MONTH)
    for _ in range(3):
        machine.reboot()
        list(retention.prune())
        machine.run(6)
    list(retention.prune())
    assert Run.objects.count() == 400

    for _ in range(20):  # ten days in which nobody notices
        machine.sleep(timedelta(hours=12))
        machine.run()
    list(retention.prune())
    assert Run.objects.count() == 380


def test_a_clock_that_keeps_jumping_carries_pruning_nowhere(machine):
    for months in range(1, 5):
        machine.set_clock(months * MONTH)
        machine.run(5)
    assert clock.watch.read().is_trusted
    assert clock.pruning_time() < at("09:00")


def test_misdated_runs_do_not_stop_the_pruning_of_later_ones(machine, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    ended = [at("08:00", days) for days in (90, 90, 90, -500, -500, -500, -1)]
    runs = Run.objects.bulk_create(Run(status="failed", event_time=t, created_at=t, finished_at=t) for t in ended)
    ClockRecord.objects.update(rewound_through=runs[2].pk)
    list(retention.prune())
    assert list(Run.objects.order_by("id")) == [*runs[:3], runs[-1]]


def test_pruning_makes_up_for_a_weekend(machine):
    machine.sleep(timedelta(days=3))
    machine.reboot()
    for _ in range(5):
        machine.run()
        assert timezone.now() - clock.pruning_time() <= timedelta(days=2)
        machine.sleep(timedelta(hours=12))
    machine.run()
    assert clock.pruning_time() == timezone.now()


def test_a_sign_in_under_a_wrong_clock_lasts_no_longer_for_it(machine, admin):
    machine.set_clock(MONTH)
    signed_in(admin)
    machine.set_clock()
    future_times.bring_back()
    assert Session.objects.get().expire_date == at("20:00")


@pytest.mark.parametrize("wrong_by", [MONTH, -MONTH])
def test_a_time_limit_goes_by_the_time_that_has_passed(machine, engine, monthly, wrong_by):
    monthly.submit()
    job = engine.claim()
    machine.set_clock(wrong_by)
    slots.enforce_time_limits(engine.writer)
    assert not job.control.halt
    machine.sleep(timedelta(minutes=job.limit_minutes))
    slots.enforce_time_limits(engine.writer)
    assert job.control.halt


def test_leases_survive_a_jump_of_the_databases_clock_and_still_lapse(machine, engine, monthly):
    run = monthly.submit()
    engine.claim()
    machine.scheduler.lease_monitor._since -= 3600
    for model in (Worker, Heartbeat):
        model.objects.update(heartbeat_at=Now() - MONTH)
    machine.run()
    assert monthly.run(run)["status"] == "running"

    Worker.objects.update(heartbeat_at=Now() + MONTH)
    machine.sleep(timedelta(seconds=5))
    machine.scheduler.heartbeat.beat()
    assert Worker.objects.filter(heartbeat_at__lte=Now()).exists()


def test_after_a_rewind_a_run_waits_for_the_load_that_runs_at_the_true_time(machine, api):
    load = started(api, "LOAD", ical("FREQ=DAILY;BYHOUR=7;BYMINUTE=0;BYSECOND=0"))
    rule = "FREQ=DAILY;BYHOUR=6;BYMINUTE=0;BYSECOND=0"
    ledger = started(api, "LEDGER", ical(rule, wait_for=[{"integration": "LOAD", "match": "same_day"}]))
    machine.run(1)
    machine.set_clock(timedelta(days=1, minutes=-90))
    machine.run(6)
    assert ledger.history() == ["06:00 waiting"]
    machine.put_right()
    assert api.post("/clock/rewind")["aborted_runs"] == 1
    machine.engine.run_until("06:30", 1)
    assert (load.history(), ledger.history()) == ([], ["06:00 aborted", "06:00 waiting"])
    machine.engine.run_until("07:00", 1)
    assert (load.history(), ledger.history()) == (["07:00 succeeded"], ["06:00 aborted", "06:00 succeeded"])
    assert faults() == []
