"""The dialogs that submit a run, set parameters, and start, stop, pause, resume or skip a schedule."""

from contextlib import suppress
from functools import partial

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from console.accounts.roles import Ability
from console.common.errors import Refusal
from console.common.validation import parse
from console.integrations import parameters
from console.integrations.activation import is_behind_draft
from console.pages.schedules import forms
from console.pages.schedules.parameters_form import ParametersForm, PutBackForm
from console.pages.shared import requested
from console.pages.shared.access import render_needing_access, requires
from console.pages.shared.dialogs import confirm, form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done, posted
from runs.models import HELD_BACK, Status
from runs.operations import submission, submit_conditions
from runs.operations.schedules import scheduling
from runs.operations.users import handover
from runs.upcoming import outlook
from schedules import revisions
from schedules.proposals import ProposedSchedule
from schedules.timetables import definition_of


@requires(Ability.OPERATE)
def submit(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    form = forms.SubmitForm(deployment, request.user, posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals():
            asked = parse(submission.Submission, form.request())
            run = submission.submit(deployment, asked, by=request.user, files=form.uploaded())
            return done(request, f"Submitted run {run.pk}.", run.get_absolute_url())
    context = {
        "form": form,
        "behind": deployment if is_behind_draft(deployment) else None,
        "outlook": outlook.of(deployment),
        "hold": deployment.runtime.holds.on().first(),
        "unmet": [each for each in submit_conditions.as_of_now(deployment, by=request.user) if not each.met],
        "already_waiting": deployment.pk and deployment.runs.filter(HELD_BACK, status=Status.WAITING).first(),
    }
    return render_needing_access(request, "schedules/submit.html", deployment, context)


@requires(Ability.OPERATE)
@require_GET
def consequences(request: Request, code: str) -> HttpResponse:
    """What the values typed into a dialog so far will bring about."""
    deployment = requested.deployment(request, code)
    if "mode" in request.GET:
        form: ParametersForm = forms.SubmitForm(deployment, request.user, request.GET)
    else:
        form = ParametersForm(deployment, request.GET)
    return render(request, "schedules/consequences.html", {"form": form})


@requires(Ability.OPERATE)
def set_parameters(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    change = request.GET.get("change")  # from a parameter's history, whose value is to be put back
    make = partial(PutBackForm, deployment, change) if change else partial(ParametersForm, deployment)
    form = edit_form(request, make, parameters.snapshot(deployment, parameters.current(deployment)))
    if form.is_valid():
        with form.showing_refusals():
            parameters.change(deployment, form.typed(), by=request.user, seen=form.seen)
            return done(request, "Saved the parameters.")
    template = "schedules/put_back.html" if change else "schedules/set_parameters.html"
    return render_needing_access(request, template, deployment, {"form": form})


@requires(Ability.OPERATE)
def start(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    stored = revisions.schedule_of(deployment)
    form = forms.StartForm(deployment, request.user, posted(request), kept=stored.run_as if stored else None)
    if form.is_valid():
        with form.showing_refusals():
            asked = parse(scheduling.Start, form.request())
            schedule = scheduling.start(deployment, asked, by=request.user, accepted=form.accepted)
            return done(request, f"Started the schedule {schedule.name}.", deployment.url("schedule"))
    context: dict[str, object] = {"form": form, "schedule": stored}
    with suppress(Refusal):  # pressing Start says why it can't run
        definition = definition_of(revisions.required(stored).revision)
        with suppress(Refusal):
            context["afresh"] = ProposedSchedule(deployment, definition, afresh=True)
        context["proposal"] = ProposedSchedule(deployment, definition)
    return render_needing_access(request, "schedules/start.html", deployment, context)


@requires(Ability.OPERATE)
def stop(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)

    def act() -> HttpResponse:
        schedule = scheduling.stop(deployment, by=request.user)
        return done(request, f"Stopped the schedule {schedule.name}.")

    text = (
        "Nothing more falls due until it is started again. It keeps its run-as user, its skips, and any rhythm of "
        "days, weeks or months. Minutes and hours count from the new start.\n\n"
        "Scheduled runs and retries that have not begun are aborted. A run that is going will finish."
    )
    return confirm(request, act, "Stop the schedule?", text, button="Stop", deployment=deployment)


@requires(Ability.OPERATE)
def pause(request: Request, code: str) -> HttpResponse:
    deployment, form = requested.deployment(request, code), forms.PauseForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            schedule = scheduling.pause(deployment, parse(scheduling.Pause, form.cleaned_data), by=request.user)
            return done(request, f"Paused the schedule {schedule.name}.")
    text = (
        "Times that fall due while it is paused are skipped, and history lists them. It keeps its rhythm for when "
        "it resumes."
    )
    return form_dialog(request, form, "Pause the schedule", text, button="Pause", deployment=deployment)


@requires(Ability.OPERATE)
def resume(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    schedule = revisions.required(revisions.schedule_of(deployment))
    form = forms.ResumeForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            scheduling.resume(deployment, parse(scheduling.Resume, form.cleaned_data), by=request.user)
            return done(request, f"Resumed the schedule {schedule.name}.")
    context = {"form": form, "schedule": schedule, "skipped": scheduling.skipped_by_pause(schedule)}
    return render_needing_access(request, "schedules/resume.html", deployment, context)


@requires(Ability.OPERATE)
@require_POST
def mark_skip(request: Request, code: str, *, is_skipped: bool) -> HttpResponse:
    """The page is not reloaded, as its rows would move under the pointer. It is told to bring them up to date."""
    deployment = requested.deployment(request, code)
    due_at = parse(scheduling.Skip, {"due_at": request.POST.get("due_at")}).due_at
    (scheduling.skip if is_skipped else scheduling.unskip)(deployment, due_at, by=request.user)
    context = {"deployment": deployment, "due_at": due_at, "is_skipped": is_skipped}
    return trigger_client_event(render(request, "schedules/skipped.html", context), "skips-changed")


@requires(Ability.ADMINISTER)
def change_run_as(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    form = forms.ChangeRunAsForm(handover.able_to_run([deployment]), posted(request))
    if form.is_valid():
        with form.showing_refusals():
            schedule = handover.change_run_as(deployment, form.cleaned_data["run_as"], by=request.user)
            return done(request, f"The schedule {schedule.name} now runs as {schedule.run_as}.")
    stored = revisions.schedule_of(deployment)
    text = (
        f"“{deployment.integration.name}” has been running as {stored.revision.run_as_name if stored else ''}. "
        "It keeps its rhythm, and its runs and retries that have not begun go along."
    )
    return form_dialog(request, form, "Change the run-as user", text, button="Change", deployment=deployment)
