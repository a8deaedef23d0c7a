"""Optimistic locking over HTTP: a reply gives its version as `ETag`, and a change may name one in `If-Match`."""

from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from django.http import HttpResponse
from ninja import Header
from pydantic import AfterValidator

from console.db.optimistic_locking import Seen, Snapshot

Body = TypeVar("Body")


def _versions(if_match: str) -> Seen:
    """A weak tag counts too, since a proxy that compresses replies makes every tag weak."""
    return [tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")]


# The header's text, which an operation gets as the `seen` to pass on.
if TYPE_CHECKING:
    IfMatch = Seen
else:
    IfMatch = Annotated[
        str | None,
        AfterValidator(_versions),
        Header(None, alias="If-Match", description="The ETag that was read. If it is out of date, nothing is changed."),
    ]


def tagged(response: HttpResponse, snapshot: Snapshot, body: Body) -> Body:
    response["ETag"] = f'"{snapshot.version}"'
    return body


def describe(paths: dict[str, dict[str, Any]]) -> None:
    """Adds `ETag` and 412 to the OpenAPI paths that take `If-Match`."""
    for operations in paths.values():
        conditional = [each for each in operations.values() if "If-Match" in [p["name"] for p in each["parameters"]]]
        for operation in conditional:
            operation["responses"][412] = {"description": "It has changed since the ETag in If-Match was read"}
        for operation in operations.values() if conditional else ():
            if reply := operation["responses"].get(200):
                reply["headers"] = {"ETag": {"description": "For If-Match", "schema": {"type": "string"}}}
