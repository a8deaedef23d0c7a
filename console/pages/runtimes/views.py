"""The Runtimes page and its dialogs."""

from functools import partial

from django.conf import settings
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.audit import restores
from console.common.validation import parse
from console.common.wording import counted
from console.db.paging import first_of
from console.integrations.deployments import runtime_named
from console.integrations.models import Deployment
from console.pages.runtimes.forms import PauseAllForm, ResumeAllForm, RuntimeForm
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm, form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.operations import holds, restoring, rewinding, runtimes
from runs.runtimes import clock, health, liveness, workload
from runs.runtimes.models import Hold

HOLDS_SHOWN = 10


@requires(Ability.MONITOR)
def index(request: Request) -> HttpResponse:
    health.forget()  # so that the warnings at the top agree with the figures below them
    workers = liveness.workers()
    deployed = dict(Deployment.objects.exclude(version=None).values_list("runtime").annotate(Count("id")))
    context = {
        "rows": [
            (load, deployed.get(load.runtime.pk, 0), [w for w in workers if w.runtime == load.runtime.code])
            for load in health.recent().workloads
        ],
        "schedulers": liveness.schedulers(),
        "holds": Hold.objects.order_by("-id")[:HOLDS_SHOWN],
        "has_broker": bool(settings.BROKER_URL),
    }
    return render(request, "runtimes/list.html", context)


@requires(Ability.ADMINISTER)
def add(request: Request) -> HttpResponse:
    form = RuntimeForm(None, posted(request))
    if form.is_valid():
        with form.showing_refusals():
            document = form.document()
            return done(request, f"Added {runtimes.add(document.code or '', document, by=request.user).name}.")
    return form_dialog(request, form, "Add a runtime", button="Add")


@requires(Ability.ADMINISTER)
def edit(request: Request, code: str) -> HttpResponse:
    runtime = runtime_named(code)
    form = edit_form(request, partial(RuntimeForm, runtime), runtimes.snapshot(runtime))
    if form.is_valid():
        with form.showing_refusals():
            saved = runtimes.save(code, form.document(), by=request.user, seen=form.seen)
            return done(request, f"Saved {saved.name}.")
    return form_dialog(request, form, f"Edit “{runtime.name}”", button="Save")


@requires(Ability.ADMINISTER)
def delete(request: Request, code: str) -> HttpResponse:
    runtime = runtime_named(code)

    def act() -> HttpResponse:
        runtimes.delete(runtime, by=request.user)
        return done(request, f"Deleted {runtime.name}.")

    barred = runtimes.why_it_stays(runtime)
    title, button = f"Delete “{runtime.name}”?", "" if barred else "Delete"
    text = (
        "The settings and secrets that connections have for it are deleted. So are the schedules, parameters and "
        "memory that integrations left on it.\n\n"
        "The history of its runs is kept."
    )
    return confirm(request, act, title, text, button=button, barred=barred)


@requires(Ability.ADMINISTER)
def pause_all(request: Request, code: str) -> HttpResponse:
    runtime, form = runtime_named(code), PauseAllForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            holds.pause_all(runtime, parse(holds.PauseAll, form.cleaned_data), by=request.user)
            return done(request, "Paused all.")
    return render(request, "runtimes/pause.html", {"form": form, "runtime": runtime, "load": workload.of_all()[code]})


@requires(Ability.ADMINISTER)
def resume_all(request: Request, code: str) -> HttpResponse:
    runtime, form = runtime_named(code), ResumeAllForm(posted(request))
    hold = holds.current(runtime)
    if form.is_valid():
        with form.showing_refusals():
            # Someone who was asked nothing, because nothing had been skipped yet, has turned nothing down.
            asked = form.cleaned_data if "asked" in request.POST else {}
            ended = holds.resume_all(runtime, parse(holds.ResumeAll, asked), by=request.user)
            return done(request, f"Resumed all. {_submitted(ended)}" if ended.runs_made else "Resumed all.")
    return render(request, "runtimes/resume.html", {"form": form, "hold": hold, "skipped": holds.skipped_by(hold)})


@requires(Ability.ADMINISTER)
def offer(request: Request, code: str, hold_id: int) -> HttpResponse:
    hold, form = holds.numbered(runtime_named(code), hold_id), Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            hold = holds.answer(hold, holds.Answer(run_latest="run" in request.POST), by=request.user)
            return done(request, _submitted(hold) if "run" in request.POST else "What was skipped stays skipped.")
    return render(request, "runtimes/offer.html", {"form": form, "hold": hold, "skipped": holds.skipped_by(hold)})


@requires(Ability.ADMINISTER)
def after_restore(request: Request) -> HttpResponse:
    restore, page = restores.last_restore(), restoring.repeats(cursor=request.GET.get("cursor"))
    return render(request, "runtimes/restore.html", {"restore": restore, "page": page})


@requires(Ability.ADMINISTER)
def rewind(request: Request) -> HttpResponse:
    form = Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            rewound = rewinding.rewind(by=request.user)
            return done(request, f"Brought {counted(rewound.schedules, 'schedule')} back to now.")
    barred, reading = rewinding.why_not(), clock.watch.read()
    early = None if barred else first_of(rewinding.ran_early(reading.now))
    return render(request, "runtimes/rewind.html", {"form": form, "barred": barred, "reading": reading, "early": early})


def _submitted(hold: Hold) -> str:
    return f"Submitted {counted(hold.runs_made, 'run')}."
