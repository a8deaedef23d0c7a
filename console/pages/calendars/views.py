"""The Calendars pages."""

from functools import partial
from typing import Any

from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from console.accounts.roles import Ability
from console.common.errors import Forbidden
from console.db.paging import first_of, page_of
from console.pages.calendars import wording, years
from console.pages.calendars.forms import CalendarForm, DaysForm
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done, posted
from runs.operations.schedules import calendar_editing
from schedules.calendars import saving, usage
from schedules.models import Calendar
from schedules.recurrence.calendars.business_days import BusinessDays, CalendarDefinition


@requires(Ability.VIEW)
def index(request: Request) -> HttpResponse:
    found = Calendar.objects.select_related("revision").annotate(order=Lower("name"), uses=Count("schedules"))
    page = page_of(found, "order", "id", cursor=request.GET.get("cursor"))
    return render(request, "calendars/list.html", {"page": page, "rows": [_about(row) for row in page.items]})


@requires(Ability.VIEW)
def show(request: Request, code: str) -> HttpResponse:
    calendar = saving.named(code)
    year = years.Year(BusinessDays(saving.definition_of(calendar)), years.requested(request.GET.get("year")))
    context = {"year": year, "schedules": first_of(usage.schedules_using(calendar))}
    return render(request, "calendars/calendar.html", _about(calendar) | context)


@requires(Ability.BUILD)
def edit(request: Request, code: str | None = None) -> HttpResponse:
    calendar = saving.named(code) if code else None
    make = partial(CalendarForm, calendar=calendar)
    form = edit_form(request, make, saving.snapshot(calendar)) if calendar else make(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            definition = form.definition(name=form.cleaned_data["name"])
            if code:
                saved = calendar_editing.save(code, definition, by=request.user, seen=form.seen, accepted=form.accepted)
            else:
                saved = saving.add(form.new_code(), definition, by=request.user)
            return done(request, f"Saved {saved.name}.", reverse("calendar", args=[saved.code]))
    context = _preview(request, form, calendar)
    try:
        if calendar:
            usage.require_access(request.user, calendar)
    except Forbidden as refusal:
        context["forbidden"] = refusal.detail
    return render(request, "calendars/edit.html", context)


@requires(Ability.BUILD)
@require_POST
def preview(request: Request, code: str | None = None) -> HttpResponse:
    form = DaysForm(request.POST, CalendarDefinition())
    return render(request, "calendars/redrawn.html", _preview(request, form, saving.named(code) if code else None))


@requires(Ability.BUILD)
def delete(request: Request, code: str) -> HttpResponse:
    calendar = saving.named(code)

    def act() -> HttpResponse:
        saving.delete(code, by=request.user)
        return done(request, f"Deleted {calendar.name}.", reverse("calendars"))

    if schedules := first_of(usage.schedules_using(calendar)):
        these = pluralize(schedules.total, "this one,these")
        title = f"“{calendar.name}” is in use"
        text = f"It can't be deleted while a schedule uses it. First take it out of {these}:"
        return confirm(request, act, title, text, button="", details="calendars/schedules.html", schedules=schedules)
    text = (
        "No schedule uses it. Its closed and open days are deleted, and past runs stay as they are. This can't be "
        "undone."
    )
    return confirm(request, act, f"Delete “{calendar.name}”?", text, button="Delete")


def _about(calendar: Calendar) -> dict[str, Any]:
    definition = saving.definition_of(calendar)
    return {"calendar": calendar, "place": wording.place(definition), "weekend": wording.weekend(definition)}


def _preview(request: Request, form: DaysForm, calendar: Calendar | None) -> dict[str, Any]:
    business_days = BusinessDays(form.definition())
    return {
        "form": form,
        "calendar": calendar,
        "preview_url": reverse("calendar-preview", args=[calendar.code] if calendar else []),
        "year": years.Year(business_days, years.requested(request.POST.get("year") or request.GET.get("year"))),
        "effects": calendar and usage.preview(calendar, business_days),
    }
