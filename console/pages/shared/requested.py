"""What a page's query string asks for."""

from collections.abc import Callable
from typing import get_args

from django.http import HttpRequest, StreamingHttpResponse

from console.audit_reading.exports import Export, Format
from console.common.errors import Invalid
from console.integrations import deployments
from console.integrations.models import Deployment
from console.pages.shared.responses import Request, export_download
from console.runtimes import DEFAULT_RUNTIME, Runtime


def deployment(request: HttpRequest, code: str) -> Deployment:
    return deployments.find(code, request.GET.get("runtime") or DEFAULT_RUNTIME)


def runtime(request: HttpRequest) -> Runtime:
    return deployments.runtime_named(request.GET.get("runtime") or DEFAULT_RUNTIME)


def export(request: Request, of: Callable[..., Export], what: object) -> StreamingHttpResponse:
    """Downloads `of(what)` in the format that is asked for, to be opened in a spreadsheet."""
    if (format := request.GET.get("format", "csv").lower()) not in get_args(Format):
        raise Invalid.at("format", "The format must be csv or json.")
    return export_download(of(what, format, by=request.user), bom=True)
