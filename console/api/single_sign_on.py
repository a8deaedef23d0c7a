from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from console.accounts import users
from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.db.paging import Page
from console.pages.shared.responses import Request, public_address
from console.sso import configuring, identities
from console.sso.configuring import ProviderChange
from console.sso.models import Applicant, Identity, Provider

router = Router(tags=["Single sign-on"], auth=Needs(Ability.ADMINISTER))


class ProviderOut(Schema):
    name: str
    issuer: str
    client_id: str
    has_client_secret: bool
    scopes: str
    trusted_certificate: str
    roles_claim: str
    role_map: dict[str, list[str]]
    enabled: bool
    required: bool
    emergency_administrators: list[str]
    redirect_uri: str = Field(description="To be registered at the provider.")
    tested_at: datetime | None


class IdentityOut(Schema):
    username: str = Field(alias="user.username")
    issuer: str
    subject: str


class ApplicantOut(Schema):
    id: int
    subject: str
    username: str
    name: str
    email: str
    roles: list[str]
    seen_at: datetime


@router.get("/single-sign-on", response=ProviderOut)
def get_single_sign_on(request: Request, response: HttpResponse) -> dict[str, Any]:
    return _tagged(request, response, Provider.current())


@router.patch("/single-sign-on", response=ProviderOut)
def change_single_sign_on(
    request: Request, response: HttpResponse, body: ProviderChange, seen: IfMatch
) -> dict[str, Any]:
    return _tagged(request, response, configuring.change(body, by=request.user, seen=seen))


@router.get("/single-sign-on/identities", response=Listing[IdentityOut])
def list_identities(request: Request, paging: Query[Paging]) -> Page[Identity]:
    return paging.page(Identity.objects.select_related("user"), "id")


@router.post("/users/{username}/identity", response={201: IdentityOut})
def link_user(request: Request, username: str, body: identities.NewIdentity) -> Identity:
    """Whoever the provider knows by this subject can then sign in as this user."""
    return identities.link(users.named(username), body.subject, by=request.user)


@router.delete("/users/{username}/identity", response={204: None})
def unlink_user(request: Request, username: str) -> None:
    identities.unlink(users.named(username), by=request.user)


@router.get("/single-sign-on/applicants", response=Listing[ApplicantOut])
def list_applicants(request: Request, paging: Query[Paging]) -> Page[Applicant]:
    """People who signed in at the provider, and are linked to no user."""
    return paging.page(Applicant.objects.all(), "-id")


@router.delete("/single-sign-on/applicants/{applicant_id}", response={204: None})
def dismiss_applicant(request: Request, applicant_id: int) -> None:
    identities.dismiss(identities.applicant(applicant_id), by=request.user)


def _tagged(request: Request, response: HttpResponse, provider: Provider) -> dict[str, Any]:
    facts = {
        "has_client_secret": bool(provider.secrets),
        "redirect_uri": public_address(request, "sso-return"),
        "tested_at": provider.tested_at,
    }
    return tagged(response, configuring.snapshot(provider), provider.document() | facts)
