"""Schedule and Future Runs for one integration, and Future Runs for all."""

from datetime import date, timedelta

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.roles import Ability
from console.common.errors import Invalid
from console.db.paging import first_of
from console.integrations import deployments
from console.integrations.labels import labelling
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.responses import Request
from console.pages.upcoming import month
from runs.operations.schedules.scheduling import runs_to_stop
from runs.upcoming import listing, outlook
from schedules import history
from schedules.models import Schedule, State

YEARS = range(1970, 2200)
BLOCKED_SHOWN = 3


@requires(Ability.VIEW)
def schedule(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    ahead = outlook.of(deployment)
    found = ahead.schedule if ahead else None
    page = listing.page(listing.listed().filter(pk=deployment.pk), cursor=request.GET.get("cursor"), limit=20)
    context = {
        "deployment": deployment,
        "schedule": found,
        "outlook": ahead,
        "has_runs_to_stop": found and found.state == State.ENDED and runs_to_stop(found).exists(),
        "page": page,
        "skips": listing.skips_of(ahead) if ahead and not page.items else [],
    }
    return render(request, "upcoming/schedule.html", context)


@requires(Ability.VIEW)
def changes(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    page = history.page(deployment, cursor=request.GET.get("cursor"), limit=25)
    return render(request, "upcoming/schedule_changes.html", {"deployment": deployment, "page": page})


@requires(Ability.VIEW)
def as_list(request: Request) -> HttpResponse:
    day = _day(request)
    page = listing.page(
        _searched(request), start=month.midnight(day, request.user.zone), cursor=request.GET.get("cursor")
    )
    return render(request, "upcoming/list.html", {"page": page, "day": day, "today": timezone.localdate()})


@requires(Ability.VIEW)
def as_calendar(request: Request) -> HttpResponse:
    first, today = _day(request).replace(day=1), timezone.localdate()
    found = _searched(request).order_by("pk")
    schedules = None if "all" in request.GET else first_of(found.values_list("pk", flat=True), month.MAX_AT_FIRST)
    if schedules is not None:
        found = listing.listed().filter(pk__in=schedules.items)
    outlooks = month.outlooks_of(found)
    blocked = first_of([pk for pk, ahead in outlooks.items() if ahead.blocked], BLOCKED_SHOWN)
    context = {
        "schedules": schedules,
        "blocked": blocked,
        "blocked_rows": [(row, outlooks[row.pk].blocked) for row in deployments.brief().filter(pk__in=blocked.items)],
        "month": first,
        "today": today,
        "weeks": month.weeks_of(first, outlooks, request.user.zone),
        "earlier": (first - timedelta(days=1)).replace(day=1).isoformat() if first > today else None,
        "later": (first + timedelta(days=31)).replace(day=1).isoformat(),
    }
    return render(request, "upcoming/calendar.html", context)


def _searched(request: Request) -> QuerySet[Schedule]:
    schedules = listing.listed().filter(labelling.labelled(request.GET.get("label"), "deployment__integration"))
    if text := request.GET.get("q", "").strip():
        return schedules.filter(deployment__integration__in=deployments.searched(text))
    return schedules


def _day(request: Request) -> date:
    try:
        day = date.fromisoformat(request.GET["day"]) if request.GET.get("day") else timezone.localdate()
    except ValueError:
        day = date.min
    if day.year not in YEARS:
        raise Invalid.at("day", f"The day must be written as in 2027-01-31, and be no later than {YEARS[-1]}.")
    return day
