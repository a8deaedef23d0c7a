"""Our key pair, on a PGP connection's page."""

from django import forms
from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone

from console.accounts.roles import Ability
from console.common.errors import existing
from console.common.validation import parse
from console.connections import pgp_keys
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, download, posted
from runs.operations.connections import key_pairs


class KeyPairForm(Form):
    owner = forms.CharField(
        label="Name on the key", help_text="The other side sees it, as in Acme Payments <payments@example.com>."
    )


@requires(Ability.ADMINISTER)
def make(request: Request, code: str) -> HttpResponse:
    runtime, form = requested.runtime(request), KeyPairForm(posted(request))
    key_pairs.placed(code, runtime)
    if form.is_valid():
        with form.showing_refusals():
            key_pairs.make(code, runtime, parse(key_pairs.NewKeyPair, form.cleaned_data), by=request.user)
            page = reverse("connection", args=[code], query=request.GET)
            return done(request, "Made our key pair. Download the public key, and send it to them.", page)
    text = (
        "It lasts two years, and takes some seconds to make. The private key is stored encrypted and is never shown."
        "\n\nSave any changes to the settings first."
    )
    return form_dialog(request, form, "Make our key pair", text, button="Make the key pair")


@requires(Ability.ADMINISTER)
def public_key(request: Request, code: str) -> HttpResponse:
    keys = pgp_keys.held_in(key_pairs.placed(code, requested.runtime(request)), timezone.now())
    ours = existing(next((held.key for held in keys if held.is_ours), None), "The connection has no key of ours.")
    return download(ours.public_key, f"{code}-public-key.asc", "application/pgp-keys")
