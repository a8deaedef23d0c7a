"""What pages do to stay quick with a long history and many integrations must not change what they say."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import combinations, takewhile
from zoneinfo import ZoneInfo

import pytest
from django.conf import settings
from django.db import connection
from django.db.models import F

from benchmarks import history
from console.accounts.models import User
from console.audit_reading import exports
from console.db import periods
from console.db.paging import page_of
from console.pages.upcoming import month
from runs.history.filters import Filters
from runs.models import Run
from runs.upcoming import listing
from schedules.models import Revision, Schedule
from schedules.recurrence.fields import WEEKDAY_CODES
from schedules.timetables import timetable_of
from tests.support.engine import at


@pytest.fixture
def past(engine, admin):
    history.seed(60, 3)


def ids(runs):
    return sorted(runs.values_list("pk", flat=True))


def test_a_period_holds_the_same_runs_as_a_search_of_all_history(past, monkeypatch):
    monkeypatch.setattr(periods, "NEAR_ENOUGH", 2)
    Run.objects.filter(pk__in=ids(Run.objects.all())[40:70]).delete()
    Run.objects.filter(pk__in=ids(Run.objects.all())[::7]).update(created_at=F("created_at") - timedelta(minutes=50))
    times = [datetime.min.replace(tzinfo=UTC), *(at("01:10", days) for days in range(-4, 2))]
    for since, until in combinations([*times, datetime.max.replace(tzinfo=UTC)], 2):
        expected = Run.objects.filter(created_at__range=(since, until))
        assert ids(Filters(since=since, until=until).runs()) == ids(expected)


def test_two_filters_find_the_runs_that_both_find(past):
    filters = {"integration": "FEED_1", "label": "finance", "status": "succeeded", "trigger": "adhoc"}
    filters |= {"runtime": "branch", "run_as": "user0", "text": "REFUSED"}
    alone = {name: set(ids(Filters(**{name: value}).runs())) for name, value in filters.items()}
    assert all(alone.values())
    for one, other in combinations(filters, 2):
        both = Filters(**{one: filters[one], other: filters[other]})
        assert ids(both.runs()) == sorted(alone[one] & alone[other])


def steps_for(read):
    """What it gives, and the work that SQLite did for it. PostgreSQL gives no such count, and needs no help."""
    if not settings.EMBEDDED:
        return read(), 0
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 100)
    try:
        return read(), len(steps)
    finally:
        connection.connection.set_progress_handler(None, 0)


def paged(runs):
    pages = [page_of(runs, "-id", limit=2)]
    while cursor := pages[-1].next:
        pages.append(page_of(runs, "-id", cursor=cursor, limit=2))
    return [run.pk for page in pages for run in page.items]


def by_column(runs):
    return [pk for [ids] in exports.columns_in_order(runs, ["id"]) for pk in ids]


@pytest.mark.parametrize("read", [paged, by_column, lambda runs: list(exports.in_order(runs, ["id"]))])
def test_a_period_is_not_read_from_its_edge_for_each_part_of_a_list(past, monkeypatch, read):
    monkeypatch.setattr(exports, "CHUNK", 2)
    period = Run.objects.filter(periods.within(Run, "created_at", at("00:00", -9), at("00:00", 9)))
    (everything, least), (found, steps) = steps_for(lambda: read(Run.objects.all())), steps_for(lambda: read(period))
    assert found == everything
    assert steps <= 3 * least


def test_an_export_is_oldest_first_whichever_index_finds_its_runs(past, api, monkeypatch):
    monkeypatch.setattr(exports, "CHUNK", 7)
    labelled = Filters(label="finance").runs()
    Run.objects.filter(pk=ids(labelled)[0]).update(version=None)
    expected = labelled.order_by("id").values_list("id", "version__number")
    items = api.get("/runs/export?format=json&label=finance")["items"]
    assert [(item["id"], item["version"]) for item in items] == list(expected)
    assert len(items) > 7


def coming(start, end):
    return sorted(
        (time, schedule.pk)
        for schedule in Schedule.objects.all()
        for time in takewhile(end.__gt__, timetable_of(schedule.revision).times_from(max(start, schedule.next_due_at)))
    )


@pytest.mark.parametrize("days", [0, 2])
def test_pages_of_future_runs_leave_none_out(past, days):
    # Those that come first by their time of day are seldom due.
    for revision in Revision.objects.order_by("id")[1:40]:
        revision.definition["rules"][0]["expression"] += f";BYDAY={WEEKDAY_CODES[revision.pk % 7]}"
        revision.save()
        Schedule.objects.filter(revision=revision).update(next_due_at=timetable_of(revision).first_from(at("08:00")))
    expected, found, cursor = coming(at("00:00", days), at("00:00", days + 3)), [], None
    while len(found) < len(expected):
        page = listing.page(listing.listed(), start=at("00:00", days), cursor=cursor, limit=7)
        found, cursor = found + [(run.due_at, run.schedule.pk) for run in page.items], page.next
    assert found[: len(expected)] == expected


@pytest.mark.parametrize("first", [date(2027, 1, 1), date(2027, 3, 1)])
def test_the_calendar_counts_each_day_in_the_viewers_zone(past, first):
    zone = ZoneInfo("America/New_York")
    runs = coming(month.midnight(first, zone), month.midnight(first + timedelta(days=31), zone))
    days = [
        day for week in month.weeks_of(first, month.outlooks_of(listing.listed()), zone) for day in week if day.runs
    ]
    assert {day.date: day.runs for day in days} == Counter(time.astimezone(zone).date() for time, _ in runs)
    assert days[0].shown[0].first == runs[0][0]


def test_a_run_that_its_user_cannot_do_comes_with_a_warning(past, pages, api):
    Schedule.objects.update(run_as=User.objects.get(username="user0"))
    assert pages.get("/").context["coming"]
    assert api.get("/future-runs")["items"][0]["obstacle"] is None
    User.objects.filter(username="user0").update(locked=True)
    assert pages.get("/").context["coming"] == []
    assert "Run-as user locked</span>" in pages.get("/future-runs/").text
    assert api.get("/future-runs")["items"][0]["obstacle"].endswith("is locked.")


def test_the_calendar_says_when_it_leaves_schedules_out(past, pages, monkeypatch):
    monkeypatch.setattr(month, "MAX_AT_FIRST", 10)
    some, every = (pages.get(f"/future-runs/calendar/?day=2027-02-01{more}") for more in ("", "&all=1"))
    assert "only 10 of the 60 schedules" in some.text
    assert "This shows only" not in every.text
    assert [page.context["weeks"][0][0].more + month.SHOWN_A_DAY for page in (some, every)] == [10, 60]


def test_a_user_with_many_schedules_has_them_in_pages_and_whole_in_the_api(past, pages, api):
    page = pages.get("/users/ada/reach/")
    assert "and 10 more" in page.text
    shown = list(page.context["page"].items)
    while cursor := page.context["page"].next:
        page = pages.get("/users/ada/reach/", {"cursor": cursor})
        shown += page.context["page"].items
    listed = [owned["integration"] for owned in api.get("/users/ada/reach")["schedules"]]
    assert [schedule.deployment.integration.code for schedule in shown] == listed
    assert len(listed) == 58
    assert "58 schedules would stop running" in pages.get("/users/ada/lock/").text
