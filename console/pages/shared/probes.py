"""The health check and metrics probes of load balancers and monitors."""

from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.urls import resolve
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin

from console.pages.shared.access import public

PROBES = ("/healthz", "/metrics")


class ProbeMiddleware(MiddlewareMixin):
    """Probes come straight to one machine, by its own address and in plain HTTP. Their answers use neither."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.path_info not in PROBES:
            return None
        response: HttpResponse = resolve(request.path_info).func(request)
        response["Content-Length"] = len(response.content)
        add_never_cache_headers(response)
        return response


@public
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return HttpResponse("The database does not answer.\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")
