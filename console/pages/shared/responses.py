"""The request that views get, and the responses that they end with."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from itertools import chain
from urllib.parse import quote, urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import is_valid_path, reverse
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from console.accounts.models import User
from console.audit_reading.exports import Export
from console.uploads import store
from console.uploads.models import Upload
from runs.operations.definition_exports import YamlFile


class Request(HttpRequest):
    """A request that the access check has let through."""

    user: User
    htmx: HtmxDetails


def posted(request: HttpRequest) -> QueryDict | None:
    """The data to bind a form to, even when a form with no fields is posted."""
    return request.POST if request.method == "POST" else None


def number_in(text: str) -> int | None:
    """The id or number that a part of an address spells, if it spells one that a database can hold."""
    return int(text) if text.isdecimal() and len(text) < 18 else None


def done(request: Request, message: str, to: str | None = None) -> HttpResponse:
    """Ends a change: says so on the page at `to`, or on the page that the person is on."""
    messages.success(request, message)
    if request.htmx:
        if not to and urlsplit(request.htmx.current_url or "").path == quote(request.path):
            to = page_above(request.path)  # A dialog was opened by its own address, and reloading would ask again.
        return HttpResponseClientRedirect(to) if to else HttpResponseClientRefresh()
    return redirect(to or "home")


def go(request: Request, to: str) -> HttpResponse:
    return HttpResponseClientRedirect(to) if request.htmx else redirect(to)


def within_site(address: str) -> str:
    """An address that a visitor gave, or the home page if it leads anywhere else."""
    return address if address.startswith("/") and url_has_allowed_host_and_scheme(address, None) else reverse("home")


def public_address(request: HttpRequest, url_name: str) -> str:
    """A page's whole address, as others reach it."""
    path = reverse(url_name)
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def page_above(path: str) -> str:
    """The list that an address comes under, or the home page."""
    section = f"/{path.split('/')[1]}/"
    return section if section != path and is_valid_path(section) else reverse("home")


def download(content: str | bytes, name: str, content_type: str) -> HttpResponse:
    return HttpResponse(content, content_type=content_type, headers=_attachment(name))


def yaml_download(file: YamlFile) -> HttpResponse:
    return download(file.text, file.name, "application/yaml")


def streamed_download(chunks: Iterable[bytes], name: str, content_type: str, *, bom: bool) -> StreamingHttpResponse:
    """`bom` starts a CSV file with a byte order mark, without which Excel garbles all but plain Latin letters."""
    if bom and content_type.startswith("text/csv"):
        chunks = chain([BOM_UTF8], chunks)
    return StreamingHttpResponse(chunks, content_type=content_type, headers=_attachment(name))


def export_download(export: Export, *, bom: bool = False) -> StreamingHttpResponse:
    response = streamed_download(export.chunks, export.name, export.content_type, bom=bom)
    response["Tickwell-Audit-Head"] = export.audit_head
    return response


def upload_download(upload: Upload) -> StreamingHttpResponse:
    """Never as its own type, which a browser might run. With the length, a download that is cut short shows."""
    response = streamed_download(store.chunks(upload), upload.name, "application/octet-stream", bom=False)
    response["Content-Length"] = upload.size
    return response


def _attachment(name: str) -> dict[str, str | None]:
    return {"Content-Disposition": content_disposition_header(as_attachment=True, filename=name)}
