from datetime import UTC, datetime

import pytest
import time_machine
from django.db import transaction

from console.accounts.roles import Role
from console.audit.models import Entry
from console.integrations import deployments
from console.integrations.models import Integration
from console.runtimes import Runtime
from runs.operations.schedules import editing, settling
from runs.scheduler import firing
from schedules import revisions
from schedules.models import CalendarRevision, Schedule, State
from schedules.recurrence.definition import Definition
from tests.support.clients import Api, add_user, signed_in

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
        schedule, since = settling.settle(deployments.lock(deployment))
        schedule.state, schedule.run_as = state, by
        revisions.revise(schedule, since, by=by, starting_from=since)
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


def test_an_edit_settles_under_the_old_calendar_and_then_moves_the_next_run(api, admin, office, monkeypatch):
    old, settled_under, settle = add_schedule(admin), [], firing.settle

    def note(schedules, now):
        settled_under.extend(schedule.revision.calendar.definition["closed"] for schedule in schedules)
        settle(schedules, now)

    monkeypatch.setattr(firing, "settle", note)
    api.put("/calendars/office", OFFICE | {"closed": ["2027-02-02"]})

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
    assert "changes when “Payroll” runs" in detail
    assert "“bank”" in detail
    api.put("/connections/bank", bank | {"granted_to": {"users": ["dev"]}})
    assert developer.put("/calendars/office", {})["country"] is None


@pytest.mark.parametrize("state", [State.STARTED, State.PAUSED])
def test_an_edit_that_leaves_a_schedule_no_run_is_refused_by_name(api, admin, office, state):
    add_schedule(admin, "YEAR_END", state=state, until="2027-02-02")
    add_schedule(admin, "PAYROLL")
    add_schedule(admin, "IDLE", state=State.STOPPED, until="2027-02-02")

    detail = api.put("/calendars/office", OFFICE | {"closed": ["2027-02-02"]}, status=409)["detail"]
    assert detail.startswith("With this change, “Year_End” would never run again.")
    assert api.get("/calendars/office") == office


def test_a_calendar_in_use_cannot_be_deleted(api, admin, office):
    schedule = add_schedule(admin, state=State.STOPPED, name="Month end")
    assert "out of the schedule of “Payroll”." in api.delete("/calendars/office", status=409)["detail"]
    editing.delete(schedule.deployment, by=admin)
    api.delete("/calendars/office", status=204)
    api.delete("/calendars/office", status=404)
    assert CalendarRevision.objects.count() == 1


def typed(**fields):
    """What the editor posts for OFFICE, with these fields changed."""
    form = OFFICE | {"regions_of": "DE", "usual_weekend": "on", "closed": "24 Dec 2027"} | fields
    return {name: value for name, value in form.items() if value is not None}


def days_of(response):
    return {day.date.strftime("%m-%d"): day.label for day in response.context["year"].days if day.kind}


def test_the_year_view_names_each_kind_of_day(api, pages):
    api.put("/calendars/office", OFFICE | {"open": ["2027-01-06", "2027-01-09"]})
    response = pages.get("/calendars/office/")
    days = days_of(response)
    assert [days.get(day) for day in ("01-01", "01-02", "01-04", "01-06", "01-09", "12-24")] == [
        "New Year's Day",
        "Weekend",
        None,
        "Company open day (Epiphany)",
        "Company open day",
        "Company closed day",
    ]
    assert [day and day.number for day in response.context["year"].months()[0].weeks[0]] == [*[None] * 4, "1", "2", "3"]
    assert days_of(pages.get("/calendars/office/?year=2028"))["04-14"] == "Good Friday"
    assert "No public holidays are known" in pages.get("/calendars/office/?year=2199").text
    assert pages.get("/calendars/office/?year=2200").status_code == 422


def test_a_viewer_gets_the_pages_and_no_controls(office):
    viewer = signed_in(add_user("vic", Role.VIEWER))
    for address in ("/calendars/", "/calendars/office/"):
        text = viewer.get(address).text
        assert "Germany" in text
        assert "/edit/" not in text
    for address in ("-/new/", "-/new/preview/", "office/edit/", "office/edit/preview/", "office/delete/"):
        assert viewer.post(f"/calendars/{address}").status_code == 403


def test_the_editor_adds_a_calendar_and_never_replaces_one(api, pages, office):
    assert "already a calendar" in pages.post("/calendars/-/new/", typed()).text
    fields = typed(name="Zürich shop", usual_weekend=None, weekend=["SU"], closed="24-25 Dec 2027")
    assert pages.post("/calendars/-/new/", fields).url == "/calendars/zurich-shop/"
    saved = api.get("/calendars/zurich-shop")
    assert (saved["weekend"], saved["closed"]) == (["SU"], ["2027-12-24", "2027-12-25"])


def test_the_weekend_and_the_region_follow_the_country(pages):
    response = pages.post("/calendars/-/new/preview/", typed(country="EG"))
    assert "The usual weekend: Friday and Saturday" in response.text
    assert not response.context["form"].errors
    assert (days_of(response)["02-05"], days_of(response).get("02-07")) == ("Weekend", None)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"closed": "24 Dec 2027\n01/02/2027"}, "Line 2: “01/02/2027” could be"),
        ({"open": "24 Dec 2027"}, "both closed and open"),
        ({"country": "XX", "regions_of": "XX"}, "Select a valid choice"),
        ({"subdivision": "XX"}, "no region"),
    ],
)
@pytest.mark.parametrize("address", ["edit/", "edit/preview/"])
def test_a_fault_shows_in_the_editor_and_saves_nothing(api, pages, office, fields, message, address):
    response = pages.post(f"/calendars/office/{address}", typed(**fields))
    assert message in str(response.context["form"].errors)
    assert api.get("/calendars/office") == office


def test_the_editor_says_first_what_becomes_of_each_schedule(pages, admin, office):
    add_schedule(admin, "PAYROLL")
    add_schedule(admin, "YEAR_END", until="2027-02-02")
    assert "Saving updates 2 schedules" in pages.get("/calendars/office/edit/").text
    text = pages.post("/calendars/office/edit/preview/", typed(closed="2 Feb 2027")).text
    assert (text.count("Next run moves"), text.count("would never run again")) == (1, 1)
    assert CalendarRevision.objects.count() == 1


def test_the_editor_does_not_overwrite_what_another_person_saved(api, pages, office):
    opened = pages.get("/calendars/office/edit/").context["form"].opened_with
    theirs = api.put("/calendars/office", OFFICE | {"closed": ["2027-12-31"]})
    assert "Not saved yet" in pages.post("/calendars/office/edit/", typed(opened_with=opened)).text
    assert api.get("/calendars/office") == theirs


def test_a_nation_is_a_calendars_country(api, pages):
    saved = api.put("/calendars/leeds", {"country": "england"})
    assert (saved["country"], saved["subdivision"]) == ("GB", "ENG")
    assert '<option value="GB-ENG" selected>England' in pages.get("/calendars/leeds/edit/").text
