from typing import Any

import msgspec
from django.core import signing
from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.access import requires
from console.accounts.roles import Ability
from console.audit import chain, horizon
from console.errors import Invalid
from console.pages import Request, posted
from runs.seals import verifying
from runs.seals.forms import HeadForm
from runs.seals.verification import Verification

STEP_SECONDS = 1.5


@requires(Ability.AUDIT)
def verify(request: Request) -> HttpResponse:
    """Each reply asks for the next step, so that a long history shows its progress and outlasts no proxy's patience."""
    form = HeadForm(posted(request))
    context: dict[str, Any] = {"form": form, "head": chain.head()}
    if form.is_valid():
        with form.showing_refusals():
            verification = _carried(request) or Verification.expecting(form.cleaned_data["head"])
            verifying.verify(verification, STEP_SECONDS)
            carried = signing.dumps(msgspec.json.encode(verification).decode(), salt=__name__, compress=True)
            context |= {"verification": verification, "carried": carried, "pruned_before": horizon.current()}
    return render(request, "audit/verify.html", context)


def _carried(request: Request) -> Verification | None:
    if not (text := request.POST.get("carried")):
        return None
    try:
        return msgspec.json.decode(signing.loads(text, salt=__name__), type=Verification)
    except signing.BadSignature:
        raise Invalid("This check can't be carried on. Start it again.") from None
