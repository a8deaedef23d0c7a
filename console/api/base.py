"""The authentication, paging and list shapes that every resource shares."""

from typing import Annotated, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Schema
from ninja.security import HttpBearer

from console.accounts import tokens
from console.accounts.models import User
from console.accounts.roles import Ability
from console.api import scopes
from console.common.errors import TooLarge
from console.db.paging import M, Page, page_of

NO_TOKEN = "Send a valid API token: Authorization: Bearer TOKEN."

Item = TypeVar("Item")


class Needs(HttpBearer):
    """An operation's `auth`: a valid token, of a user whose roles give the ability, and with a scope that allows it.

    `max_bytes` raises the limit on the size of the body, for a user who passes those checks.
    """

    def __init__(self, ability: Ability, *, max_bytes: int = 0) -> None:
        super().__init__()
        self.ability, self.max_bytes = ability, max_bytes

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := tokens.owner(token):
            request.user = user
            scopes.require(request, user)
            user.require(self.ability)
            if self.max_bytes:
                self._read_body(request)
        return user

    def _read_body(self, request: HttpRequest) -> None:
        body = request.read(self.max_bytes + 1)
        if len(body) > self.max_bytes:
            raise TooLarge(f"The request is larger than {self.max_bytes // 10**6} MB.")
        request._body = body  # Django has no limit for one view alone


class Paging(Schema):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    cursor: str | None = None

    def page(self, rows: QuerySet[M], *order: str, source: QuerySet[M] | None = None) -> Page[M]:
        return page_of(rows, *order, cursor=self.cursor, limit=self.limit, source=source)


class Listing(Schema, Generic[Item]):
    items: list[Item]
    next: str | None


class Filtered(Listing[Item], Generic[Item]):
    """A list that filters narrow."""

    notes: list[str] = Field(description="Says so if a filter names nothing, which is then why the list is empty.")
