"""Writes the audit trail. Record a change inside its own transaction, so that neither stands without the other."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse

from console.audit import chain
from console.audit.models import Pending

if TYPE_CHECKING:
    from console.accounts.models import User

# No user name starts with a bracket.
COMMAND_LINE = "(command line)"
STRANGER = "(not signed in)"
SYSTEM = "(Tickwell)"
NOT_USERS = [COMMAND_LINE, STRANGER, SYSTEM]

LONGEST_TARGET = 300

current_request: ContextVar[HttpRequest | None] = ContextVar("current_request", default=None)


def record(
    by: "User | None",
    action: str,
    target: object,
    *,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
) -> None:
    """Adds an entry, such as `user.lock`, with the fields that differ. `by` is None on the command line."""
    chain.add(event(by.username if by else COMMAND_LINE, action, target, before=before, after=after))


def event(
    actor: str,
    action: str,
    target: object,
    *,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
) -> Pending:
    before, after, request = before or {}, after or {}, current_request.get()
    return Pending(
        actor=actor,
        address=request.META.get("REMOTE_ADDR", "")[:45] if request else "",
        action=action,
        target=str(target)[:LONGEST_TARGET],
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
        token = current_request.set(request)
        try:
            return self.get_response(request)
        finally:
            current_request.reset(token)
