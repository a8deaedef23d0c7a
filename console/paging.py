"""Long lists are paged by cursor, so that no page needs a COUNT or an OFFSET."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core import signing
from django.db.models import Model, Q, QuerySet

from console.errors import Invalid

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Page(Generic[M]):
    items: list[M]
    next: str | None


def page_of(rows: QuerySet[M], *order: str, cursor: str | None = None, limit: int = 50) -> Page[M]:
    """One page in the given order, whose fields hold text or numbers and together are unique."""
    signer = signing.Signer(salt=f"{rows.model._meta.label}{order}")
    if cursor:
        try:
            rows = rows.filter(_beyond(order, signer.unsign_object(cursor)))
        except signing.BadSignature:
            raise Invalid.at("cursor", "That cursor is not one that this list gave out.") from None
    items = list(rows.order_by(*order)[: limit + 1])
    if len(items) <= limit:
        return Page(items, None)
    return Page(items[:limit], signer.sign_object([getattr(items[limit - 1], field.lstrip("-")) for field in order]))


def _beyond(order: tuple[str, ...], last: list[Any]) -> Q:
    field, past = order[0].lstrip("-"), "lt" if order[0].startswith("-") else "gt"
    beyond = Q(**{f"{field}__{past}": last[0]})
    if len(order) == 1:
        return beyond
    return Q(**{f"{field}__{past}e": last[0]}) & (beyond | _beyond(order[1:], last[1:]))
