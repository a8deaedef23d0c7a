"""Linking users with their accounts at the provider, and the applicants who wait for that."""

from datetime import datetime, timedelta
from typing import Annotated

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from console.accounts import users
from console.accounts.models import SignIn, User
from console.accounts.roles import Role
from console.audit import trail
from console.common.errors import Conflict, existing
from console.common.validation import Document
from console.sso import configuring
from console.sso.claims import Claims
from console.sso.models import Applicant, Identity, Provider

APPLICANTS_KEPT_FOR = timedelta(days=30)
MAX_APPLICANTS = 1000  # the newest. With some providers, anyone in the world can become one.


class NewIdentity(Document):
    subject: Annotated[configuring.Line, Field(min_length=1, max_length=255, description="The provider's `sub` claim.")]


def of(user: User) -> Identity | None:
    return Identity.objects.filter(user=user).first()


def known_as(provider: Provider, subject: str) -> Identity | None:
    return Identity.objects.filter(issuer=provider.issuer, subject=subject).select_related("user").first()


def name_of(provider: Provider, claims: Claims) -> str:
    """For the audit trail, where a name from the provider must not pass for a user's."""
    identity = known_as(provider, claims.subject)
    return identity.user.username if identity else f"{claims.username or claims.subject} (not linked)"


@transaction.atomic
def link(user: User, subject: str, *, by: User) -> Identity:
    """From now on, whoever the provider knows by this subject signs in as this user."""
    user, provider = users.lock_row(user), Provider.current()
    if not provider.issuer:
        raise Conflict("Set up single sign-on first.")
    if user.service:
        raise Conflict("A service account can't sign in, so it can't be linked.")
    if taken := known_as(provider, subject):
        raise Conflict.at("subject", f"That account is already linked to {taken.user}.")
    if former := of(user):
        if former.issuer == provider.issuer:
            raise Conflict(f"{user} is already linked to another account. Unlink them first.")
        unlink(user, by=by)
    Applicant.objects.filter(issuer=provider.issuer, subject=subject).delete()
    if by.pk and by != user:  # an administrator, who could have named an account of their own
        User.objects.filter(pk=user.pk).update(**users.password_reset(users.person_behind(by)))
    trail.record(by, "identity.link", user, after={"issuer": provider.issuer, "subject": subject})
    return Identity.objects.create(user=user, issuer=provider.issuer, subject=subject)


@transaction.atomic
def unlink(user: User, *, by: User) -> None:
    identity = existing(of(users.lock_row(user)), f"{user} is not linked to an account at the provider.")
    identity.delete()
    user.sign_ins.filter(method=SignIn.Method.SSO).delete()
    trail.record(by, "identity.unlink", user, before={"issuer": identity.issuer, "subject": identity.subject})


@transaction.atomic
def add_user(person: users.Person, subject: str, *, by: User) -> User:
    user = users.add(users.NewUser(**person.model_dump()), by=by)
    link(user, subject, by=by)
    return user


def note_applicant(provider: Provider, claims: Claims, roles: list[Role]) -> None:
    facts = {"username": claims.username, "name": claims.text("name"), "email": claims.text("email"), "roles": roles}
    Applicant.objects.update_or_create(
        issuer=provider.issuer, subject=claims.subject, defaults=facts | {"seen_at": timezone.now()}
    )
    Applicant.objects.exclude(pk__in=Applicant.objects.order_by("-seen_at")[:MAX_APPLICANTS]).delete()


def applicant(number: int) -> Applicant:
    return existing(Applicant.objects.filter(pk=number).first(), "That person has been dealt with meanwhile.")


@transaction.atomic
def dismiss(waiting: Applicant, *, by: User) -> None:
    waiting.delete()
    trail.record(by, "identity.dismiss", f"{waiting} (not linked)", before={"subject": waiting.subject})


def expired_applicants(now: datetime) -> QuerySet[Applicant]:
    return Applicant.objects.filter(seen_at__lt=now - APPLICANTS_KEPT_FOR)
