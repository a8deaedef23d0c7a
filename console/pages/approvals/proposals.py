"""Proposing a change, whichever button made it."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import push_url, reswap, retarget

from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit.gate import ApprovalNeeded
from console.common.validation import parse
from console.pages.shared.access import requires
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.approvals import reading
from runs.approvals.models import Change
from runs.operations.approvals import proposing


class GroundsForm(Form):
    reason = forms.CharField(widget=forms.Textarea({"rows": 2}), help_text="Approvers and auditors read this.")
    ticket = forms.CharField(required=False, help_text="Its number in your change system, if it has one.")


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
