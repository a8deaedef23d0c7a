"""Shows a refusal as JSON to a program, as a sentence to htmx, and as a page to a browser."""

import sys
from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from console.accounts import auth_events
from console.common.errors import Forbidden, Invalid, NotFound, Refusal, TooLarge
from console.db.recovery import is_outage

MAX_QUERY_VALUE = 10_000  # SQLite can't search for more than 50,000 bytes.

TITLES = {403: "You can't do that", 404: "Not found", 503: "Tickwell is not available"}


class Unauthenticated(Refusal):
    status = 401


class _WrongMethod(Refusal):
    status = 405


class _Broken(Refusal):
    status = 500


class _Unavailable(Refusal):
    status = 503


def reply(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    auth_events.refused(refusal)
    if _is_api(request):
        errors = [problem._asdict() for problem in refusal.problems]
        return JsonResponse({"detail": str(refusal), "errors": errors}, status=refusal.status)
    if "HX-Request" in request.headers:
        return HttpResponse(refusal.detail, content_type="text/plain; charset=utf-8", status=refusal.status)
    # Rendered without the request, so that it needs neither the session nor the database.
    context = {"title": TITLES.get(refusal.status, "That didn't work"), "detail": refusal.detail}
    return HttpResponse(render_to_string("errors/refusal.html", context), status=refusal.status)


def _is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


class RefusalMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if "%00" in request.get_full_path():
            return reply(request, Invalid("The address holds a null character."))
        if any(len(text) > MAX_QUERY_VALUE for _, texts in request.GET.lists() for text in texts):
            return reply(request, Invalid(f"A search or filter can be at most {MAX_QUERY_VALUE:,} characters long."))
        return None

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        if not _is_api(request) and any("\x00" in text for _, texts in request.POST.lists() for text in texts):
            return reply(request, Invalid("The form holds a null character, which can't be stored. Type it afresh."))
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code != _WrongMethod.status:
            return response
        allowed = response["Allow"]
        response = reply(request, _WrongMethod(f"This address takes {allowed}, not {request.method}."))
        response["Allow"] = allowed
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return reply(request, exception) if isinstance(exception, Refusal) else None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return reply(request, too_large())
    if isinstance(exception, DisallowedHost):
        response = reply(request, Invalid("Tickwell doesn't answer to this address. Set TICKWELL_URL to it."))
    else:
        response = reply(request, Invalid("That request can't be read."))
    response.status_code = HTTPStatus.BAD_REQUEST
    return response


def too_large() -> TooLarge:
    return TooLarge(f"The request is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 1_000_000} MB.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return reply(request, NotFound("There is nothing at this address. It may have been deleted."))


def server_error(request: HttpRequest) -> HttpResponse:
    if is_outage(sys.exception()):
        return reply(request, _Unavailable("Tickwell's database does not answer. Try again in a moment."))
    return reply(request, _Broken("Something went wrong in Tickwell. The server's log has the cause."))


def stale_page(request: HttpRequest, reason: str = "") -> HttpResponse:
    return reply(request, Forbidden("This page is out of date. Reload it and try again."))
