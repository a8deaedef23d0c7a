"""The Connections page."""

from typing import Any

from django.db.models import Q
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from console.accounts.access import requires
from console.accounts.roles import Ability
from console.connections import saving
from console.connections.base import ConnectionType
from console.connections.forms import ConnectionForm
from console.connections.models import Connection
from console.connections.types import all_types
from console.connections.usage import uses
from console.errors import NotFound
from console.forms import Form
from console.pages import Request, done, posted
from console.paging import page_of


@requires(Ability.ADMINISTER)
def index(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    found = Connection.objects.filter(Q(code__icontains=search) | Q(name__icontains=search) | Q(type__icontains=search))
    found = found.annotate(order=Lower("name")).prefetch_related("granted_users")
    page = page_of(found, "order", "id", cursor=request.GET.get("cursor"))
    used = uses([connection.code for connection in page.items])
    rows = [(connection, _about(connection.declaration), used[connection.code]) for connection in page.items]
    return render(request, "connections/list.html", {"page": page, "rows": rows})


@requires(Ability.ADMINISTER)
def choose_type(request: Request) -> HttpResponse:
    types = [_about(declaration) | {"type": name} for name, declaration in all_types().items()]
    return render(request, "connections/choose_type.html", {"types": types})


@requires(Ability.ADMINISTER)
def add(request: Request, type_name: str) -> HttpResponse:
    if not (declaration := all_types().get(type_name)):
        raise NotFound("There is no such type of connection.")
    preset = declaration.presets.get(request.GET.get("preset", ""), {})
    return _edit(request, ConnectionForm(declaration, preset, set(), posted(request)), {})


@requires(Ability.ADMINISTER)
def edit(request: Request, code: str) -> HttpResponse:
    connection = saving.named(code)
    secrets = set(saving.stored_secrets(connection))
    form = ConnectionForm(connection.declaration, connection.document(), secrets, posted(request))
    verdict = request.session.pop(f"verdict on {code}", None)
    context = {"connection": connection, "uses": uses([code])[code], "verdict": verdict and saving.Verdict(*verdict)}
    return _edit(request, form, context)


@requires(Ability.ADMINISTER)
@require_POST
def test(request: Request, code: str) -> HttpResponse:
    connection = saving.named(code)
    verdict = saving.test(connection, by=request.user)
    return render(request, "connections/tested.html", {"connection": connection, "verdict": verdict})


@requires(Ability.ADMINISTER)
def delete(request: Request, code: str) -> HttpResponse:
    connection = saving.named(code)
    form = Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            saving.delete(connection, by=request.user)
            return done(request, f"Deleted {connection.name}.", reverse("connections"))
    used = uses([code])[code]
    context = {"form": form, "connection": connection, "uses": used, "blocked": any(use.active for use in used)}
    return render(request, "connections/delete.html", context)


def _edit(request: Request, form: ConnectionForm, context: dict[str, Any]) -> HttpResponse:
    if form.is_valid():
        with form.showing_refusals():
            document = form.document()
            saved = saving.save(document["code"], document, by=request.user, replace="connection" in context)
            if "test" not in request.POST:
                return done(request, f"Saved {saved.name}.", reverse("connections"))
            request.session[f"verdict on {saved.code}"] = saving.test(saved, by=request.user)
            return done(request, f"Saved {saved.name}.", reverse("connection", args=[saved.code]))
    return render(request, "connections/edit.html", {"form": form, "type": _about(form.declaration), **context})


def _about(declaration: type[ConnectionType]) -> dict[str, Any]:
    """Templates would call a class, so they get what they need from it."""
    return {name: getattr(declaration, name) for name in ("label", "summary", "icon", "presets")}
