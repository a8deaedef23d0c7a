"""The Connections page."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db.models import Q
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from console.accounts.roles import Ability
from console.common.errors import NotFound
from console.connections import pgp_keys, runtime_settings, store
from console.connections.models import Connection, Verdict
from console.connections.settings_merge import stored_secrets
from console.connectors.base import ConnectionType
from console.connectors.registry import all_types
from console.db.paging import first_of, page_of
from console.integrations import deployments, runtime_overrides
from console.pages.connections.forms import ConnectionForm, OwnSettingsForm
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.components import notice
from console.pages.shared.dialogs import confirm
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done, posted
from console.runtimes import DEFAULT_RUNTIME, Runtime
from runs.operations import stoppages
from runs.operations.connections import editing, testing
from runs.operations.connections.usage import alert_rules, uses


@requires(Ability.ADMINISTER)
def index(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    found = Connection.objects.filter(Q(code__icontains=search) | Q(name__icontains=search) | Q(type__icontains=search))
    found = found.annotate(order=Lower("name")).prefetch_related("granted_users", "runtime_settings__runtime")
    page = page_of(found, "order", "id", cursor=request.GET.get("cursor"))
    codes = [connection.code for connection in page.items]
    used, rules = uses(codes), alert_rules(codes)
    rows = [(each, _about(each.declaration), used[each.code], rules[each.code]) for each in page.items]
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
    return _edit(request, ConnectionForm(declaration, preset, {}, posted(request)), {})


@requires(Ability.ADMINISTER)
def edit(request: Request, code: str) -> HttpResponse:
    if not (runtime := requested.runtime(request)).is_default:
        return _edit_on(request, code, runtime)
    connection = store.named(code)
    form = _form_for(request, ConnectionForm, connection)
    context = {
        "connection": connection,
        "uses": first_of(uses([code])[code]),
        "alert_rules": alert_rules([code])[code],
        "verdict": _last_verdict(request, connection),
        **_keys(connection),
    }
    return _edit(request, form, context)


@requires(Ability.ADMINISTER)
@require_POST
def test(request: Request, code: str) -> HttpResponse:
    connection = store.named(code)
    verdict = testing.test(connection, by=request.user)
    return render(request, "connections/tested.html", {"connection": connection, "verdict": verdict})


@requires(Ability.ADMINISTER)
def delete(request: Request, code: str) -> HttpResponse:
    if not (runtime := requested.runtime(request)).is_default:
        return _remove_from(request, code, runtime)
    connection = store.named(code)

    def act() -> HttpResponse:
        editing.delete(connection, by=request.user)
        return done(request, f"Deleted {connection.name}.", reverse("connections"))

    used, rules = uses([code])[code], alert_rules([code])[code]
    blocking = [use for use in used if use.active]
    shown: dict[str, Any] = {"details": "connections/uses.html" if used or rules else "", "alert_rules": rules}
    if blocking or rules:
        text = (
            "It can't be deleted while an active integration or an alert rule uses it. Give these another "
            "connection, or deactivate the integrations and delete the rules."
        )
        title = f"“{connection.name}” is in use"
        return confirm(request, act, title, text, button="", uses=first_of(blocking), **shown)
    text = "Its settings and secrets are deleted, and nothing changes in the system that it leads to. "
    text += "This can't be undone. These drafts will need another connection:" if used else "This can't be undone."
    return confirm(request, act, f"Delete “{connection.name}”?", text, button="Delete", uses=first_of(used), **shown)


def _edit(request: Request, form: ConnectionForm, context: dict[str, Any]) -> HttpResponse:
    if form.is_valid():
        with form.showing_refusals(), _noting_failed_test(context):
            document = form.document()
            code, replace = document["code"], "connection" in context
            if "test" not in request.POST:
                with stoppages.refused_unless(form.accepted):
                    saved = editing.save(code, document, by=request.user, replace=replace, seen=form.seen)
                return done(request, f"Saved {saved.name}.", _onward(request, saved) or reverse("connections"))
            main = deployments.runtime_named(DEFAULT_RUNTIME)
            saved, verdict = testing.save_if_it_passes(
                code, main, document, by=request.user, replace=replace, seen=form.seen, accepted=form.accepted
            )
            if onward := _onward(request, saved):
                return done(request, f"Saved {saved.name}. {verdict.message}", onward)
            request.session[f"verdict on {saved}"] = verdict
            return done(request, f"Saved {saved.name}.", reverse("connection", args=[saved.code]))
    return render(request, "connections/edit.html", {"form": form, "type": _about(form.declaration), **context})


def _onward(request: Request, saved: Connection) -> str:
    """The page that sent the person here for a connection, if one did."""
    if not url_has_allowed_host_and_scheme(page := request.GET.get("next", ""), allowed_hosts=None):
        return ""
    return f"{page}{'&' if '?' in page else '?'}connection={saved.code}"


def _edit_on(request: Request, code: str, runtime: Runtime) -> HttpResponse:
    """The form starts empty, so that no production address is carried over by oversight."""
    placed = runtime_settings.named(code, runtime)
    form = _form_for(request, OwnSettingsForm, placed)
    context = {
        "form": form,
        "type": _about(placed.declaration),
        "connection": placed,
        "source": runtime_overrides.sources([code], runtime)[code],
        "verdict": _last_verdict(request, placed),
        **_keys(placed),
    }
    if form.is_valid():
        with form.showing_refusals(), _noting_failed_test(context):
            if "test" in request.POST:
                _, verdict = testing.save_if_it_passes(code, runtime, form.document(), by=request.user, seen=form.seen)
                request.session[f"verdict on {placed}"] = verdict
            else:
                runtime_settings.save(code, runtime, form.document(), by=request.user, seen=form.seen)
            return done(request, f"Saved {placed.name} for {runtime.name}.", request.get_full_path())
    return render(request, "connections/on_runtime.html", context)


def _form_for(request: Request, kind: type[ConnectionForm], connection: Connection) -> ConnectionForm:
    snapshot = store.snapshot(connection)
    make = partial(kind, connection.declaration, connection.document(), stored_secrets(connection))
    return edit_form(request, make, snapshot)


@contextmanager
def _noting_failed_test(context: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except testing.FailedTest as failure:
        context["failed_test"] = failure.detail


def _remove_from(request: Request, code: str, runtime: Runtime) -> HttpResponse:
    placed = runtime_settings.required(code, runtime)

    def act() -> HttpResponse:
        runtime_settings.remove(code, runtime, by=request.user)
        return done(request, f"Removed the settings of {placed.name} for {runtime.name}.")

    title = f"Remove the settings for {runtime.name}?"
    if runtime.own_settings_only:
        text = f"Runs on {runtime.name} that use {placed.name} will fail until it has settings there again."
        return confirm(request, act, title, text, button="Remove")
    text = (
        "Runs on {} will use the <strong>main settings</strong> of {}, and so reach what the default runtime reaches."
    )
    warning = notice(format_html(text, runtime.name, placed.name), "warn")
    return confirm(request, act, title, button="Remove", note=warning)


def _last_verdict(request: Request, connection: Connection) -> Verdict | None:
    verdict = request.session.pop(f"verdict on {connection}", None)
    return Verdict(*verdict) if verdict else None


def _keys(connection: Connection) -> dict[str, Any]:
    keys = pgp_keys.held_in(connection, timezone.now())
    return {"keys": keys, "has_our_key": any(held.is_ours for held in keys)}


def _about(declaration: type[ConnectionType]) -> dict[str, Any]:
    """Templates would call a class, so they get what they need from it."""
    return {name: getattr(declaration, name) for name in ("label", "summary", "icon", "presets")}
