"""What a page's query string asks for."""

from django.http import HttpRequest

from console.audit_reading.exports import Format
from console.common.errors import Invalid
from console.integrations import deployments
from console.integrations.models import Deployment
from console.runtimes import DEFAULT_RUNTIME, Runtime


def deployment(request: HttpRequest, code: str) -> Deployment:
    return deployments.find(code, request.GET.get("runtime") or DEFAULT_RUNTIME)


def runtime(request: HttpRequest) -> Runtime:
    return deployments.runtime_named(request.GET.get("runtime") or DEFAULT_RUNTIME)


def export_format(request: HttpRequest) -> Format:
    match request.GET.get("format", "csv").lower():
        case "csv":
            return "csv"
        case "json":
            return "json"
    raise Invalid.at("format", "The format must be csv or json.")
