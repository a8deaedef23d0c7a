from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.access import requires
from console.accounts.roles import Ability
from console.audit.models import Entry
from console.pages import Request
from console.paging import page_of


@requires(Ability.AUDIT)
def trail(request: Request) -> HttpResponse:
    page = page_of(Entry.objects.all(), "-id", cursor=request.GET.get("cursor"))
    return render(request, "audit/trail.html", {"page": page})
