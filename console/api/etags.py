"""Optimistic locking over HTTP: a reply gives its version as `ETag`, and a change may name one in `If-Match`."""

from typing import TYPE_CHECKING, Annotated, Any

from django.http import HttpResponse
from ninja import Header

from console.db.optimistic_locking import Seen, Snapshot

if TYPE_CHECKING:
    IfMatch = str | None
else:
    IfMatch = Annotated[
        str | None,
        Header(None, alias="If-Match", description="The ETag that was read. If it is out of date, nothing is changed."),
    ]


def seen(if_match: str | None) -> Seen:
    """A weak tag counts too, since a proxy that compresses replies makes every tag weak."""
    return None if if_match is None else [tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")]


def tag(response: HttpResponse, snapshot: Snapshot) -> None:
    response["ETag"] = f'"{snapshot.version}"'


def describe(paths: dict[str, dict[str, Any]]) -> None:
    """Adds `ETag` and 412 to the OpenAPI paths that take `If-Match`."""
    for operations in paths.values():
        conditional = [each for each in operations.values() if "If-Match" in [p["name"] for p in each["parameters"]]]
        for operation in conditional:
            operation["responses"][412] = {"description": "It has changed since the ETag in If-Match was read"}
        for operation in operations.values() if conditional else ():
            if reply := operation["responses"].get(200):
                reply["headers"] = {"ETag": {"description": "For If-Match", "schema": {"type": "string"}}}
