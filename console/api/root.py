"""The API as a whole: its routers, exact JSON, and error replies."""

import re
from typing import Any

import msgspec
from django.core.exceptions import RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.renderers import BaseRenderer

from console.api import changes, etags, replies
from console.api.base import NO_TOKEN
from console.audit.gate import ApprovalNeeded
from console.common import exactjson
from console.common.errors import Invalid, Refusal
from console.common.validation import problems_in
from console.pages.shared import refusals

ROUTERS = [
    "console.api.users.router",
    "console.api.signing_in.router",
    "console.api.single_sign_on.router",
    "console.api.audit.router",
    "console.api.connections.router",
    "console.api.settings.router",
    "console.api.integrations.router",
    "console.api.labels.router",
    "console.api.dry_run.router",
    "console.api.sample.router",
    "console.api.alerts.router",
    "console.api.changes.router",
    "console.api.reports.router",
    "console.api.backfills.router",
    "console.api.schedule_actions.router",
    "console.api.dashboard.router",
    "console.api.future_runs.router",
    "console.api.today.router",
    "console.api.runs.router",
    "console.api.failed_records.router",
    "console.api.schedules.router",
    "console.api.memory.router",
    "console.api.runtimes.router",
    "console.api.calendars.router",
    "console.api.tables.router",
    "console.api.configuration.router",
    "console.api.gallery.router",
    "console.api.from_file.router",
]

_NULL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        if _NULL.search(request.body):
            raise msgspec.DecodeError("it holds a null character")
        return exactjson.decode_input(request.body)


class ExactRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return exactjson.encode(data)


def refuse_everyone(request: HttpRequest) -> None:
    """The `auth` of an operation that doesn't say which ability it needs."""


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Without the module's name, so that moving code renames nothing in a generated client."""
        return operation.view_func.__name__

    def get_openapi_schema(self, **kwargs: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**kwargs)
        etags.describe(schema["paths"])
        replies.describe(schema)
        return schema


api = Api(
    title="Tickwell",
    version="1",
    urls_namespace="api",
    auth=refuse_everyone,
    parser=ExactParser(),
    renderer=ExactRenderer(),
)
for router in ROUTERS:
    api.add_router("", router)

api.add_exception_handler(Refusal, refusals.reply)  # type: ignore[arg-type]
api.add_exception_handler(ApprovalNeeded, changes.proposed)  # type: ignore[arg-type]
api.add_exception_handler(Http404, refusals.not_found)  # type: ignore[arg-type]
api.add_exception_handler(RequestDataTooBig, refusals.bad_request)  # type: ignore[arg-type]


@api.exception_handler(AuthenticationError)
def no_token(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    response = refusals.reply(request, refusals.Unauthenticated(NO_TOKEN))
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(HttpError)
def unreadable_body(request: HttpRequest, error: HttpError) -> HttpResponse:
    return refusals.reply(request, Invalid(f"The body can't be read as JSON: {error.__cause__}."))


@api.exception_handler(ValidationError)
def invalid_input(request: HttpRequest, error: ValidationError) -> HttpResponse:
    # A location starts with where the value came from and, in a body, the name of the view's argument.
    faults = [
        fault | {"loc": fault["loc"][2:] if fault["loc"][0] == "body" else fault["loc"][-1:]} for fault in error.errors
    ]
    has_body = request.body and any(fault["loc"][0] == "body" for fault in error.errors)
    problems = problems_in(faults, exactjson.decode(request.body) if has_body else None)
    return refusals.reply(request, Invalid.listing(problems))
