"""Tells the audit trail which request is being served."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from console.accounts.models import User
from console.audit import trail


class RequestOrigin:
    def __init__(self, request: HttpRequest) -> None:
        self.request, self.address = request, request.META.get("REMOTE_ADDR", "")

    def caller(self) -> tuple[str, str] | None:
        request, match = self.request, self.request.resolver_match
        if not isinstance(request.user, User):
            return None
        # The address of a public page can hold a one-time key.
        path = f"/{match.route}" if match and getattr(match.func, "public", False) else request.path
        return request.user.username, f"{request.method} {path}"


def audit_middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def serve(request: HttpRequest) -> HttpResponse:
        token = trail.current_origin.set(RequestOrigin(request))
        try:
            return get_response(request)
        finally:
            trail.current_origin.reset(token)

    return serve
