"""The dialogs for the ticked rows of the Integrations page."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import render
from pydantic import Field

from console.accounts.roles import Ability
from console.common.errors import Invalid
from console.common.validation import Document, Id, parse
from console.common.wording import counted
from console.integrations import deployments
from console.integrations.models import Deployment
from console.pages.schedules.forms import PauseForm, ResumeForm
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.operations.bulk_actions import MAX_AT_ONCE, each
from runs.operations.schedules import scheduling
from runs.operations.schedules.transitions import Attempts
from schedules.models import State


class Ticked(Document):
    schedule: list[Id] = Field(max_length=MAX_AT_ONCE)


class KeepRunAsForm(Form):
    keep_run_as = forms.BooleanField(
        required=False,
        initial=True,
        label="Keep each schedule's last run-as user",
        help_text="Otherwise, and where there is none, it runs as you.",
    )


@requires(Ability.OPERATE)
def start(request: Request) -> HttpResponse:
    form = KeepRunAsForm(posted(request))
    return _dialog(
        request, "start", "Started", [State.STOPPED, State.ENDED], form, scheduling.start_all, scheduling.BulkStart
    )


@requires(Ability.OPERATE)
def stop(request: Request) -> HttpResponse:
    states = [State.STARTED, State.PAUSED, State.ENDED]
    return _dialog(request, "stop", "Stopped", states, Form(posted(request)), scheduling.stop_all)


@requires(Ability.OPERATE)
def pause(request: Request) -> HttpResponse:
    form = PauseForm(posted(request))
    return _dialog(request, "pause", "Paused", [State.STARTED], form, scheduling.pause_all, scheduling.Pause)


@requires(Ability.OPERATE)
def resume(request: Request) -> HttpResponse:
    form = ResumeForm(posted(request))
    return _dialog(request, "resume", "Resumed", [State.PAUSED], form, scheduling.resume_all, scheduling.Resume)


def _dialog(
    request: Request,
    verb: str,
    did: str,
    states: list[State],
    form: Form,
    action: Callable[..., Attempts],
    schema: type[Document] | None = None,
) -> HttpResponse:
    """`states` only sort the schedules for the dialog. Each is still sent to `action`, which may refuse it."""
    chosen = _chosen(request)
    if form.is_valid():
        with form.showing_refusals():
            asked = {"request": parse(schema, form.cleaned_data)} if schema else {}
            outcomes = each(chosen, action(chosen, **asked, by=request.user).result)
            if not outcomes.refused:
                return done(request, f"{did} {counted(len(chosen), 'schedule')}.")
            title = f"{did} {len(outcomes.done)} of {counted(len(chosen), 'schedule')}"
            return render(request, "schedules/bulk_outcomes.html", {"title": title, "outcomes": outcomes})
    ready = [deployment for deployment in chosen if deployment.schedule.state in states]
    others = [deployment for deployment in chosen if deployment.schedule.state not in states]
    title, button = f"{verb.title()} {counted(len(ready), 'schedule')}?", verb.title() if ready else ""
    context: dict[str, Any] = {"details": "schedules/bulk_details.html", "verb": verb, "ready": ready, "others": others}
    return form_dialog(request, form, title, button=button, danger=verb == "stop", **context)


def _chosen(request: Request) -> list[Deployment]:
    """The schedules are in the dialog's address, so they stay the same when it is posted."""
    ticked = parse(Ticked, {"schedule": request.GET.getlist("schedule")}).schedule
    rows = deployments.brief().filter(schedule__in=ticked).select_related("schedule__run_as")
    if chosen := list(rows.order_by(Lower("integration__name"), "pk")):
        return chosen
    raise Invalid("Tick the integrations first. Only one with a schedule can be ticked.")
