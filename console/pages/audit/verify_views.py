from typing import Any

import msgspec
from django.core import signing
from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.audit import chain, retention_cutoff
from console.common.errors import Invalid
from console.pages.audit.verify_forms import HeadForm
from console.pages.shared.access import requires
from console.pages.shared.responses import Request, posted
from runs.seals import chain_walk
from runs.seals.result import Verification

STEP_SECONDS = 1.5

SALT = "runs.seals.views"


@requires(Ability.AUDIT)
def verify(request: Request) -> HttpResponse:
    """Each reply asks for the next step, so that a long history shows its progress and outlasts no proxy's patience."""
    form = HeadForm(posted(request))
    context: dict[str, Any] = {"form": form, "head": chain.head()}
    if form.is_valid():
        with form.showing_refusals():
            verification = _carried(request) or Verification.expecting(form.cleaned_data["head"])
            chain_walk.verify(verification, STEP_SECONDS)
            carried = signing.dumps(msgspec.json.encode(verification).decode(), salt=SALT, compress=True)
            context |= {"verification": verification, "carried": carried, "pruned_before": retention_cutoff.current()}
    return render(request, "audit/verify.html", context)


def _carried(request: Request) -> Verification | None:
    if not (text := request.POST.get("carried")):
        return None
    try:
        return msgspec.json.decode(signing.loads(text, salt=SALT), type=Verification)
    except signing.BadSignature:
        raise Invalid("This check can't be carried on. Start it again.") from None
