"""Proposing a change, whichever button made it, and deciding on one."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import push_url, reswap, retarget

from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit.gate import ApprovalNeeded
from console.common.validation import Document, parse
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.approvals import reading
from runs.approvals.models import Change
from runs.operations.approvals import deciding, proposing
from runs.operations.approvals.deciding import Comment, Justification


class GroundsForm(Form):
    reason = forms.CharField(widget=forms.Textarea({"rows": 2}), help_text="Approvers and auditors read this.")
    ticket = forms.CharField(required=False, help_text="Its number in your change system, if it has one.")


class CommentForm(Form):
    comment = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))


class ReasonForm(Form):
    comment = forms.CharField(label="Reason", widget=forms.Textarea({"rows": 2}))


class ProposalMiddleware(MiddlewareMixin):
    """Whatever page made a change that needs approval, the answer is the dialog that proposes it."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not (isinstance(exception, ApprovalNeeded) and isinstance(request.user, User)):
            return None
        change = proposing.keep(exception, by=request.user)
        if "HX-Request" not in request.headers:
            return redirect("change-propose", change.pk)
        response = retarget(_asking(request, request.user, change, GroundsForm()), "#dialog")
        response["HX-Reselect"] = "dialog"
        return push_url(reswap(response, "innerHTML"), False)


@requires(Ability.OPERATE)
def propose(request: Request, change_id: int) -> HttpResponse:
    change, form = proposing.unsent(change_id, request.user), GroundsForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            proposing.send(change.pk, parse(proposing.Grounds, form.cleaned_data), by=request.user)
            return done(request, "Proposed. Nothing changes until someone approves it.", change.get_absolute_url())
    return _asking(request, request.user, change, form)


def _asking(request: HttpRequest, user: User, change: Change, form: Form) -> HttpResponse:
    address = reverse("change-propose", args=[change.pk])
    context = {"form": form, "change": change, "items": reading.items(change, user), "posts_to": address}
    return render(request, "approvals/propose.html", context | {"runtime_names": reading.runtime_names(change)})


@requires(Ability.APPROVE)
def approve(request: Request, change_id: int) -> HttpResponse:
    words = "Approve change {}?", "It takes effect at once.", "Approve and apply", "Approved and applied."
    return _decide(request, change_id, deciding.approve, Comment, *words)


@requires(Ability.APPROVE)
def reject(request: Request, change_id: int) -> HttpResponse:
    words = "Reject change {}?", "Nothing changes. Say why, so that it can be put right.", "Reject", "Rejected."
    return _decide(request, change_id, deciding.reject, Comment, *words, danger=True)


@requires(Ability.OPERATE)
def withdraw(request: Request, change_id: int) -> HttpResponse:
    words = "Withdraw change {}?", "Nothing changes, and nobody can approve it any more.", "Withdraw", "Withdrawn."
    return _decide(request, change_id, deciding.withdraw, Comment, *words)


@requires(Ability.ADMINISTER)
def emergency(request: Request, change_id: int) -> HttpResponse:
    text = (
        "It takes effect at once. That raises an alert, shows in the auditors' report, and stays on the Dashboard "
        "until someone else has reviewed it."
    )
    words = "Apply change {} without approval?", text, "Apply now", "Applied. Someone else must review it."
    return _decide(request, change_id, deciding.apply_alone, Justification, *words, danger=True)


@requires(Ability.APPROVE)
def review(request: Request, change_id: int) -> HttpResponse:
    text = "This takes it off the Dashboard. It stays applied: to undo it, propose another change."
    words = "Mark change {} as reviewed?", text, "Mark as reviewed", "Reviewed."
    return _decide(request, change_id, deciding.review, Comment, *words)


def _decide(
    request: Request, change_id: int, act: Callable[..., Change], schema: type[Document], *words: str, **options: Any
) -> HttpResponse:
    title, text, button, outcome = words
    change, form = (
        reading.numbered(change_id),
        (ReasonForm if schema is Justification else CommentForm)(posted(request)),
    )
    if form.is_valid():
        with form.showing_refusals():
            act(change, parse(schema, form.cleaned_data), by=request.user)
            return done(request, outcome, change.get_absolute_url())
    return form_dialog(request, form, title.format(change.pk), f"{change.title}.\n\n{text}", button=button, **options)
