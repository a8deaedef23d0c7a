from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from console.accounts import links, tokens, users
from console.accounts.models import Scope, Token, User
from console.accounts.roles import Ability, Role, allows
from console.accounts.tokens import NewToken
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.common.times import ZoneName
from console.common.validation import Document, parse
from console.db.paging import Page
from console.integrations import token_scopes
from console.pages.shared.responses import Request
from console.sso import passwords
from runs.operations.users import editing, effective_access

router = Router(tags=["People"], auth=Needs(Ability.ADMINISTER))
oneself = Needs(Ability.OWN_ACCOUNT)


class UserOut(Schema):
    username: str
    name: str
    roles: list[str]
    locked: bool
    service: bool
    time_zone: str


class ListedUser(UserOut):
    held_back_until: datetime | None = Field(description="After wrong passwords, at the address that they came from.")
    second_factor: bool = Field(validation_alias="has_factor")


class Preferences(Document):
    name: users.FullName | None = None
    time_zone: ZoneName | None = None


class RoleOut(Schema):
    name: Role
    description: str
    abilities: list[Ability]


class LinkOut(Schema):
    username: str
    url: str
    expires_at: datetime


class TokenOut(Schema):
    id: int
    name: str
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None
    issued_by: str
    scope: Scope
    integrations: list[str] = Field(description="Those that it may start. One that has been deleted is left out.")

    @staticmethod
    def resolve_integrations(token: Token) -> list[str]:
        return token_scopes.codes_of(token)


class IssuedToken(Schema):
    token: str
    expires_at: datetime | None
    scope: Scope
    integrations: list[str]


class AllowedOut(Schema):
    ability: Ability
    roles: list[str]


class GrantedOut(Schema):
    code: str = Field(alias="resource.code")
    why: list[str]


@dataclass  # there can be thousands, and a Schema takes far longer to make
class RunnableOut:
    integration: str
    runtime: str


@dataclass
class OwnedOut(RunnableOut):
    state: str
    obstacle: str | None


class ReachOut(Schema):
    abilities: list[AllowedOut]
    connections: list[GrantedOut]
    tables: list[GrantedOut]
    integrations: list[RunnableOut]
    schedules: list[OwnedOut]
    tokens: list[TokenOut]


@router.get("/users", response=Listing[ListedUser])
def list_users(request: Request, paging: Query[Paging]) -> Page[User]:
    page = paging.page(User.objects.select_related("factor"), "username")
    users.prefetch_throttling(page.items)
    return page


@router.post("/users", response={201: UserOut})
def add_user(request: Request, body: users.NewUser) -> User:
    return users.add(body, by=request.user)


@router.get("/users/{username}", response=UserOut)
def get_user(request: Request, response: HttpResponse, username: str) -> User:
    return _tagged(response, users.named(username))


@router.patch("/users/{username}", response=UserOut)
def change_user(request: Request, response: HttpResponse, username: str, body: users.UserChange, seen: IfMatch) -> User:
    return _tagged(response, editing.change(users.named(username), body, by=request.user, seen=seen))


@router.delete("/users/{username}", response={204: None})
def delete_user(
    request: Request,
    username: str,
    seen: IfMatch,
    hand_over_to: str | None = None,
    body: users.Leaving = users.Leaving(),
) -> None:
    """`hand_over_to` may be in the address or in the body."""
    successor = hand_over_to or body.hand_over_to
    editing.delete(users.named(username), hand_over_to=successor, by=request.user, seen=seen)


@router.post("/invitations", response={201: LinkOut})
def invite_user(request: Request, body: users.Person) -> links.IssuedLink:
    """Adds a user with no password, and returns the one-time link with which they choose one."""
    return passwords.invite(body, request.build_absolute_uri("/"), by=request.user)


@router.post("/users/{username}/link", response={201: LinkOut})
def issue_link(request: Request, username: str) -> links.IssuedLink:
    """A one-time link with which the user chooses a new password. It replaces any earlier link."""
    return passwords.issue_link(users.named(username), request.build_absolute_uri("/"), by=request.user)


@router.get("/users/{username}/tokens", response=Listing[TokenOut])
def list_tokens_of_user(request: Request, username: str, paging: Query[Paging]) -> Page[Token]:
    return paging.page(users.named(username).tokens.all(), "-id")


@router.post("/users/{username}/tokens", response={201: IssuedToken})
def issue_token_to_service_account(request: Request, username: str, body: NewToken) -> token_scopes.Issued:
    return token_scopes.issue(users.named(username), body, by=request.user)


@router.delete("/users/{username}/tokens/{token_id}", response={204: None})
def revoke_token_of_user(request: Request, username: str, token_id: int) -> None:
    tokens.revoke(tokens.numbered(users.named(username), token_id), by=request.user)


@router.get("/roles", auth=oneself, response=Listing[RoleOut])
def list_roles(request: Request) -> Page[RoleOut]:
    abilities = {role: [ability for ability in Ability if allows([role], ability)] for role in Role}
    return Page([RoleOut(name=role, description=role.label, abilities=abilities[role]) for role in Role])


@router.get("/preferences", auth=oneself, response=UserOut)
def get_preferences(request: Request, response: HttpResponse) -> User:
    return _tagged(response, request.user)


@router.patch("/preferences", auth=oneself, response=UserOut)
def change_preferences(request: Request, response: HttpResponse, body: Preferences, seen: IfMatch) -> User:
    change = parse(users.UserChange, body.model_dump())
    return _tagged(response, editing.change(request.user, change, by=request.user, seen=seen))


@router.get("/tokens", auth=oneself, response=Listing[TokenOut])
def list_tokens(request: Request, paging: Query[Paging]) -> Page[Token]:
    return paging.page(request.user.tokens.all(), "-id")


@router.post("/tokens", auth=oneself, response={201: IssuedToken})
def issue_token(request: Request, body: NewToken) -> token_scopes.Issued:
    """The new token expires no later than the one that asks for it."""
    return token_scopes.issue(request.user, body, by=request.user)


@router.delete("/tokens/{token_id}", auth=oneself, response={204: None})
def revoke_token(request: Request, token_id: int) -> None:
    tokens.revoke(tokens.numbered(request.user, token_id), by=request.user)


@router.get("/users/{username}/reach", response=ReachOut)
def get_reach(request: Request, username: str) -> dict[str, Any]:
    """What the user may do and use, and the schedules that would stop without them."""
    reached = effective_access.of(users.named(username))
    runnable = reached.integrations.values_list("integration__code", "runtime__code")
    owned = reached.schedules.values_list("deployment__integration__code", "deployment__runtime__code", "state", "pk")
    return reached._asdict() | {
        "integrations": [RunnableOut(integration=code, runtime=runtime) for code, runtime in runnable],
        "schedules": [
            OwnedOut(integration=code, runtime=runtime, state=state, obstacle=reached.skip_reasons.get(pk))
            for code, runtime, state, pk in owned
        ],
    }


def _tagged(response: HttpResponse, user: User) -> User:
    return tagged(response, users.snapshot(user), user)
