from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from console.accounts.roles import Ability
from console.common.validation import parse
from console.integrations.models import Deployment
from console.pages.shared import requested
from console.pages.shared.access import render_needing_access, requires
from console.pages.shared.dialogs import confirm
from console.pages.shared.forms import Form, InstantField
from console.pages.shared.responses import Request, done, posted
from runs.history import filters
from runs.history.visibility import shown_to
from runs.models import LIVE, Status
from runs.operations import backfills

SHOWN = 10


class PeriodForm(Form):
    since = InstantField(label="From")
    until = InstantField()
    reprocess = forms.BooleanField(
        required=False, help_text="Take records and files again, even those that earlier runs took."
    )


@requires(Ability.INTERVENE)
def start(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    form = PeriodForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            backfill = backfills.start(deployment, parse(backfills.Period, form.cleaned_data), by=request.user)
            return done(request, f"Started {backfill}.", backfill.get_absolute_url())
    return render_needing_access(request, "history/backfill_start.html", deployment, {"form": form})


@requires(Ability.INTERVENE)
@require_GET
def preview(request: Request, code: str) -> HttpResponse:
    form, context = PeriodForm(request.GET), {}
    if form.is_valid():
        with form.showing_refusals():
            context = _preview(requested.deployment(request, code), form)
        context["causes"] = [error for errors in form.errors.values() for error in errors]
    return render(request, "history/backfill_preview.html", context)


@requires(Ability.VIEW)
def show(request: Request, backfill_id: int) -> HttpResponse:
    backfill = backfills.numbered(backfill_id)
    counts = backfills.progress(backfill)
    begun = filters.with_related().filter(backfill=backfill).exclude(status=Status.WAITING).order_by("-id")[:SHOWN]
    context = {
        "backfill": backfill,
        "first": backfill.runs.order_by("id").first(),
        "counts": [(name, counts[name]) for name in Status.values if counts[name]],
        "total": counts.total(),
        "finished": counts.total() - sum(counts[name] for name in LIVE),
        "rows": shown_to(request.user, list(begun)),
    }
    return render(request, "history/backfill.html", context)


@requires(Ability.INTERVENE)
def abort(request: Request, backfill_id: int) -> HttpResponse:
    backfill = backfills.numbered(backfill_id)

    def act() -> HttpResponse:
        backfills.abort(backfill, by=request.user)
        return done(request, f"Aborted the rest of {backfill}.")

    text = (
        "The run that is going stops where it is, and the others don't begin. What has been written or sent is not "
        "taken back."
    )
    return confirm(request, act, f"Abort the rest of {backfill}?", text, button="Abort the rest")


def _preview(deployment: Deployment, form: PeriodForm) -> dict[str, Any]:
    previous, times, *_ = backfills.plan(deployment, parse(backfills.Period, form.cleaned_data))
    spans = list(zip([previous, *times], times, strict=False))
    return {"total": len(spans), "first": spans[:4], "last": spans[4:][-2:], "between": max(len(spans) - 6, 0)}
