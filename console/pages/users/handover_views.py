"""A user's page, and the dialogs that can stop their schedules or hand them over."""

from functools import partial

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from console.accounts import users
from console.accounts.models import User
from console.accounts.roles import Ability
from console.common.validation import parse
from console.db.paging import first_of, page_of
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done, posted
from console.pages.users.handover_forms import ChangeRunAsForm, EditForm, HandoverForm, LeavingForm
from runs.operations import stoppages
from runs.operations.users import editing, effective_access, handover


@requires(Ability.ADMINISTER)
def show(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    reached = effective_access.of(user)
    page = page_of(reached.schedules, "sort_name", "deployment_id", cursor=request.GET.get("cursor"), limit=25)
    context = {
        "person": user,
        "reach": reached,
        "page": page,
        "schedules": [(schedule, reached.obstacles.get(schedule.pk)) for schedule in page.items],
        "runnable": first_of(reached.integrations),
    }
    return render(request, "users/user.html", context)


@requires(Ability.ADMINISTER)
def edit(request: Request, username: str) -> HttpResponse:
    return _change(request, users.named(username), EditForm, "users/edit.html", "Saved {}.")


@requires(Ability.ADMINISTER)
def lock(request: Request, username: str) -> HttpResponse:
    return _change(request, users.named(username), LeavingForm, "users/lock.html", "Locked {}.", locked=True)


@requires(Ability.ADMINISTER)
def hand_over(request: Request, username: str) -> HttpResponse:
    return _change(request, users.named(username), HandoverForm, "users/hand_over.html", "")


@requires(Ability.ADMINISTER)
def delete(request: Request, username: str) -> HttpResponse:
    user = users.named(username)
    work = handover.work_of(user)
    form = LeavingForm(work, posted(request))
    if form.is_valid():
        with form.showing_refusals():
            successor = parse(users.Leaving, form.answers()).hand_over_to
            with stoppages.refused_unless(form.lets_them_stop or form.accepted):
                editing.delete(user, hand_over_to=successor, by=request.user)
            return done(request, _noting(successor, f"Deleted {user}."), reverse("users"))
    return render(request, "users/delete.html", {"form": form, "person": user, "work": work})


@requires(Ability.ADMINISTER)
def change_run_as(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    form = ChangeRunAsForm(handover.able_to_run([deployment]), posted(request))
    if form.is_valid():
        with form.showing_refusals():
            schedule = handover.change_run_as(deployment, form.cleaned_data["run_as"], by=request.user)
            return done(request, f"The schedule {schedule.name} now runs as {schedule.run_as}.")
    return render(request, "users/run_as.html", {"form": form, "deployment": deployment})


def _change(
    request: Request, user: User, kind: type[LeavingForm], template: str, message: str, **fields: bool
) -> HttpResponse:
    work = handover.work_of(user)
    form = edit_form(
        request, partial(kind, work, initial={"name": user.name, "roles": user.roles}), users.snapshot(user)
    )
    if form.is_valid():
        with form.showing_refusals():
            change = parse(users.UserChange, form.answers() | fields)
            with stoppages.refused_unless(form.lets_them_stop or form.accepted):
                editing.change(user, change, by=request.user, seen=form.seen)
            if user == request.user and not user.may(Ability.ADMINISTER):
                return done(request, "Saved. You are no longer an administrator.", reverse("preferences"))
            return done(request, _noting(change.hand_over_to, message.format(user)))
    return render(request, template, {"form": form, "person": user, "work": work})


def _noting(successor: str | None, message: str) -> str:
    return f"{message} Their schedules now run as {successor}.".strip() if successor else message
