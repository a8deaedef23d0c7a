"""Keyset pagination by signed cursor, so that no page needs an OFFSET, or a COUNT of history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core import signing
from django.db.models import Model, Q, QuerySet

from console.common.errors import Invalid

M = TypeVar("M", bound=Model)
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None = None

    def map(self, change: Callable[[T], U]) -> "Page[U]":
        return Page([change(item) for item in self.items], self.next)


@dataclass(frozen=True)
class TruncatedList(Generic[T]):
    """The first items of a list that is not paginated, and how many there are in all."""

    items: list[T]
    total: int

    def __bool__(self) -> bool:
        return bool(self.total)

    @property
    def more(self) -> int:
        return self.total - len(self.items)


def first_of(rows: "QuerySet[Any, T] | list[T]", most: int = 50) -> TruncatedList[T]:
    return TruncatedList(list(rows[:most]), len(rows) if isinstance(rows, list) else rows.count())


def page_of(
    rows: QuerySet[M], *order: str, cursor: str | None = None, limit: int = 50, source: QuerySet[M] | None = None
) -> Page[M]:
    """One page in the given order, whose fields hold text or numbers and together are unique.

    With a `source`, `rows` give only the page's ids, so that the database joins and sorts no more than those.
    """
    name = f"{rows.model._meta.label}{order}"
    if cursor:
        rows = resumed(rows, _beyond(order, place_in(name, cursor)))
    rows = rows.order_by(*order)[: limit + 1]
    items = list(rows if source is None else source.filter(pk__in=rows.values("pk")).order_by(*order))
    return cut(name, items, limit, lambda last: [getattr(last, field.lstrip("-")) for field in order])


def resumed(rows: "QuerySet[M, T]", beyond: Q) -> "QuerySet[M, T]":
    """The rows beyond a position, with that condition first.

    Of two bounds on one column SQLite seeks by the first, and would read from the edge of a period for every page.
    """
    rest = rows.filter(beyond)
    rest.query.where.children.reverse()
    return rest


def cut(name: str, items: list[T], limit: int, place_of: Callable[[T], list[Any]]) -> Page[T]:
    """Makes a page and its cursor, which `name` salts. Pass one item more than the limit, if there is one."""
    if len(items) <= limit:
        return Page(items, None)
    return Page(items[:limit], cursor_at(name, place_of(items[limit - 1])))


def cursor_at(name: str, place: list[Any]) -> str:
    return signing.Signer(salt=name).sign_object(place)


def place_in(name: str, cursor: str) -> list[Any]:
    """The sort key of the last item on the page before."""
    try:
        return signing.Signer(salt=name).unsign_object(cursor)  # type: ignore[no-any-return]
    except signing.BadSignature:
        raise Invalid.at("cursor", "That cursor is not one that this list gave out.") from None


def _beyond(order: tuple[str, ...], last: list[Any]) -> Q:
    field, past = order[0].lstrip("-"), "lt" if order[0].startswith("-") else "gt"
    beyond = Q(**{f"{field}__{past}": last[0]})
    if len(order) == 1:
        return beyond
    return Q(**{f"{field}__{past}e": last[0]}) & (beyond | _beyond(order[1:], last[1:]))
