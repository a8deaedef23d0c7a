"""The schedule editor, and the export, import and deletion of a schedule."""

from datetime import date
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.html import format_html
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from console.accounts.roles import Ability
from console.audit import trail
from console.common import yamlfiles
from console.common.errors import Invalid, StaleEdit
from console.common.losses import Accepted, Loss
from console.integrations import access
from console.integrations.models import Deployment
from console.pages.schedules.editor import business_day
from console.pages.schedules.editor.forms import TOO_MANY_DEPENDENCIES, Editor, ScheduleSettingsForm, calendars
from console.pages.schedules.editor.import_forms import BoomiForm, ImportScheduleForm
from console.pages.schedules.editor.month import month_of
from console.pages.schedules.editor.rules import RuleCard
from console.pages.shared import requested
from console.pages.shared.access import render_needing_access, requires
from console.pages.shared.dialogs import confirm_loss, form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted, yaml_download
from console.pages.shared.statuses import sentence
from runs.operations import definition_exports
from runs.operations.schedules import editing
from runs.waiting import dependencies
from schedules import documents, revisions, skips
from schedules.models import State
from schedules.proposals import RUNS_COMPARED, YEARS_COMPARED, ProposedSchedule
from schedules.recurrence.dependencies import MAX_DEPENDENCIES
from schedules.recurrence.rules import boomi
from schedules.recurrence.rules.base import MAX_RULES, TOO_MANY
from schedules.timetables import definition_of

CHANGES_SHOWN = 6


@requires(Ability.OPERATE)
def edit(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    schedule = revisions.schedule_of(deployment)
    seen = editing.snapshot(deployment, schedule).version
    if imported := request.session.pop(_import_key(deployment), None):
        editor = Editor(documents.definition_in(imported), seen)
    else:
        editor = Editor(definition_of(schedule.revision) if schedule else None, seen)
    editor.settings.offer(deployment.integration.name)
    business_day.offer(editor.dependencies, deployment, request.user)
    context = {"schedule": schedule, "editor": editor, "imported": bool(imported)}
    return render_needing_access(request, "schedules/edit.html", deployment, context)


@requires(Ability.OPERATE)
@require_POST
def preview(request: Request, code: str) -> HttpResponse:
    deployment, editor = requested.deployment(request, code), Editor.posted(request.POST)
    context: dict[str, Any] = {"deployment": deployment, "editor": editor, "calendars": calendars()}
    with editor.noting_faults():
        proposal, turned_to = _proposal(deployment, editor), _month_asked(request)
        context |= {"proposal": proposal, "month": month_of(proposal, turned_to), "turned": bool(turned_to)}
    return render(request, "schedules/preview.html", context)


@requires(Ability.OPERATE)
@require_POST
def validate(request: Request, code: str) -> HttpResponse:
    deployment, editor = requested.deployment(request, code), Editor.posted(request.POST)
    with editor.noting_faults():
        _proposal(deployment, editor)
    return render(request, "schedules/validated.html", {"editor": editor})


@requires(Ability.OPERATE)
@require_POST
def add_rule(request: Request, code: str) -> HttpResponse:
    deployment, cards = requested.deployment(request, code), Editor.posted(request.POST).rules
    if len(cards) >= MAX_RULES:
        raise Invalid(TOO_MANY)
    card = cards[-1].another() if cards else RuleCard()
    return render(request, "schedules/rule.html", {"deployment": deployment, "card": card, "added": True})


@requires(Ability.OPERATE)
@require_POST
def add_dependency(request: Request, code: str) -> HttpResponse:
    deployment, row = requested.deployment(request, code), business_day.new_row(request.POST.get("kind", ""))
    if len(request.POST.getlist("wait")) >= MAX_DEPENDENCIES:
        raise Invalid(TOO_MANY_DEPENDENCIES)
    business_day.offer([row], deployment, request.user)
    return render(request, "schedules/dependency.html", {"row": row, "added": True})


@requires(Ability.OPERATE)
def paste_boomi(request: Request, code: str) -> HttpResponse:
    deployment, form = requested.deployment(request, code), BoomiForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            cards = [RuleCard(opened=rule.model_dump()) for rule in boomi.rules_from(form.cleaned_data["text"])]
            if form.cleaned_data["keep"] and len(request.POST.getlist("rule")) + len(cards) > MAX_RULES:
                raise Invalid(TOO_MANY)
            settings = ScheduleSettingsForm(None, {"time_zone": form.cleaned_data["atom_zone"]}).offer("")
            context = {"deployment": deployment, "cards": cards, "settings": settings, "form": form}
            return render(request, "schedules/pasted.html", context)
    return render(request, "schedules/paste_boomi.html", {"form": form})


@requires(Ability.OPERATE)
@require_POST
def save(request: Request, code: str) -> HttpResponse:
    """Save asks first. The prompt posts the same form again, with the version that it showed."""
    deployment, editor = requested.deployment(request, code), Editor.posted(request.POST)
    access.require(request.user, deployment)
    start = "and_start" in request.POST
    with editor.noting_faults():
        proposal = _proposal(deployment, editor)
        asked = Form(request.POST)
        if "confirmed" in request.POST:
            try:
                saved = editing.save(
                    deployment,
                    proposal.definition,
                    seen=[editor.version],
                    by=request.user,
                    start=start,
                    accepted=asked.accepted,
                )
                outcome = "saved and started" if start and saved.state == State.STARTED else "saved successfully"
                return done(request, f"Schedule {saved.name} {outcome}", deployment.url("schedule"))
            except Loss as loss:
                asked.loss = loss
            except StaleEdit:
                pass  # the prompt says who saved meanwhile
        elif (foreseen := skips.loss(proposal.skips)).keys and (proposal.running or start):
            asked.loss = foreseen
        stored = revisions.schedule_of(deployment)
        latest = editing.snapshot(deployment, stored)
        context = {
            "deployment": deployment,
            "form": asked,
            "proposal": proposal,
            "changes": proposal.changes(CHANGES_SHOWN),
            "compared": f"{RUNS_COMPARED:,} runs or {YEARS_COMPARED} years",
            "stored": stored,
            "conflicting_edit": trail.last_edit(latest) if latest.version != editor.version else None,
            "latest": latest.version,
            "start": start and not proposal.running,
        }
        return render(request, "schedules/confirm.html", context)
    return render(request, "schedules/faults.html", {"editor": editor, "saving": True})


@requires(Ability.VIEW)
def export(request: Request, code: str) -> HttpResponse:
    return yaml_download(definition_exports.of_schedule(requested.deployment(request, code), by=request.user))


@requires(Ability.OPERATE)
def import_file(request: Request, code: str) -> HttpResponse:
    deployment, form = requested.deployment(request, code), ImportScheduleForm(posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals():
            definition = documents.imported(form.cleaned_data["file"].read(yamlfiles.MAX_BYTES + 1))
            request.session[_import_key(deployment)] = definition.model_dump(mode="json", exclude_none=True)
            return HttpResponseClientRedirect(deployment.url("schedule-edit"))
    text = "The file opens in the editor, where you can see when it would run. Nothing changes until you save it."
    return form_dialog(request, form, "Import a schedule", text, button="Open in the editor")


@requires(Ability.OPERATE)
def delete(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    schedule = revisions.required(revisions.schedule_of(deployment))

    def act(accepted: Accepted) -> HttpResponse:
        editing.delete(deployment, by=request.user, accepted=accepted)
        return done(request, f"Deleted the schedule {schedule.name}.", deployment.url("schedule"))

    text = format_html(
        "It says: “{}”.\n\nThe integration will then run only when someone submits it. Its parameters and past runs "
        """are kept. This can't be undone, so <a href="{}" download>export the schedule</a> first if you may want it """
        "again.",
        sentence(schedule.revision),
        deployment.url("schedule-export"),
    )
    loss = dependencies.loss(dependencies.waiting_for(deployment))
    return confirm_loss(request, loss, act, f"Delete the schedule “{schedule.name}”?", text, button="Delete")


def _proposal(deployment: Deployment, editor: Editor) -> ProposedSchedule:
    dependencies.check(deployment, definition := editor.definition())
    return ProposedSchedule(deployment, definition)


def _import_key(deployment: Deployment) -> str:
    return f"schedule imported for {deployment}"


def _month_asked(request: Request) -> date | None:
    try:
        return date.fromisoformat(request.POST.get("month", ""))
    except ValueError:
        return None
