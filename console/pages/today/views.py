from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.pages.integrations.labels import LabelFilter
from console.pages.shared.access import requires
from console.pages.shared.forms import Form, InstantField
from console.pages.shared.responses import Request
from console.pages.today import lines
from console.pages.today.timeline import Timeline
from runs.forecast.due_runs import Standing
from runs.today import verdict
from runs.today.day import DayOfRuns
from schedules.recurrence.business_dates import ONE_DAY


class DayForm(Form):
    date = InstantField(required=False, widget=forms.DateInput({"type": "date"}))
    label = forms.CharField(required=False)
    q = forms.CharField(label="Integration", required=False, widget=forms.SearchInput({"placeholder": "Any"}))


@requires(Ability.VIEW)
def today(request: Request) -> HttpResponse:
    form = DayForm(request.GET)
    form.fields["label"] = LabelFilter(request.GET.get("label"))
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        with form.showing_refusals():
            asked, zone = form.cleaned_data, request.user.zone
            on = asked["date"] and asked["date"].astimezone(zone).date()
            day = DayOfRuns(on, zone, label=asked["label"], search=asked["q"])
            context |= _context(day, request.GET.get("cursor"))
    return render(request, "today/today.html", context)


def _context(day: DayOfRuns, cursor: str | None) -> dict[str, object]:
    page, found = day.page(cursor=cursor), verdict.of(day)
    parts = [
        ("Deadlines and dependencies", [row for row in page.items if row.group is not None]),
        ("Other runs", [row for row in page.items if row.group is None]),
    ]
    is_alone = not (cursor or parts[0][1])
    return {
        "day": day,
        "earlier": (day.date - ONE_DAY).isoformat(),
        "later": (day.date + ONE_DAY).isoformat(),
        "verdict": found,
        "look": lines.STANDINGS.get(found.standing, lines.NO_DEADLINE),
        "tallies": [
            (each.label, lines.STANDINGS[each], day.standings[each]) for each in Standing if day.standings[each]
        ],
        "timelines": [Timeline("Runs" if is_alone else title, rows, day) for title, rows in parts if rows],
        "table": lines.table(page.items, day),
        "page": page,
    }
