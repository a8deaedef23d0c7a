"""Lets a call that takes JSON take the same fields as a multipart form, with files beside them."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict

from console.common import exactjson
from console.common.errors import Invalid

MULTIPART = "multipart/form-data"
PREFIX = "parameters."


def also_multipart(run: Callable[..., Any]) -> Callable[..., Any]:
    """For `decorate_view`. The operation gets its default body, and reads the form with `fields_in` and `files_in`."""

    @wraps(run)
    def parsing_first(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if request.content_type == MULTIPART:
            request.POST  # noqa: B018 (this streams the files to disk)
            request._body = b""  # or Ninja would read all of it into memory, to parse as JSON
        return run(request, *args, **kwargs)

    return parsing_first


def described(properties: dict[str, Any], files: str = "") -> dict[str, Any]:
    """For `openapi_extra`. `files` says how any file fields besides the properties are named."""
    others = {"additionalProperties": {"type": "string", "format": "binary", "description": files}} if files else {}
    return {"requestBody": {"content": {MULTIPART: {"schema": {"type": "object", "properties": properties} | others}}}}


def fields_in(request: HttpRequest, own: Collection[str]) -> dict[str, Any]:
    """Parameters come as the JSON object `parameters`, or each as `parameters.NAME` or, unless it is `own`, NAME."""
    fields = _once_each(request.POST)
    if any("\x00" in name + text for name, text in fields.items()):
        raise Invalid("The form holds a null character, which can't be stored.")
    try:
        parameters = {**exactjson.decode_input(fields.pop("parameters", "{}"))}
    except (ValueError, TypeError):
        raise Invalid.at("parameters", "This must be a JSON object.") from None
    parameters |= {name.removeprefix(PREFIX): fields.pop(name) for name in list(fields) if name not in own}
    return fields | {"parameters": parameters}


def files_in(request: HttpRequest) -> dict[str, Any]:
    return {name.removeprefix(PREFIX): file for name, file in _once_each(request.FILES).items()}


def _once_each(sent: MultiValueDict[str, Any]) -> dict[str, Any]:
    for name, values in sent.lists():
        if values[1:]:
            raise Invalid.at(name, "This is sent more than once.")
    return sent.dict()
