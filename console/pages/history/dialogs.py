"""The dialogs that abort and resubmit runs, one or many, and release one."""

from collections.abc import Callable
from functools import partial

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.common.errors import Invalid
from console.common.validation import parse
from console.common.wording import counted
from console.integrations import access, deployments
from console.integrations.activation import is_behind_draft
from console.pages.history.forms import ReleaseForm, ResubmitForm
from console.pages.shared.access import requires
from console.pages.shared.components import notice
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs import repeats
from runs.history import filters, writes
from runs.models import NOT_BEGUN, Run, Trigger
from runs.operations import releasing, resubmission
from runs.operations.bulk_actions import MAX_AT_ONCE, each
from runs.waiting import evaluation, usage

NOT_RESUBMITTED = "were already run again, have not finished, are not active, or use connections that you may not"


@requires(Ability.INTERVENE)
def abort(request: Request) -> HttpResponse:
    runs = _chosen(request)
    form = Form(posted(request))
    if form.is_valid() and (aborted := _each(form, runs, partial(resubmission.abort, by=request.user))):
        return done(request, f"Asked to abort {_some_of(aborted, runs, 'had already finished')}.")
    live = sum(run.is_live for run in runs)
    finished = "The other chosen runs have already finished." if live else "What you chose has already finished."
    title = f"Abort run {runs[0].pk}?" if len(runs) == 1 else f"Abort {counted(live, 'run')}?"
    text = (
        "A run that has not begun runs none of its steps. One that is going stops where it is: what it has already "
        "written or sent is not taken back, and its parameters stay as they were.\n\n"
        "An aborted run is not retried."
    )
    note = notice(finished) if live < len(runs) else ""
    return form_dialog(request, form, title, text, button="Abort" if live else "", danger=True, note=note)


@requires(Ability.INTERVENE)
def resubmit(request: Request) -> HttpResponse:
    runs = _chosen(request)
    form = ResubmitForm(posted(request))
    if form.is_valid():
        asked = parse(resubmission.Resubmission, form.cleaned_data)
        if new := _each(form, runs, partial(resubmission.resubmit, resubmission=asked, by=request.user)):
            message = f"Resubmitted {_some_of(new, runs, NOT_RESUBMITTED)}."
            return done(request, message, new[0].get_absolute_url() if len(runs) == 1 else None)
    family = list(repeats.family(runs).prefetch_related("version"))
    context = {
        "form": form,
        "runs": runs,
        "repeated": list(resubmission.already_repeated(runs).values()),
        "retries": [run for run in family if run.trigger == Trigger.RETRY and run.status in NOT_BEGUN],
        "later": repeats.later_success(runs),
        "wrote": writes.of(family),
        "is_logged": writes.are_logged(runs),
        "dependents": usage.dependents_of(runs, MAX_AT_ONCE),
        "has_typed_values": any(run.typed for run in runs),
    }
    backfilled = any(resubmission.is_of_backfill(run) for run in runs)
    used = deployments.with_related().filter(pk__in={run.deployment_id or 0 for run in runs})
    behind = next(filter(is_behind_draft, used), None) if len(used) == 1 else None
    is_barred = used and len(access.barred(request.user, used)) == len(used)
    barred = access.why_barred(request.user, used[0]) if is_barred else ""
    more = {"backfilled": backfilled, "behind": behind, "barred": barred}
    return render(request, "history/resubmit.html", context | more)


@requires(Ability.INTERVENE)
def release(request: Request, run_id: int) -> HttpResponse:
    run, form = filters.numbered(run_id), ReleaseForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            releasing.release(run, parse(releasing.Release, form.cleaned_data), by=request.user)
            return done(request, f"Released run {run.pk}.")
    title = f"Release run {run.pk}?"
    if not run.gives_up_at:
        return form_dialog(request, Form(), title, "It is not waiting for another integration or a file.", button="")
    unmet = evaluation.unmet([run])[run.pk]
    text = f"“{run.integration_name}” will run now, " + ("without:" if unmet else "though its schedule may be paused.")
    return form_dialog(request, form, title, text, button="Release", details="history/unmet.html", unmet=unmet)


def _chosen(request: Request) -> list[Run]:
    """The runs are in the dialog's address, so they stay the same when it is posted."""
    if "run" not in request.GET:
        raise Invalid("Tick the runs first.")
    chosen = parse(resubmission.ChosenRuns, {"runs": request.GET.getlist("run")})
    return list(Run.objects.filter(pk__in=chosen.runs).order_by("id"))


def _each(form: Form, runs: list[Run], action: Callable[[Run], Run]) -> list[Run]:
    """The runs that it worked for. The first few refusals become errors on the form."""
    outcomes = each(runs, action)
    for detail in list(dict.fromkeys(outcomes.refused.values()))[:3]:
        form.add_error(None, detail)
    return list(outcomes.done.values())


def _some_of(some: list[Run], runs: list[Run], why_not: str) -> str:
    if len(some) == len(runs):
        return counted(len(runs), "run")
    return f"{len(some)} of {len(runs)} runs. The others {why_not}"
