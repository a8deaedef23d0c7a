import pytest
from django.core.management import call_command
from django.db.models import Q
from django.utils import timezone

from console.accounts.roles import Role
from console.audit.models import Entry
from console.pages.audit import views as audit_views
from runs.models import Run
from runs.processes import retention
from runs.seals import batches, chain_walk
from runs.seals.models import Seal
from runs.seals.result import Verification
from runs.seals.sealed_tables import RUNS, SEALED_TABLES
from tests.audit.conftest import as_owner, faults, in_threads, seal
from tests.support.clients import add_user
from tests.support.engine import Engine, at
from tests.support.feeds import Feed, ical


@pytest.fixture
def feed(engine, api):
    return Feed(api)


@pytest.fixture
def runs(engine, feed):
    """The ids of five sealed runs."""
    feed.start(ical("FREQ=HOURLY;BYMINUTE=30"))
    engine.run_until("13:00")
    seal()
    assert faults() == []
    return [run["id"] for run in feed.runs()]


def checked():
    verification = chain_walk.verify(Verification())
    assert verification.faults == []
    return verification.runs, verification.unsealed_runs


def copy_of(run_id, **fields):
    run = Run.objects.get(pk=run_id)
    vars(run).update({"id": None, "trigger": "submit"} | fields)
    run.save()
    return run.pk


def test_every_column_is_sealed_or_known_not_to_be():
    left_out = {
        name: {field.name for field in ledger.model._meta.concrete_fields} - set(ledger.names)
        for name, ledger in SEALED_TABLES.items()
    }
    assert left_out == {
        "runs": {"deployment", "worker", "not_before", "gives_up_at", "rewound_at"},
        "versions": {"integration"},
        "schedule revisions": {"deployment"},
        "calendar revisions": set(),
    }


@pytest.mark.parametrize(
    "change",
    ["status = 'failed'", "run_as_name = 'eve'", "steps = 'not JSON'", "catch_up = true", "started_at = null"],
)
def test_an_edited_run_is_named(engine, feed, runs, change):
    as_owner(f"update runs_run set {change} where id = %s", runs[2])
    entry = Seal.objects.last().entry
    assert faults() == [f"Run {runs[2]} was edited after entry {entry} sealed it. It belongs to “Feed”."]


def test_a_deleted_run_and_edited_versions_and_revisions_are_named(runs):
    as_owner("delete from runs_run where id = %s", runs[0])
    as_owner("update integrations_version set notes = 'approved'")
    as_owner("update schedules_revision set time_zone = 'Asia/Tokyo' where state = 'started'")
    revision, version, run = faults()
    assert run.startswith(f"Run {runs[0]} was deleted")
    assert (version[:19], revision[:17]) == ("Integration version", "Schedule revision")


@pytest.mark.parametrize("place", ["next", "hole", "zero"])
def test_a_run_that_is_slipped_into_the_past_is_named(engine, feed, runs, place):
    hole = copy_of(runs[0])
    Run.objects.filter(pk=hole).delete()
    for clock in ["14:00", "16:00"]:
        engine.run_until(clock)
        seal()
    slipped = copy_of(runs[0], id={"next": None, "hole": hole, "zero": 0}[place])
    for _ in range(2):
        assert [fault[: fault.index(":")] for fault in faults()] == [f"Run {slipped} was slipped in"]
        seal()


def test_altering_seals_or_the_bookmark_hides_nothing(runs):
    as_owner("update runs_run set status = 'failed' where id = %s", runs[0])
    as_owner("delete from seals_bookmark where ledger = 'runs'")
    assert "which runs are sealed was altered" in faults()[1]
    seal()
    assert faults()[0].startswith(f"Run {runs[0]} was edited")
    as_owner("delete from seals_seal where ledger = 'runs'")
    assert "was altered or deleted" in faults()[0]


def test_a_long_run_and_a_growing_skip_hold_nothing_up_and_are_sealed_in_the_end(engine, api, feed):
    paused = Feed(api, code="PAUSED")
    paused.start(ical("FREQ=HOURLY;BYMINUTE=30"))
    paused.post("schedule/pause")
    feed.submit()
    slow = engine.claim()
    for hour in (9, 12, 15):
        engine.look(f"{hour}:00")
        feed.submit(mode="adhoc")
        engine.work()
        seal()
    assert checked() == (3, 2)
    engine.finish(slow)
    paused.post("schedule/resume")
    seal()
    assert (checked(), paused.history()) == ((5, 0), ["08:30 skipped pause x7"])


def test_deleting_a_run_that_is_still_open_shows(engine, feed):
    waiting = feed.submit()
    engine.claim()
    feed.submit(mode="adhoc")
    engine.work()
    seal()
    as_owner("delete from runs_run where id = %s", waiting)
    for _ in range(2):
        assert faults() == [f"Run {waiting} was deleted before it could be sealed, and not by pruning."]
        seal()


def test_a_transaction_that_commits_late_is_sealed_next_time(engine, feed):
    early, _ = feed.submit(), feed.submit()
    engine.work()
    uncommitted = Run.objects.get(pk=early)
    Run.objects.filter(pk=early).delete()
    seal()
    uncommitted.save()
    assert checked()[0] == 1
    engine.move_to("08:00", days=3)
    seal()
    assert checked() == (2, 0)


def test_deleting_an_integration_or_a_user_is_not_tampering(engine, api, feed, runs):
    add_user("ben", Role.USER)
    feed.submit(run_as="ben")
    engine.work()
    seal()
    feed.post("deactivate")
    api.delete(feed.path)
    api.delete("/users/ben")
    seal()
    assert checked() == (6, 0)


def test_nothing_new_adds_no_entry(runs):
    entries = Entry.objects.count()
    seal()
    assert Entry.objects.count() == entries


def test_pruning_breaks_nothing_and_hides_nothing(engine, api, feed, runs):
    api.patch("/settings", {"payload_days": 1, "run_days": 1})
    engine.run_until("02:00", days=1)
    seal()
    engine.move_to("03:00", days=2)
    list(retention.prune())
    assert (checked(), Seal.objects.filter(ledger="runs").count()) == ((2, 0), 1)
    [entry] = api.get("/audit?action=history.prune")["items"]
    assert entry["changes"]["horizon"]["after"] == "2027-01-05T00:00:00Z"

    young = Run.objects.last().pk
    Run.objects.filter(pk=young).update(created_at=at("01:00"), finished_at=at("01:00"), last_due_at=None)
    list(retention.prune())
    [fault] = faults()
    assert fault.startswith(f"Run {young} was deleted")


def test_several_schedulers_seal_each_run_once(transactional_db, api, monkeypatch):
    monkeypatch.setattr(batches, "SIZE", 7)
    first = Feed(api).submit()
    Engine().work()
    for _ in range(59):
        copy_of(first)
    in_threads(seal, seal, seal)
    seal()
    assert checked() == (60, 0)


def test_a_digest_is_the_same_on_every_database(db):
    times = {"created_at": at("08:00"), "finished_at": at("08:00:01.25"), "event_time": at("08:00")}
    Run.objects.create(id=7, trigger="submit", status="failed", reason="Größe “1”", typed={"n": 1}, **times)
    [row] = RUNS.rows(Q())
    assert RUNS.digest_of(row).hex() == "c3410f6fde2ff1b53f3e41263966eb14"


def test_the_page_goes_in_steps_and_the_command_exits_with_1(runs, pages, monkeypatch, capsys):
    call_command("verify_audit")
    assert "Finished runs checked: 5." in capsys.readouterr().out
    Run.objects.filter(pk=runs[4]).update(finished_at=timezone.now())
    with pytest.raises(SystemExit, match="1"):
        call_command("verify_audit")
    assert capsys.readouterr().out.startswith(f"Run {runs[4]} was edited")

    monkeypatch.setattr(audit_views, "STEP_SECONDS", -1)
    monkeypatch.setattr(chain_walk, "ENTRIES_AT_ONCE", 3)
    steps = [pages.post("/audit/verify/")]
    while "<progress" in steps[-1].text:
        steps.append(pages.post("/audit/verify/", {"carried": steps[-1].context["carried"]}))
    assert len(steps) > 3
    assert f"Run {runs[4]} was edited" in steps[-1].text
    assert "Start it again" in pages.post("/audit/verify/", {"carried": "made up"}).text
