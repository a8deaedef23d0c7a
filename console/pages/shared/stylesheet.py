"""Serves the stylesheet with its parts joined, so that a browser asks for one file and not for dozens."""

import re
from functools import cache
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import get_conditional_response, patch_cache_control, set_response_etag
from django.utils.deprecation import MiddlewareMixin

STYLESHEET = "css/tickwell.css"
MAX_AGE_SECONDS = 60  # as for the other static files


class StylesheetMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        if request.path_info != f"{settings.STATIC_URL}{STYLESHEET}" or request.method not in ("GET", "HEAD"):
            return None
        response = HttpResponse(_joined(), content_type="text/css; charset=utf-8")
        response["Content-Length"] = len(response.content)
        patch_cache_control(response, public=True, max_age=MAX_AGE_SECONDS)
        set_response_etag(response)
        return get_conditional_response(request, etag=response["ETag"], response=response)


@cache
def _joined() -> bytes:
    index = Path(str(finders.find(STYLESHEET)))
    return re.sub(rb'@import "(.+)";', lambda part: index.with_name(part[1].decode()).read_bytes(), index.read_bytes())
