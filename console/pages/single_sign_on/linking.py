"""The dialogs with which an administrator links users to accounts at the provider."""

from django.http import HttpResponse

from console.accounts import users
from console.accounts.roles import Ability
from console.common.errors import not_found_at
from console.common.validation import parse
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm, form_dialog
from console.pages.shared.responses import Request, done, posted
from console.pages.single_sign_on import forms
from console.sso import identities
from console.sso.models import Provider


@requires(Ability.ADMINISTER)
def link(request: Request, username: str) -> HttpResponse:
    user, form = users.named(username), forms.SubjectForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            identities.link(user, parse(identities.NewIdentity, form.cleaned_data).subject, by=request.user)
            return done(request, f"Linked {user}.")
    text = (
        f"Whoever the provider knows by this subject can then sign in as {user}.\n\n"
        "If you don't know it, they can link their own user in Preferences."
    )
    return form_dialog(request, form, f"Link {user} to single sign-on", text, button="Link")


@requires(Ability.ADMINISTER)
def unlink(request: Request, username: str) -> HttpResponse:
    user = users.named(username)

    def act() -> HttpResponse:
        identities.unlink(user, by=request.user)
        return done(request, f"Unlinked {user}.")

    text = (
        f"Their account at the provider no longer signs in as {user}, and the sign-ins that it made end. "
        "Their roles, tokens and schedules stay. To shut them out, lock them instead."
    )
    return confirm(request, act, f"Unlink {user}?", text, button="Unlink")


@requires(Ability.ADMINISTER)
def link_applicant(request: Request, applicant_id: int) -> HttpResponse:
    applicant = identities.applicant(applicant_id)
    form = forms.ExistingUserForm(Provider.current(), posted(request))
    if form.is_valid():
        with form.showing_refusals():
            with not_found_at("username"):
                user = users.named(form.cleaned_data["username"])
            identities.link(user, applicant.subject, by=request.user)
            return done(request, f"Linked {user}. They can sign in now.")
    text = (
        "They can then sign in as that user, with its connections and schedules. People can often choose their own "
        "name at a provider, so make sure with them that this attempt was theirs."
    )
    return form_dialog(request, form, f"Link {applicant} to a user", text, button="Link")


@requires(Ability.ADMINISTER)
def add_applicant(request: Request, applicant_id: int) -> HttpResponse:
    applicant = identities.applicant(applicant_id)
    initial = {"username": applicant.username, "name": applicant.name, "time_zone": request.user.time_zone}
    form = forms.ApplicantForm(posted(request), initial=initial | {"roles": applicant.roles})
    if form.is_valid():
        with form.showing_refusals():
            user = identities.add_user(parse(users.Person, form.cleaned_data), applicant.subject, by=request.user)
            return done(request, f"Added {user}.")
    text = "At each sign-in, their roles are replaced by those of their groups." * bool(Provider.current().roles_claim)
    return form_dialog(request, form, f"Add {applicant} as a new user", text, button="Add user")


@requires(Ability.ADMINISTER)
def dismiss(request: Request, applicant_id: int) -> HttpResponse:
    applicant = identities.applicant(applicant_id)

    def act() -> HttpResponse:
        identities.dismiss(applicant, by=request.user)
        return done(request, f"Dismissed {applicant}.")

    return confirm(request, act, f"Dismiss {applicant}?", "They are listed again if they try again.", button="Dismiss")
