from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.roles import Ability
from console.audit import chain, exports, reading, role_history
from console.db.paging import page_of
from console.pages.audit.forms import DayForm, TrailForm
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.responses import Request, export_download


@requires(Ability.AUDIT)
def trail(request: Request) -> HttpResponse:
    form = TrailForm(request.GET)
    context = {"form": form, "head": chain.head()}
    if form.is_valid():
        with form.showing_refusals():
            (filters := form.filters()).require_known()
            page = page_of(filters.worth_reading(), "-id", cursor=request.GET.get("cursor"))
            context |= {"page": page, "rows": reading.of(page.items)}
    return render(request, "audit/trail.html", context)


@requires(Ability.AUDIT)
def export_trail(request: Request) -> StreamingHttpResponse:
    return export_download(
        exports.of_trail(TrailForm(request.GET).filters(), requested.export_format(request), by=request.user), bom=True
    )


@requires(Ability.AUDIT)
def roles(request: Request) -> HttpResponse:
    form = DayForm({"on": request.GET.get("on") or str(timezone.localdate())})
    context = {"form": form, "head": chain.head(), "now": timezone.now()}
    if form.is_valid():
        context |= {"day": form.day(), "tenures": role_history.on(form.day(), request.user.zone)}
    return render(request, "reports/roles.html", context)


@requires(Ability.AUDIT)
def export_roles(request: Request) -> StreamingHttpResponse:
    return export_download(
        exports.of_roles(DayForm(request.GET).day(), requested.export_format(request), by=request.user), bom=True
    )
