"""The dialog that acknowledges an item on the Dashboard, or all of one kind."""

from django import forms
from django.http import HttpResponse

from console.accounts.roles import Ability
from console.common.validation import parse
from console.common.wording import counted
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.dashboard import attention


class AcknowledgeForm(Form):
    note = forms.CharField(
        widget=forms.Textarea({"rows": 3, "autofocus": True}),
        help_text="What was done, or why nothing need be. Everyone sees it, and the audit trail keeps it.",
    )


@requires(Ability.INTERVENE)
def acknowledge(request: Request) -> HttpResponse:
    """The address names a kind and perhaps a subject. The form names the occurrence that the person was shown."""
    form = AcknowledgeForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            asked = parse(attention.Acknowledging, form.cleaned_data | {"id": request.POST.get("id", "")})
            count = len(attention.acknowledge(asked, by=request.user))
            return done(request, f"Acknowledged {counted(count, 'item')}.")
    now = attention.current()
    group = next((group for group in now.groups if group.kind == request.GET.get("kind")), None)
    if not group:
        id = ""
    elif subject := request.GET.get("subject"):
        own = [concern.id for concern in group.concerns if str(concern.subject.key) == subject]
        id = next((each for each in own if each == request.GET.get("id")), own[0] if own else "")
    else:
        id = group.id
    chosen = now.named(id)
    barred = "" if chosen else "That no longer needs attention: it has cleared, or was acknowledged."
    title = f"Acknowledge {len(chosen):,} items" if chosen[1:] else "Acknowledge"
    details = "dashboard/acknowledge.html"
    return form_dialog(request, form, title, button="Acknowledge", details=details, id=id, chosen=chosen, barred=barred)
