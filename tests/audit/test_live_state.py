"""Verify compares today's users, grants and schedules with the trail."""

from datetime import timedelta
from threading import Event

import pytest
from django.db import transaction

from console.accounts.models import Token, User
from console.audit import trail
from console.audit.models import Pending
from console.connections.models import Connection, RuntimeSettings
from console.installation.models import Installation
from console.integrations.models import Deployment, Version
from console.runtimes import Runtime
from runs.alerts.models import Rule
from runs.models import Run
from runs.processes import retention
from runs.runtimes.models import Hold
from schedules.models import Calendar, CalendarRevision, Revision, Schedule
from tests.audit.conftest import as_owner, faults, in_threads, seal
from tests.support.engine import at
from tests.support.feeds import Feed, ical

BANK = {"type": "http", "name": "The bank", "base_url": "https://bank.example", "granted_to": {"users": ["sam"]}}


@pytest.fixture
def payroll(engine, api):
    api.post("/users", {"username": "vera", "name": "Vera Lind", "roles": ["ServiceViewer"]})
    api.post("/users", {"username": "sam", "roles": ["ServiceUser"], "service": True})
    api.post("/users", {"username": "left", "locked": True})
    api.put("/runtimes/eu", {"name": "Europe"})
    api.put("/connections/bank", BANK)
    api.put("/connections/bank?runtime=eu", {"base_url": "https://eu.bank.example"})
    api.put("/connections/chat", {"type": "slack", "webhook_url": "https://hooks.slack.com/services/a/b/c"})
    api.post("/alert-rules", {"name": "Failures", "connection": "chat"})
    api.put("/calendars/office", {"name": "Office", "closed": ["2027-12-24"]})
    feed = Feed(api, code="PAY", name="Payroll feed")
    feed.start(ical("FREQ=DAILY;BYHOUR=9", calendar="office"), run_as="sam")
    feed.post("schedule/skip", {"due_at": at("09:00", 3)})
    engine.run_until("10:00")
    seal()
    return feed


def user(name):
    return User.objects.filter(username=name)


def reopen_christmas():
    document = Calendar.objects.get().revision.definition | {"closed": []}
    Calendar.objects.update(revision=CalendarRevision.objects.create(code="office", definition=document))


VERA, SCHEDULE = "The user “vera” (Vera Lind) was", "The schedule of “Payroll feed” was"
CHANGED = "changed outside Tickwell."
EDITS = [
    (
        lambda: user("vera").update(roles=["ServiceAdministrator"]),
        f"{VERA} {CHANGED} Roles: ServiceAdministrator now, but ServiceViewer in the trail (entry 3).",
    ),
    (lambda: user("left").update(locked=False), "“left” was changed outside Tickwell. Locked: no now, but yes"),
    (lambda: user("sam").update(service=False), "Service: no now, but yes"),
    (lambda: user("vera").delete(), f"{VERA} deleted outside Tickwell."),
    (lambda: User.objects.create(username="eve"), "The user “eve” was added outside Tickwell."),
    (lambda: Token.objects.create(user=user("vera").get(), name="x"), f"{VERA} {CHANGED} API tokens: x (not as"),
    (lambda: Token.objects.update(expires_at=at("09:00", 99)), "API tokens: tests (not as it was issued) now"),
    (lambda: as_owner("update accounts_user set roles = 'admin'"), "One user was changed outside Tickwell, into"),
    (
        lambda: Connection.objects.get(code="bank").granted_users.add(user("vera").get()),
        f"The connection “The bank” was {CHANGED} Granted to › users: sam, vera now, but sam in",
    ),
    (lambda: Connection.objects.update(granted_roles=["ServiceUser"]), "Granted to › roles: ServiceUser now"),
    (
        lambda: RuntimeSettings.objects.update(settings=Connection.objects.get(code="bank").settings),
        f"“The bank on Europe” was {CHANGED} Base url: https://bank.example now",
    ),
    (lambda: Deployment.objects.update(version=None), f"“Payroll feed” was {CHANGED} Active version: none now, but 1"),
    (
        lambda: Deployment.objects.create(
            integration=Version.objects.get().integration,
            runtime=Runtime.objects.get(code="eu"),
            version=Version.objects.get(),
        ),
        f"“Payroll feed on Europe” was {CHANGED} Active version: 1 now, but none",
    ),
    (
        lambda: Schedule.objects.update(state="stopped", next_due_at=None),
        f"{SCHEDULE} {CHANGED} State: stopped now, but started in the trail",
    ),
    (lambda: Schedule.objects.update(state="ended", next_due_at=None), "State: ended now, but started"),
    (lambda: Schedule.objects.update(state="paused"), "State: paused now, but started"),
    (lambda: Schedule.objects.update(next_due_at=None), "Next run: none now, but 5 Jan 2027, 09:00:00 UTC"),
    (lambda: Schedule.objects.update(next_due_at=at("09:00", 9)), "Next run: 13 Jan 2027"),
    (lambda: Schedule.objects.update(run_as=user("ada").get()), "Runs as: ada now, but sam"),
    (lambda: Schedule.objects.update(run_as=None), "Runs as: none now, but sam"),
    (lambda: Schedule.objects.update(skips={}), "Skipped runs: none now, but 2027-01-07T09:00:00Z"),
    (lambda: Schedule.objects.update(skips={"2027-01-05T09:00:00Z": "ada"}), "Skipped runs: 2027-01-05"),
    (lambda: Schedule.objects.update(revision=Revision.objects.first()), f"{SCHEDULE} {CHANGED} Revision:"),
    (lambda: Schedule.objects.update(calendar=None), "Calendar: none now, but office"),
    (lambda: Schedule.objects.all().delete(), f"{SCHEDULE} deleted outside Tickwell."),
    (lambda: Revision.objects.update(description="x"), "sealed it. It belongs to “Payroll feed”."),
    (
        lambda: Revision.objects.update(definition=Revision.objects.last().document),
        "sealed it. It belongs to “Payroll feed”.",
    ),
    (lambda: Run.objects.update(status="failed"), "sealed it. It belongs to “Payroll feed”."),
    (reopen_christmas, f"The calendar “Office” was {CHANGED} Closed: none now, but 2027-12-24"),
    (
        lambda: Hold.objects.create(runtime=Runtime.objects.get(code="eu"), since=at("10:00"), after_run=0),
        f"The runtime “Europe” was {CHANGED} Pause all until: it is resumed now, but none",
    ),
    (lambda: Rule.objects.update(enabled=False), f"The alert rule “Failures” was {CHANGED} Enabled: no now"),
    (lambda: Installation(run_days=1).save(), "Run days: 1 now, but 400"),
]


@pytest.mark.slow
def test_each_edit_in_the_database_is_found_and_named(payroll):
    assert faults() == []
    for edit, told in EDITS:
        with transaction.atomic():
            edit()
            assert told in "".join(faults()[:1])
            transaction.set_rollback(True)


def test_the_api_says_whose_each_fault_is(payroll, api):
    user("vera").update(locked=True)
    Schedule.objects.update(state="paused")
    checked = api.get("/audit/verify")
    assert not checked["intact"]
    assert [(fault["user"], fault["integration"]) for fault in checked["faults"]] == [("vera", None), (None, "PAY")]


def test_a_later_change_does_not_cover_up_an_edit_and_putting_it_back_leaves_a_note(payroll, api):
    user("vera").update(roles=["ServiceAdministrator"])
    api.patch("/users/vera", {"roles": ["ServiceAdministrator", "Auditor"]})
    assert "Roles: ServiceAdministrator, Auditor now, but ServiceViewer" in faults()[0]
    api.patch("/users/vera", {"roles": ["ServiceViewer"]})
    checked = api.get("/audit/verify")
    assert checked["intact"]
    assert "Roles: ServiceAdministrator then, but ServiceViewer" in checked["notes"][0]


def test_nothing_that_tickwell_does_by_itself_is_a_fault(engine, payroll, api):
    once = Feed(api, code="ONCE")
    steps = [
        lambda: payroll.post("schedule/skip", {"due_at": at("09:00", 4)}),
        lambda: payroll.schedule(ical("FREQ=DAILY;BYHOUR=16", calendar="office")),
        lambda: payroll.post("schedule/pause", {"until": at("12:00", 1)}),
        lambda: once.start(ical("FREQ=DAILY;COUNT=1", run_on_start=True)),
        lambda: engine.run_until("20:00", 5),
        lambda: once.schedule(ical("FREQ=DAILY")),
        lambda: payroll.post("schedule/pause"),
        lambda: payroll.post("schedule/resume"),
        lambda: api.post("/runtimes/eu/pause", {"reason": "Upgrade", "until": at("21:00", 5)}),
        lambda: engine.run_until("22:00", 5),
        lambda: api.post("/users/sam/tokens", {"name": "feed", "days": 1}),
        lambda: api.patch("/users/sam", {"locked": True}),
        lambda: api.delete("/users/sam"),
        lambda: api.post("/users", {"username": "sam"}),
        lambda: api.put("/connections/bank", BANK | {"name": "Our bank"}),
        lambda: api.delete("/runtimes/eu"),
        lambda: api.post("/alert-rules", {"name": "Failures", "connection": "chat", "enabled": False}),
        lambda: api.post("/alert-rules", {"name": "Once", "connection": "chat", "integration": "ONCE"}),
        lambda: once.post("deactivate"),
        lambda: api.delete(once.path),
        lambda: Feed(api, code="ONCE").start(ical("FREQ=DAILY")),
        lambda: api.patch("/settings", {"run_days": 1, "payload_days": 1}),
        seal,
        lambda: list(retention.prune()),
    ]
    for number, step in enumerate(steps):
        step()
        checked = api.get("/audit/verify")
        assert (number, checked["faults"], checked["notes"]) == (number, [], [])


def test_a_change_whose_entry_is_waiting_to_join_the_chain_is_no_fault(payroll):
    user("vera").update(locked=True)
    trail.event("ada", "user.change", "vera", before={"locked": False}, after={"locked": True}).save()
    assert (Pending.objects.count(), faults()) == (1, [])


def test_changes_made_while_it_checks_are_no_fault(transactional_db, api):
    api.post("/users", {"username": "vera"})
    feed, done = Feed(api), Event()
    feed.start(ical("FREQ=YEARLY"))

    def change():
        try:
            for number in range(8):
                api.patch("/users/vera", {"locked": number % 2 == 0})
                feed.post("schedule/resume" if number % 2 else "schedule/pause")
        finally:
            done.set()

    def check():
        found = faults()
        while not done.is_set():
            found += faults()
        return found

    assert in_threads(change, check)[1] == []


def test_a_restore_is_mentioned_and_counts_as_the_last_backup(engine, api, pages, settings):
    settings.EMBEDDED = True
    trail.record(None, "installation.restore", "installation", after={"made_at": at("08:00") - timedelta(days=2)})
    [note] = api.get("/audit/verify")["notes"]
    assert "restored from a backup on 4 Jan 2027" in note
    assert "The backup was made on 2 Jan 2027" in note
    assert "restored from a backup" in pages.post("/audit/verify/").text
    shown = pages.get("/settings/").text
    assert ("None yet" in shown, "2 Jan 2027" in shown) == (False, True)
