from datetime import UTC, datetime

import pytest
import time_machine
from django.db import transaction

from console.accounts.roles import Role
from console.audit.models import Entry
from console.integrations import deployments
from console.integrations.models import Integration, Runtime
from schedules import editing, revisions, signals
from schedules.models import CalendarRevision, Schedule, State
from schedules.recurrence.definition import Definition
from tests.support.clients import Api, add_user

OFFICE = {"name": "Office", "country": "DE", "subdivision": "BY", "closed": ["2027-12-24"]}
DAILY = {"kind": "cron", "expression": "0 6 * * *"}


@pytest.fixture(autouse=True)
def monday():
    with time_machine.travel(datetime(2027, 2, 1, 12, tzinfo=UTC)):
        yield


@pytest.fixture
def office(api):
    return api.put("/calendars/office", OFFICE)


def add_schedule(by, code="PAYROLL", *, state=State.STARTED, connections=(), **fields):
    Runtime.objects.get_or_create(code="default")
    Integration.objects.create(code=code, name=code.title(), draft={}, connections=list(connections))
    definition = Definition.model_validate({"rules": [DAILY], "calendar": "office", "on_closed_day": "skip"} | fields)
    deployment = editing.save(deployments.find(code), definition, by=by).deployment
    with transaction.atomic():
        schedule, since = revisions.settled(deployments.hold(deployment))
        schedule.state, schedule.run_as = state, by
        revisions.revise(schedule, since, by=by, starting=True)
    return schedule


def test_what_get_gives_can_be_put_back_and_makes_no_revision(api, office):
    assert office == OFFICE | {"code": "office", "weekend": None, "open": []}
    assert api.put("/calendars/office", api.get("/calendars/office")) == office
    assert api.put("/calendars/office", OFFICE | {"country": "germany", "closed": ["24 Dec 2027"] * 2}) == office
    assert api.get("/calendars") == {"items": [office], "next": None}
    assert CalendarRevision.objects.count() == Entry.objects.filter(target="office").count() == 1


@pytest.mark.parametrize(("weekend", "kept"), [([], []), (["sat", "Friday", "SA"], ["FR", "SA"])])
def test_a_weekend_is_kept_in_order_and_may_be_empty(api, weekend, kept):
    assert api.put("/calendars/shop", {"weekend": weekend})["weekend"] == kept


@pytest.mark.parametrize(
    ("code", "body", "status", "field"),
    [
        ("office", {"country": "Atlantis"}, 422, "country"),
        ("office", {"country": "DE", "subdivision": "Texas"}, 422, "subdivision"),
        ("office", {"closed": ["2027-01-04", "01/02/2027"]}, 422, "closed.1"),
        ("office", {"closed": ["2027-01-04"], "open": ["2027-01-04"]}, 422, "open"),
        ("office", {"code": "other"}, 422, "code"),
        ("head office", {}, 422, "code"),
        ("OFFICE", {}, 409, "code"),
    ],
)
def test_a_refusal_names_the_field_and_changes_nothing(api, office, code, body, status, field):
    assert [error["field"] for error in api.put(f"/calendars/{code}", body, status=status)["errors"]] == [field]
    assert api.get("/calendars")["items"] == [office]


def test_everyone_sees_calendars_and_only_builders_change_them(office):
    user = Api(add_user("uma", Role.USER))
    assert user.get("/calendars/office") == office
    user.put("/calendars/office", {}, status=403)
    user.delete("/calendars/office", status=403)
    Api(add_user("dev", Role.DEVELOPER)).delete("/calendars/office", status=204)
    user.get("/calendars/office", status=404)


def test_every_change_is_audited_with_before_and_after(api, office):
    api.put("/calendars/office", OFFICE | {"closed": ["2027-12-31"]})
    api.delete("/calendars/office")
    assert [
        (entry.action, entry.changes["closed"]) for entry in Entry.objects.filter(target="office").order_by("id")
    ] == [
        ("calendar.add", {"before": None, "after": ["2027-12-24"]}),
        ("calendar.edit", {"before": ["2027-12-24"], "after": ["2027-12-31"]}),
        ("calendar.delete", {"before": ["2027-12-31"], "after": None}),
    ]


def test_an_edit_settles_under_the_old_calendar_and_then_moves_the_next_run(api, admin, office):
    old, settled_under = add_schedule(admin), []

    def note(schedule, **_):
        settled_under.append(schedule.revision.calendar.definition["closed"])

    signals.about_to_change.connect(note)
    api.put("/calendars/office", OFFICE | {"closed": ["2027-02-02"]})
    signals.about_to_change.disconnect(note)

    new = Schedule.objects.get()
    assert settled_under == [["2027-12-24"]]
    assert (old.next_due_at.day, new.next_due_at.day) == (2, 3)
    assert new.revision.calendar.definition["closed"] == ["2027-02-02"]


def test_an_edit_needs_the_use_of_the_schedules_connections(api, admin, office, tmp_path):
    bank = {"type": "folder", "path": str(tmp_path)}
    api.put("/connections/bank", bank)
    add_schedule(admin, connections=["bank"])
    developer = Api(add_user("dev", Role.DEVELOPER))

    detail = developer.put("/calendars/office", {}, status=403)["detail"]
    assert "“Payroll” (PAYROLL)" in detail
    assert "“bank”" in detail
    api.put("/connections/bank", bank | {"granted_to": {"users": ["dev"]}})
    assert developer.put("/calendars/office", {})["country"] is None


@pytest.mark.parametrize("state", [State.STARTED, State.PAUSED])
def test_an_edit_that_leaves_a_schedule_no_run_is_refused_by_name(api, admin, office, state):
    add_schedule(admin, "YEAR_END", state=state, until="2027-02-02")
    add_schedule(admin, "PAYROLL")
    add_schedule(admin, "IDLE", state=State.STOPPED, until="2027-02-02")

    detail = api.put("/calendars/office", OFFICE | {"closed": ["2027-02-02"]}, status=409)["detail"]
    assert detail.startswith("With this change, “Year_End” (YEAR_END) would never run again.")
    assert api.get("/calendars/office") == office


def test_a_calendar_in_use_cannot_be_deleted(api, admin, office):
    schedule = add_schedule(admin, state=State.STOPPED, name="Month end")
    assert "“Month end” (PAYROLL)" in api.delete("/calendars/office", status=409)["detail"]
    editing.delete(schedule.deployment, by=admin)
    api.delete("/calendars/office", status=204)
    api.delete("/calendars/office", status=404)
    assert CalendarRevision.objects.count() == 1
