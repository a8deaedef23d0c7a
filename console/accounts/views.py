"""The Users page."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from console.accounts import users
from console.accounts.access import requires
from console.accounts.forms import NewUserForm, UserForm
from console.accounts.models import User
from console.accounts.roles import Ability
from console.forms import Form
from console.pages import Request, done, posted
from console.paging import page_of
from console.validation import parse


@requires(Ability.ADMINISTER)
def index(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    found = User.objects.filter(Q(username__icontains=search) | Q(name__icontains=search))
    page = page_of(found, "username", cursor=request.GET.get("cursor"))
    return render(request, "accounts/users.html", {"page": page})


@requires(Ability.ADMINISTER)
def add(request: Request) -> HttpResponse:
    form = NewUserForm(posted(request), initial={"time_zone": request.user.time_zone})
    if form.is_valid():
        with form.showing_refusals():
            user = users.add(parse(users.NewUser, form.cleaned_data), by=request.user)
            return done(request, f"Added {user}.")
    return render(request, "accounts/add_user.html", {"form": form})


@requires(Ability.ADMINISTER)
def edit(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    form = UserForm(posted(request), initial={"name": user.name, "roles": user.roles})
    if form.is_valid():
        with form.showing_refusals():
            users.change(user, parse(users.UserChange, form.cleaned_data), by=request.user)
            return done(request, f"Saved {user}.")
    return render(request, "accounts/edit_user.html", {"form": form, "person": user})


@requires(Ability.ADMINISTER)
def lock(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    form = Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            users.change(user, users.UserChange(locked=True), by=request.user)
            return done(request, f"Locked {user}.")
    return render(request, "accounts/lock_user.html", {"form": form, "person": user})


@requires(Ability.ADMINISTER)
@require_POST
def unlock(request: Request, username: str) -> HttpResponse:
    user = users.change(users.named(username), users.UserChange(locked=False), by=request.user)
    return done(request, f"Unlocked {user}.")


@requires(Ability.ADMINISTER)
def delete(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    form = Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            users.delete(user, by=request.user)
            return done(request, f"Deleted {user}.")
    return render(request, "accounts/delete_user.html", {"form": form, "person": user})
