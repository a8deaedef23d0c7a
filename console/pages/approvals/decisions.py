"""The dialogs that approve, reject, withdraw, apply and review a change."""

from collections.abc import Callable

from django import forms
from django.http import HttpResponse

from console.accounts.roles import Ability
from console.common.validation import parse
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.approvals import reading
from runs.approvals.models import Change
from runs.operations.approvals import deciding
from runs.operations.approvals.deciding import Comment, Justification


class CommentForm(Form):
    comment = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))


class ReasonForm(Form):
    comment = forms.CharField(label="Reason", widget=forms.Textarea({"rows": 2}))


def _dialog(
    ability: Ability,
    act: Callable[..., Change],
    title: str,
    text: str,
    *,
    button: str,
    outcome: str,
    danger: bool = False,
) -> Callable[[Request, int], HttpResponse]:
    """A view. `title` has {} for the change's number."""
    kind, schema = (ReasonForm, Justification) if act is deciding.apply_alone else (CommentForm, Comment)

    @requires(ability)
    def decide(request: Request, change_id: int) -> HttpResponse:
        change, form = reading.numbered(change_id), kind(posted(request))
        if form.is_valid():
            with form.showing_refusals():
                act(change, parse(schema, form.cleaned_data), by=request.user)
                return done(request, outcome, change.get_absolute_url())
        return form_dialog(
            request, form, title.format(change.pk), f"{change.title}.\n\n{text}", button=button, danger=danger
        )

    return decide


approve = _dialog(
    Ability.APPROVE,
    deciding.approve,
    "Approve change {}?",
    "It takes effect at once.",
    button="Approve and apply",
    outcome="Approved and applied.",
)
reject = _dialog(
    Ability.APPROVE,
    deciding.reject,
    "Reject change {}?",
    "Nothing changes. Say why, so that it can be put right.",
    button="Reject",
    outcome="Rejected.",
    danger=True,
)
withdraw = _dialog(
    Ability.OPERATE,
    deciding.withdraw,
    "Withdraw change {}?",
    "Nothing changes, and nobody can approve it any more.",
    button="Withdraw",
    outcome="Withdrawn.",
)
emergency = _dialog(
    Ability.ADMINISTER,
    deciding.apply_alone,
    "Apply change {} without approval?",
    "It takes effect at once. That raises an alert, shows in the auditors' report, and stays on the Dashboard "
    "until someone else has reviewed it.",
    button="Apply now",
    outcome="Applied. Someone else must review it.",
    danger=True,
)
review = _dialog(
    Ability.APPROVE,
    deciding.review,
    "Mark change {} as reviewed?",
    "This takes it off the Dashboard. It stays applied: to undo it, propose another change.",
    button="Mark as reviewed",
    outcome="Reviewed.",
)
