"""The settings of single sign-on, and the checks that keep a change from shutting every administrator out."""

import re
from typing import Annotated, Any

from django.db import transaction
from django.utils import timezone
from pydantic import AfterValidator, Field, StringConstraints

from console.accounts import users
from console.accounts.models import SignIn, User
from console.accounts.roles import Role
from console.audit import trail
from console.common.errors import Conflict, Invalid, not_found_at
from console.common.validation import Document, Name, one_line
from console.connections.encryption import encrypt
from console.connectors.base import Secret
from console.connectors.network import Certificate
from console.db.optimistic_locking import Seen, Snapshot
from console.sso import passwords
from console.sso.addresses import DISCOVERY, secure
from console.sso.claims import Claims
from console.sso.models import Applicant, Identity, Provider

GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def _issuer(url: str) -> str:
    """Providers' consoles mostly show the address of the discovery document, so that will do too."""
    if "?" in url or "#" in url:
        raise ValueError("End the address before its ? or #.")
    return url and secure(url.rstrip("/").removesuffix(DISCOVERY))


def _scopes(text: str) -> str:
    return " ".join(dict.fromkeys(["openid", *text.replace(",", " ").split()]))


def _tidy_map(role_map: dict[Role, list[str]]) -> dict[Role, list[str]]:
    """Names match exactly, since two groups may differ only in case. An object ID is sent in lower case."""
    tidy = {
        role: sorted({group.lower() if GUID.fullmatch(group) else group for group in role_map.get(role, ()) if group})
        for role in Role
    }
    return {role: groups for role, groups in tidy.items() if groups}


Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=490), AfterValidator(one_line)]
Scopes = Annotated[Line, AfterValidator(_scopes)]
RoleMap = Annotated[dict[Role, Annotated[list[Line], Field(max_length=1000)]], AfterValidator(_tidy_map)]


class ProviderChange(Document):
    """What is left out stays as it is."""

    name: Name | None = Field(None, description="The button says “Sign in with” and this.")
    issuer: Annotated[Line, AfterValidator(_issuer)] | None = None
    client_id: Line | None = None
    client_secret: Secret | None = None
    scopes: Scopes | None = None
    trusted_certificate: Certificate | None = None
    roles_claim: Annotated[Line, Field(max_length=200)] | None = Field(None, description="Empty: given in Tickwell.")
    role_map: RoleMap | None = Field(None, description="For each role, the groups or app roles that give it.")
    enabled: bool | None = None
    required: bool | None = None
    emergency_administrators: Annotated[list[users.Username], Field(max_length=20)] | None = None


def snapshot(provider: Provider) -> Snapshot:
    return Snapshot([provider.document(), provider.secrets], str(provider), ["sso.change"])


@transaction.atomic
def change(new: ProviderChange, *, by: User | None, seen: Seen = None) -> Provider:
    provider = locked()
    snapshot(provider).require(seen)
    before, client = provider.document(), provider.client
    apart = {"client_secret", "emergency_administrators"}
    for name, value in new.model_dump(mode="json", exclude_none=True, exclude=apart).items():
        setattr(provider, name, value)
    secret = _replace_secret(provider, new, before)
    if provider.client != client:
        provider.tested_at = None
    _require_whole(provider)
    provider.save()
    if new.emergency_administrators is not None:
        provider.emergency_administrators.set(_administrators(new.emergency_administrators))
    if provider.required:
        _require_way_in(provider, by, is_new=not before["required"])
        passwords.end_barred_sign_ins()
    if provider.issuer != before["issuer"]:
        Applicant.objects.all().delete()
    if provider.issuer != before["issuer"] or not provider.enabled:
        _end_its_sign_ins(by)
    if (after := provider.document() | secret) != before:
        trail.record(by, "sso.change", provider, before=before, after=after)
    return provider


@transaction.atomic
def record_test(tested: Provider, claims: Claims, *, by: User) -> None:
    """A sign-in at the provider has worked."""
    if locked().client == tested.client:
        Provider.objects.update(tested_at=timezone.now())
    trail.record(by, "sso.test", tested, after={"issuer": tested.issuer, "subject": claims.subject})


def exempt(user: User) -> bool:
    """The way back in, for whoever has the server. Returns whether it had to make them an emergency administrator."""
    if passwords.are_allowed(user.username) or not user.administers:
        return False
    names = [other.username for other in locked().emergency_administrators.all() if other.administers]
    change(ProviderChange.model_construct(emergency_administrators=[*names, user.username]), by=None)
    return True


def locked() -> Provider:
    """The administrators' rows are its lock. Taking one's role away locks them too, so the two can't cross."""
    users.lock_rows()
    return Provider.current()


def _replace_secret(provider: Provider, new: ProviderChange, before: dict[str, Any]) -> dict[str, str]:
    """Returns what the audit entry says of it."""
    secret = new.client_secret.get_secret_value().strip() if new.client_secret else ""
    if secret or (provider.secrets and not provider.issuer):
        provider.secrets = encrypt({"client_secret": secret} if provider.issuer else {})
        return {"client_secret": "(changed)"}
    if provider.secrets and any(getattr(provider, name) != before[name] for name in ("issuer", "trusted_certificate")):
        raise Invalid.at("client_secret", "Enter it again, since you have changed where it is sent.")
    return {}


def _end_its_sign_ins(by: User | None) -> None:
    """The provider may have been given up because it let the wrong people in. Whoever is mending that stays."""
    SignIn.objects.filter(method=SignIn.Method.SSO).exclude(pk=by.sign_in.pk if by and by.sign_in else 0).delete()


def _require_whole(provider: Provider) -> None:
    if provider.enabled and not provider.is_set_up:
        raise Invalid.at("enabled", "Single sign-on can be on only with an issuer, a client ID and a client secret.")
    if provider.required and not provider.enabled:
        raise Invalid.at("required", "Single sign-on can't be both off and required.")
    if provider.roles_claim and not provider.role_map:
        raise Invalid.at("role_map", "Name a group for at least one role, or every sign-in would take all roles away.")
    if provider.role_map and not provider.roles_claim:
        raise Invalid.at("roles_claim", "Name the claim that holds these groups, or remove them.")


def _administrators(names: list[str]) -> list[User]:
    with not_found_at("emergency_administrators"):
        named = [users.named(name) for name in names]
    for user in named:
        if user.service or not user.administers:
            raise Invalid.at("emergency_administrators", f"{user} is not an administrator who could sign in.")
    return named


def _require_way_in(provider: Provider, by: User | None, *, is_new: bool) -> None:
    if by and not passwords.emergency_administrators():
        raise Invalid.at(
            "emergency_administrators", "Name at least one who has a password, for when the provider is down."
        )
    if is_new and not provider.tested_at:
        raise Conflict.at("required", "Test these settings on the Single sign-on page before you require them.")
    is_barred = by and not by.service and not passwords.are_allowed(by.username)
    if is_barred and not Identity.objects.filter(user=by, issuer=provider.issuer).exists():
        raise Conflict.at(
            "emergency_administrators",
            "You could not sign in again. Name yourself as an emergency administrator, or first link your own user.",
        )
