"""Builds a request's path, query, headers and body from templates, escaping each value for its place."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, urlencode

from console.flows.errors import RecordError
from console.flows.records.values import as_json, as_text
from console.flows.templates import Piece, Template, TemplateContext
from console.flows.web import JSON, quoting

FORM = "application/x-www-form-urlencoded"
TEXT = "text/plain; charset=utf-8"


def path_of(template: Template, context: TemplateContext) -> str:
    path = ""
    for value, inserted in _pieces(template, context, template.source):
        text = as_text(value)
        if inserted and not text.strip() and "?" not in path:
            raise RecordError("A value in the path is empty, so the call would go to the wrong place.")
        path += quote(text, safe="") if inserted else text
    return path.strip()


def query_values(templates: Mapping[str, Template], context: TemplateContext, path: str) -> dict[str, Any]:
    return {
        name: "".join(as_text(value) for value, _ in quoting.pieces_of(template, context, f"{path} {name}"))
        if quoting.applies_to(template)
        else template.value(context)
        for name, template in templates.items()
    }


def query_of(values: Mapping[str, Any]) -> dict[str, str | list[str]]:
    """A list repeats its name."""
    return {
        name: list(map(as_text, value)) if type(value) is list else as_text(value) for name, value in values.items()
    }


def headers_of(templates: Mapping[str, Template], context: TemplateContext) -> dict[str, str]:
    headers = {name: template.text(context).strip() for name, template in templates.items()}
    for name, text in headers.items():
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text):
            raise RecordError(f"The value for the header {name} holds a line break or another control character.")
    return headers


def body_of(template: Template, context: TemplateContext, media_type: str) -> tuple[str, str]:
    """The body and its media type, which follows from the body if the step has no Content-Type header."""
    pieces = list(template.pieces(context))
    if pieces[0].inserted and pieces[1:] in ([], [Piece("\n", False)]):
        return whole_body(pieces[0].value, media_type)
    start = "" if pieces[0].inserted else pieces[0].value.lstrip()[:1]
    media_type = media_type or {"{": JSON, "[": JSON, "<": "application/xml"}.get(start, TEXT)
    if "json" in media_type.lower():
        return _json_text(pieces), media_type
    escape = html.escape if "xml" in media_type.lower() else quote_plus if FORM in media_type.lower() else str
    return "".join(escape(as_text(value)) if inserted else value for value, inserted in pieces), media_type


def whole_body(value: Any, media_type: str) -> tuple[str, str]:
    if type(value) is str:
        return value, media_type or TEXT
    if type(value) is dict and FORM in media_type.lower():
        return urlencode(query_of(value), doseq=True), media_type
    return as_json(value), media_type or JSON


def _pieces(template: Template, context: TemplateContext, where: str) -> Iterator[Piece]:
    return quoting.pieces_of(template, context, where) if quoting.applies_to(template) else template.pieces(context)


def _json_text(pieces: list[Piece]) -> str:
    """A value between quotes becomes part of that text, and any other a JSON value of its own."""
    texts, quoted = [], False
    for value, inserted in pieces:
        if inserted:
            texts.append(as_json(as_text(value))[1:-1] if quoted else as_json(value))
        else:
            texts.append(value)
            quoted ^= re.sub(r"\\.", "", value).count('"') % 2 == 1
    return "".join(texts)
