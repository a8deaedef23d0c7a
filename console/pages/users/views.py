"""The Users and Roles pages, a user's page, and the dialogs that add, change and delete users."""

from functools import partial
from typing import Any

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from console.accounts import factor_policy, users
from console.accounts.models import User
from console.accounts.roles import Ability, Role, allows
from console.common.validation import parse
from console.db.paging import first_of, page_of
from console.integrations import token_scopes
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm, form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from console.pages.users import forms
from console.sso import identities, passwords
from runs.operations import stoppages
from runs.operations.users import editing, effective_access, handover

LEAVING: dict[str, Any] = {"danger": True, "details": "users/leaving.html"}


@requires(Ability.ADMINISTER)
def index(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    found = User.objects.filter(Q(username__icontains=search) | Q(name__icontains=search))
    page = page_of(found.select_related("link", "factor", "identity"), "username", cursor=request.GET.get("cursor"))
    users.prefetch_throttling(page.items)
    return render(request, "users/users.html", {"page": page, "owing": factor_policy.owing(page.items)})


@requires(Ability.OWN_ACCOUNT)
def roles(request: Request) -> HttpResponse:
    rows = [(ability, [allows([role], ability) for role in Role]) for ability in Ability]
    return render(
        request, "users/roles.html", {"roles": list(Role), "rows": rows, "factor_roles": factor_policy.roles()}
    )


@requires(Ability.ADMINISTER)
def add(request: Request) -> HttpResponse:
    form = forms.NewUserForm(posted(request), initial={"time_zone": request.user.time_zone})
    if form.is_valid():
        with form.showing_refusals():
            user = users.add(parse(users.NewUser, form.cleaned_data), by=request.user)
            return done(request, f"Added {user}.")
    return _new_user_dialog(request, form, title="Add a user", button="Add user")


@requires(Ability.ADMINISTER)
def add_service_account(request: Request) -> HttpResponse:
    form = forms.ServiceAccountForm(posted(request), initial={"roles": [Role.USER]})
    if form.is_valid():
        with form.showing_refusals():
            user = users.add(parse(users.NewUser, form.cleaned_data | {"service": True}), by=request.user)
            return done(request, f"Added the service account {user}.", user.get_absolute_url())
    text = "It owns schedules and API tokens, so that they don't depend on one person. It can't sign in."
    return _new_user_dialog(request, form, title="Add a service account", text=text, button="Add")


@requires(Ability.ADMINISTER)
def invite(request: Request) -> HttpResponse:
    form = forms.InvitationForm(posted(request), initial={"time_zone": request.user.time_zone})
    if form.is_valid():
        with form.showing_refusals():
            person = parse(users.Person, form.cleaned_data)
            link = passwords.invite(person, request.build_absolute_uri("/"), by=request.user)
            return render(request, "users/link_issued.html", {"link": link})
    text = "You get a link to pass on, with which they choose their own password."
    return _new_user_dialog(request, form, title="Invite a user", text=text, button="Create link")


@requires(Ability.ADMINISTER)
def issue_link(request: Request, username: str) -> HttpResponse:
    user = users.named(username)

    def act() -> HttpResponse:
        link = passwords.issue_link(user, request.build_absolute_uri("/"), by=request.user)
        return render(request, "users/link_issued.html", {"link": link})

    title = f"Reset the password of {user}?" if user.can_sign_in else f"Invite {user} again?"
    if identities.of(user) and not user.can_sign_in:
        title = f"Give {user} a password?"
    text = "You get a link to pass on, with which they choose a password. Any earlier link of theirs stops working."
    if user.can_sign_in:
        text += "\n\nTheir password and sign-ins work until the link is used. To shut them out now, lock them instead."
    if user.has_factor:
        text += "\n\nThey will still need their second factor to sign in."
    return confirm(request, act, title, text, button="Create link", danger=False)


@requires(Ability.ADMINISTER)
@require_POST
def unlock(request: Request, username: str) -> HttpResponse:
    user = editing.change(users.named(username), users.UserChange(locked=False), by=request.user)
    return done(request, f"Unlocked {user}.")


@requires(Ability.ADMINISTER)
def show(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    reached = effective_access.of(user)
    page = page_of(reached.schedules, "sort_name", "deployment_id", cursor=request.GET.get("cursor"), limit=25)
    context = {
        "person": user,
        "reach": reached,
        "tokens": token_scopes.listed(user),
        "page": page,
        "schedules": [(schedule, reached.skip_reasons.get(schedule.pk)) for schedule in page.items],
        "runnable": first_of(reached.integrations),
    }
    return render(request, "users/user.html", context)


@requires(Ability.ADMINISTER)
def edit(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    dialog = partial(form_dialog, title=f"Edit {user}", button="Save", details="users/role_warning.html")
    return _change(request, user, forms.EditForm, dialog, "Saved {}.")


@requires(Ability.ADMINISTER)
def lock(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    text = "Their sign-ins, API tokens and one-time link end at once. Unlocking brings none of these back."
    dialog = partial(form_dialog, title=f"Lock {user}?", text=text, button="Lock", **LEAVING)
    return _change(request, user, forms.LeavingForm, dialog, "Locked {}.", locked=True)


@requires(Ability.ADMINISTER)
def hand_over(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    title = f"Hand over the schedules of {user}"
    text = (
        "From their next due time they run with the other user's access. They keep their rhythm and their parameters."
    )
    dialog = partial(form_dialog, title=title, text=text, button="Hand over", details="users/work.html")
    return _change(request, user, forms.HandoverForm, dialog, "")


@requires(Ability.ADMINISTER)
def delete(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    work = handover.work_of(user)
    form = forms.LeavingForm(work, posted(request))
    if form.is_valid():
        with form.showing_refusals():
            successor = parse(users.Leaving, form.answers()).hand_over_to
            with stoppages.refused_unless(form.lets_them_stop or form.accepted):
                editing.delete(user, hand_over_to=successor, by=request.user)
            return done(request, _with_handover(successor, f"Deleted {user}."), reverse("users"))
    text = "Their sign-ins and API tokens end at once. Run history and the audit trail keep their name. "
    text += "This can't be undone."
    return form_dialog(request, form, f"Delete {user}?", text, button="Delete", person=user, work=work, **LEAVING)


def _new_user_dialog(request: Request, form: Form, **words: str) -> HttpResponse:
    return render(request, "users/new_user.html", {"form": form, **words})


def _change(
    request: Request,
    user: User,
    kind: type[forms.LeavingForm],
    dialog: partial[HttpResponse],
    message: str,
    **fields: bool,
) -> HttpResponse:
    work = handover.work_of(user)
    make = partial(kind, work, initial={"name": user.name, "roles": user.roles})
    form = edit_form(request, make, users.snapshot(user))
    if form.is_valid():
        with form.showing_refusals():
            change = parse(users.UserChange, form.answers() | fields)
            with stoppages.refused_unless(form.lets_them_stop or form.accepted):
                editing.change(user, change, by=request.user, seen=form.seen)
            if user == request.user and not user.may(Ability.ADMINISTER):
                return done(request, "Saved. You are no longer an administrator.", reverse("preferences"))
            return done(request, _with_handover(change.hand_over_to, message.format(user)))
    return dialog(request, form, person=user, work=work)


def _with_handover(successor: str | None, message: str) -> str:
    return f"{message} Their schedules now run as {successor}.".strip() if successor else message
