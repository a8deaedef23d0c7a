from typing import Any

import msgspec
from django import forms
from django.core import signing
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.audit import chain, retention_cutoff, wording
from console.audit_reading import exports, reading
from console.audit_reading.filters import EntryFilters
from console.common.errors import Invalid
from console.common.validation import parse
from console.db.paging import page_of
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.forms import Form
from console.pages.shared.period_fields import EndField, StartField
from console.pages.shared.responses import Request, posted
from runs.seals import chain_walk
from runs.seals.result import Verification

STEP_SECONDS = 1.5
SALT = "audit verification"


class TrailForm(Form):
    actor = forms.CharField(required=False, label="Who", widget=forms.TextInput({"placeholder": "Anyone"}))
    action = forms.CharField(required=False, widget=forms.Select(choices=wording.choices()))
    target = forms.CharField(required=False, label="About", widget=forms.TextInput({"placeholder": "Name or code"}))
    since = StartField()
    until = EndField()

    def filters(self) -> EntryFilters:
        return parse(EntryFilters, self.require_valid())


class HeadForm(Form):
    head = forms.CharField(
        required=False,
        label="An earlier check code (optional)",
        help_text="From your last check, or the foot of a report. It shows whether the trail was rewritten since.",
        widget=forms.TextInput({"class": "mono", "autocomplete": "off", "spellcheck": "false"}),
    )


@requires(Ability.AUDIT)
def trail(request: Request) -> HttpResponse:
    form = TrailForm(request.GET)
    context = {"form": form, "head": chain.head()}
    if form.is_valid():
        with form.showing_refusals():
            (filters := form.filters()).require_known()
            page = page_of(filters.worth_reading(), "-id", cursor=request.GET.get("cursor"))
            context |= {"page": page, "rows": reading.of(page.items)}
    return render(request, "audit/trail.html", context)


@requires(Ability.AUDIT)
def export_trail(request: Request) -> StreamingHttpResponse:
    return requested.export(request, exports.of_trail, TrailForm(request.GET).filters())


@requires(Ability.AUDIT)
def verify(request: Request) -> HttpResponse:
    """Each reply asks for the next step, so that a long history shows its progress and hits no proxy's timeout."""
    form = HeadForm(posted(request))
    context: dict[str, Any] = {"form": form, "head": chain.head()}
    if form.is_valid():
        with form.showing_refusals():
            verification = _verification_so_far(request) or Verification.expecting(form.cleaned_data["head"])
            chain_walk.verify(verification, STEP_SECONDS)
            carried = signing.dumps(msgspec.json.encode(verification).decode(), salt=SALT, compress=True)
            context |= {"verification": verification, "carried": carried, "pruned_before": retention_cutoff.current()}
    return render(request, "audit/verify.html", context)


def _verification_so_far(request: Request) -> Verification | None:
    if not (text := request.POST.get("carried")):
        return None
    try:
        return msgspec.json.decode(signing.loads(text, salt=SALT), type=Verification)
    except signing.BadSignature:
        raise Invalid("This check can't be carried on. Start it again.") from None
