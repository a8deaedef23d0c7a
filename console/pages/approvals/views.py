from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.db.paging import first_of, page_of
from console.pages.shared.access import requires
from console.pages.shared.responses import Request
from console.runtimes import Runtime
from runs.approvals import independence, lapsing, reading
from runs.approvals.models import Change

MAX_OPEN = 200


@requires(Ability.VIEW)
def index(request: Request) -> HttpResponse:
    lapsing.lapse_outdated()
    changes = Change.objects.sent().brief()
    open_ones = changes.pending() | changes.unreviewed()
    context = {
        "open": first_of(open_ones.order_by("state", "id"), MAX_OPEN),
        "page": page_of(changes.exclude(pk__in=open_ones.values("pk")), "-id", cursor=request.GET.get("cursor")),
        "guarded": Runtime.objects.filter(needs_approval=True).order_by("id").values_list("name", flat=True),
    }
    return render(request, "approvals/list.html", context)


@requires(Ability.VIEW)
def show(request: Request, change_id: int) -> HttpResponse:
    lapsing.lapse_outdated(Change.objects.filter(pk=change_id))
    change, user = reading.numbered(change_id), request.user
    is_asked = (change.is_pending or change.needs_review) and user.may(Ability.APPROVE)
    barred = independence.why_not(user, change) if is_asked else ""
    context = {
        "change": change,
        "items": reading.items(change, user),
        "runtime_names": reading.runtime_names(change),
        "barred": barred,
        "may_approve": is_asked and not barred,
        "is_own": user == change.proposer,
    }
    return render(request, "approvals/change.html", context)
