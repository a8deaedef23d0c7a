"""The dialogs that correct, retry, confirm and dismiss failed records."""

from collections.abc import Callable
from functools import partial

from django.http import HttpResponse
from django.urls import reverse

from console.accounts.roles import Ability
from console.common.errors import Invalid
from console.common.validation import parse
from console.common.wording import counted
from console.pages.failed_records.forms import CorrectionForm, FiltersForm, ReasonForm
from console.pages.shared.access import requires
from console.pages.shared.components import notice
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, number_in, posted
from runs.failed_records import listing
from runs.failed_records.models import FailedRecord, ItemState
from runs.operations import failed_records
from runs.operations.failed_records import MAX_AT_ONCE, ChosenItems, Correction, Decision, RetryRequest


@requires(Ability.INTERVENE)
def retry(request: Request) -> HttpResponse:
    """It sends an unknown outcome again only if its address says `again`."""
    again = "again" in request.GET
    ids, note = _chosen(request, [ItemState.UNKNOWN if again else ItemState.OPEN])
    if not ids:
        return _none_left(request)
    form = Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            chosen = parse(RetryRequest, {"ids": ids, "as_of": request.GET.get("as_of")})
            runs = failed_records.retry(chosen, by=request.user)
            to = runs[0].get_absolute_url() if len(runs) == 1 else f"{reverse('runs')}?trigger=records"
            return done(request, f"{'Sending' if again else 'Retrying'} {counted(len(ids))}.", to)
    text = (
        "A run takes the values shown here through the step where they stopped, and the steps that it feeds, as the "
        "active version has them. Earlier steps are not done again.\n\n"
        "It sends nothing else, and moves no parameter."
    )
    if again:
        text = f"Check in the other system first. Whatever did arrive will then be there twice.\n\n{text}"
    title = f"Send {counted(len(ids))} again?" if again else f"Retry {counted(len(ids))}?"
    button = "Send again" if again else "Retry"
    return form_dialog(request, form, title, text, button=button, danger=again, note=note)


@requires(Ability.INTERVENE)
def confirm(request: Request) -> HttpResponse:
    text = "Say this only after you have checked in the other system. It counts as delivered, and is not sent again."
    act, states = failed_records.confirm, [ItemState.UNKNOWN]
    return _decide(request, act, states, "Did {} arrive?", text, button="It arrived", outcome="Marked {} as delivered.")


@requires(Ability.INTERVENE)
def dismiss(request: Request) -> HttpResponse:
    text = "A dismissed record is not delivered, by a Retry or by later runs, unless it changes in its source."
    act, states = failed_records.dismiss, [ItemState.OPEN, ItemState.UNKNOWN]
    return _decide(request, act, states, "Dismiss {}?", text, button="Dismiss", outcome="Dismissed {}.")


def _decide(
    request: Request,
    act: Callable[..., object],
    states: list[ItemState],
    title: str,
    text: str,
    *,
    button: str,
    outcome: str,
) -> HttpResponse:
    """`title` and `outcome` have {} for the number of records."""
    ids, note = _chosen(request, states)
    if not ids:
        return _none_left(request)
    form = ReasonForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            act(parse(Decision, form.cleaned_data | {"ids": ids}), by=request.user)
            return done(request, outcome.format(counted(len(ids))))
    return form_dialog(request, form, title.format(counted(len(ids))), text, button=button, note=note)


def _none_left(request: Request) -> HttpResponse:
    text = "None of these is still waiting for that. Reload the page to see them as they are now."
    return form_dialog(request, Form(), "Nothing to do", text, button="")


def _chosen(request: Request, states: list[ItemState]) -> tuple[list[int], str]:
    """Those that are ticked, or all that match the filters as far as the newest that the page had, with any notice.

    They are in the dialog's address, so they stay the same when it is posted.
    """
    if newest := number_in(request.GET.get("newest", "")):
        items = FiltersForm(request.GET).filters().items(request.user).filter(pk__lte=newest, state__in=states)
    elif "item" in request.GET:
        items = FailedRecord.objects.filter(pk__in=parse(ChosenItems, {"ids": request.GET.getlist("item")}).ids)
    else:
        raise Invalid("Tick the records first.")
    ids = list(items.filter(state__in=states).order_by("pk").values_list("pk", flat=True)[:MAX_AT_ONCE])
    if not (others := items.count() - len(ids)):
        return ids, ""
    why = f"at most {MAX_AT_ONCE:,} go at a time" if len(ids) == MAX_AT_ONCE else "this does not apply to their state"
    return ids, notice(f"This leaves out {counted(others)}, since {why}.")


@requires(Ability.INTERVENE)
def correct(request: Request, item_id: int) -> HttpResponse:
    item = listing.numbered(item_id)
    listing.require_values(request.user, item)
    form = edit_form(request, partial(CorrectionForm, item), failed_records.snapshot(item))
    if form.is_valid():
        with form.showing_refusals():
            failed_records.correct(item, parse(Correction, {"record": form.record}), by=request.user, seen=form.seen)
            return done(request, "Saved. Retry sends it with these values.", item.get_absolute_url())
    text = "This changes the record here, and not in its source. The original is kept."
    return form_dialog(request, form, "Correct the record", text, button="Save")
