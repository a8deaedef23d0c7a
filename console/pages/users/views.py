"""The Users and Roles pages. What can stop a user's schedules is in `runs.people`."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from console.accounts import links, users
from console.accounts.models import User
from console.accounts.roles import Ability, Role, allows
from console.common.validation import parse
from console.db.paging import page_of
from console.pages.shared.access import requires
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from console.pages.users.forms import InvitationForm, NewUserForm, ServiceAccountForm
from runs.operations.users import editing


@requires(Ability.ADMINISTER)
def index(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    found = User.objects.filter(Q(username__icontains=search) | Q(name__icontains=search))
    page = page_of(found.select_related("link"), "username", cursor=request.GET.get("cursor"))
    users.note_held_back(page.items)
    return render(request, "users/users.html", {"page": page})


@requires(Ability.OWN_ACCOUNT)
def roles(request: Request) -> HttpResponse:
    rows = [(ability, [allows([role], ability) for role in Role]) for ability in Ability]
    return render(request, "users/roles.html", {"roles": list(Role), "rows": rows})


@requires(Ability.ADMINISTER)
def add(request: Request) -> HttpResponse:
    form = NewUserForm(posted(request), initial={"time_zone": request.user.time_zone})
    if form.is_valid():
        with form.showing_refusals():
            user = users.add(parse(users.NewUser, form.cleaned_data), by=request.user)
            return done(request, f"Added {user}.")
    return render(request, "users/add_user.html", {"form": form})


@requires(Ability.ADMINISTER)
def add_service_account(request: Request) -> HttpResponse:
    form = ServiceAccountForm(posted(request), initial={"roles": [Role.USER]})
    if form.is_valid():
        with form.showing_refusals():
            user = users.add(parse(users.NewUser, form.cleaned_data | {"service": True}), by=request.user)
            return done(request, f"Added the service account {user}.", user.get_absolute_url())
    return render(request, "users/add_service_account.html", {"form": form})


@requires(Ability.ADMINISTER)
def invite(request: Request) -> HttpResponse:
    form = InvitationForm(posted(request), initial={"time_zone": request.user.time_zone})
    if form.is_valid():
        with form.showing_refusals():
            person = parse(users.Person, form.cleaned_data)
            link = links.invite(person, request.build_absolute_uri("/"), by=request.user)
            return render(request, "users/link_issued.html", {"link": link})
    return render(request, "users/invite.html", {"form": form})


@requires(Ability.ADMINISTER)
def issue_link(request: Request, username: str) -> HttpResponse:
    user, form = users.named(username), Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            link = links.issue(user, request.build_absolute_uri("/"), by=request.user)
            return render(request, "users/link_issued.html", {"link": link})
    return render(request, "users/issue_link.html", {"form": form, "person": user})


@requires(Ability.ADMINISTER)
@require_POST
def unlock(request: Request, username: str) -> HttpResponse:
    user = editing.change(users.named(username), users.UserChange(locked=False), by=request.user)
    return done(request, f"Unlocked {user}.")
