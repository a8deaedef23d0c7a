"""Writes the audit trail. Record a change inside its own transaction, so that neither stands without the other."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse

from console.audit.models import Entry

if TYPE_CHECKING:
    from console.accounts.models import User

COMMAND_LINE = "(command line)"

_address: ContextVar[str] = ContextVar("address", default="")


def record(
    by: "User | None",
    action: str,
    target: object,
    *,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
) -> None:
    """Adds an entry, such as `user.lock`, with the fields that differ. `by` is None on the command line."""
    before, after = before or {}, after or {}
    Entry.objects.create(
        actor=by.username if by else COMMAND_LINE,
        address=_address.get(),
        action=action,
        target=str(target),
        changes={
            field: {"before": before.get(field), "after": after.get(field)}
            for field in {**before, **after}
            if before.get(field) != after.get(field)
        },
    )


class AddressMiddleware:
    """Lets entries name the address that a request came from, without every function passing it along."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        token = _address.set(request.META.get("REMOTE_ADDR", ""))
        try:
            return self.get_response(request)
        finally:
            _address.reset(token)
