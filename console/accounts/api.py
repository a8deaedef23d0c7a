from datetime import datetime

from ninja import Query, Router, Schema, Status

from console.accounts import tokens, users
from console.accounts.models import Token, User
from console.accounts.roles import Ability
from console.api import Listing, Needs, Paging
from console.errors import NotFound
from console.pages import Request
from console.paging import Page, page_of
from console.times import ZoneName
from console.validation import Document, Name, parse

router = Router(tags=["People"], auth=Needs(Ability.ADMINISTER))
oneself = Needs(Ability.OWN_ACCOUNT)


class UserOut(Schema):
    username: str
    name: str
    roles: list[str]
    locked: bool
    time_zone: str


class Preferences(Document):
    name: users.FullName | None = None
    time_zone: ZoneName | None = None


class NewToken(Document):
    name: Name


class TokenOut(Schema):
    id: int
    name: str
    created_at: datetime


class IssuedToken(Schema):
    token: str


@router.get("/users", response=Listing[UserOut])
def list_users(request: Request, paging: Query[Paging]) -> Page[User]:
    return page_of(User.objects.all(), "username", **paging.dict())


@router.post("/users", response={201: UserOut})
def add_user(request: Request, body: users.NewUser) -> Status[User]:
    return Status(201, users.add(body, by=request.user))


@router.get("/users/{username}", response=UserOut)
def get_user(request: Request, username: str) -> User:
    return users.named(username)


@router.patch("/users/{username}", response=UserOut)
def change_user(request: Request, username: str, body: users.UserChange) -> User:
    return users.change(users.named(username), body, by=request.user)


@router.delete("/users/{username}", response={204: None})
def delete_user(request: Request, username: str) -> Status[None]:
    users.delete(users.named(username), by=request.user)
    return Status(204, None)


@router.get("/preferences", auth=oneself, response=UserOut)
def get_preferences(request: Request) -> User:
    return request.user


@router.patch("/preferences", auth=oneself, response=UserOut)
def change_preferences(request: Request, body: Preferences) -> User:
    return users.change(request.user, parse(users.UserChange, body.model_dump()), by=request.user)


@router.get("/tokens", auth=oneself, response=Listing[TokenOut])
def list_tokens(request: Request, paging: Query[Paging]) -> Page[Token]:
    return page_of(request.user.tokens.all(), "-id", **paging.dict())


@router.post("/tokens", auth=oneself, response={201: IssuedToken})
def issue_token(request: Request, body: NewToken) -> Status[IssuedToken]:
    return Status(201, IssuedToken(token=tokens.issue(request.user, body.name, by=request.user)))


@router.delete("/tokens/{token_id}", auth=oneself, response={204: None})
def revoke_token(request: Request, token_id: int) -> Status[None]:
    if not (token := request.user.tokens.filter(pk=token_id).first()):
        raise NotFound(f"You have no token {token_id}.")
    tokens.revoke(token, by=request.user)
    return Status(204, None)
