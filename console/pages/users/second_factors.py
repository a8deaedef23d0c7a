"""What administrators do about second factors: require them, and reset one that is lost."""

from functools import partial

from django.http import HttpResponse

from console.accounts import factor_policy, users
from console.accounts.roles import Ability
from console.common.validation import parse
from console.factors import enrolment
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm, form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done
from console.pages.users.forms import roles_field


class PolicyForm(Form):
    roles = roles_field("Roles that need one")


@requires(Ability.ADMINISTER)
def require(request: Request) -> HttpResponse:
    snapshot = factor_policy.snapshot()
    form = edit_form(request, partial(PolicyForm, initial={"roles": factor_policy.roles()}), snapshot)
    if form.is_valid():
        with form.showing_refusals():
            factor_policy.change(parse(factor_policy.Policy, form.cleaned_data), by=request.user, seen=form.seen)
            return done(request, "Saved which roles need a second factor.")
    text = (
        "Whoever holds one of these roles and signs in with a password must set up an authenticator app before they "
        "can go on, even if they are signed in now. Their schedules and API tokens keep working."
    )
    return form_dialog(request, form, "Require a second factor", text, button="Save")


@requires(Ability.ADMINISTER)
def reset(request: Request, username: str) -> HttpResponse:
    user = users.named(username)

    def act() -> HttpResponse:
        enrolment.reset(user, by=request.user)
        return done(request, f"Reset the second factor of {user}.")

    text = (
        "Their app and recovery codes stop working, and their sign-ins end. Their password alone then signs them in, "
        "and they can set up a new phone.\n\nMake sure that it is really they who ask."
    )
    return confirm(request, act, f"Reset the second factor of {user}?", text, button="Reset")
