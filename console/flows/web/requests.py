"""Builds a request's path, query, headers and body from templates, escaping each value for its place."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, urlencode

from console.flows.errors import RecordError
from console.flows.records.files import File
from console.flows.records.values import as_json, as_text
from console.flows.templates import Piece, Template, TemplateContext
from console.flows.web import JSON
from console.flows.web.uploads import Uploads

FORM = "application/x-www-form-urlencoded"
TEXT = "text/plain; charset=utf-8"

_VALUE = "\x00"  # no template holds one
_LITERAL = re.compile(
    r"""(?i)(?:[=<>~(\[{:,]|\b(?:like|eq|ne|gt|ge|lt|le|contains))\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
)
_OWN_ESCAPING = re.compile(r"""\|\s*replace\b|(?i:substitute)\s*\([^{]{0,200}?[,;]\s*"('|"")"\s*[,;]""")


def path_of(template: Template, context: TemplateContext) -> str:
    path, source = "", template.source
    pieces = _escaped_pieces(template, context, source) if _needs_escaping(template) else template.pieces(context)
    for value, inserted in pieces:
        text = as_text(value)
        if inserted and not text.strip() and "?" not in path:
            raise RecordError("A value in the path is empty, so the call would go to the wrong place.")
        path += quote(text, safe="") if inserted else text
    return path.strip()


def query_values(templates: Mapping[str, Template], context: TemplateContext, path: str) -> dict[str, Any]:
    return {
        name: "".join(as_text(value) for value, _ in _escaped_pieces(template, context, f"{path} {name}"))
        if type(template.source) is str and _needs_escaping(template)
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
        text.encode()  # half of a character fails here, before the call is logged
    return headers


def body_of(template: Template, context: TemplateContext, media_type: str, uploads: Uploads) -> tuple[str, str]:
    """The body and its media type, which follows from the body if the step has no Content-Type header."""
    pieces = list(template.pieces(context))
    is_one_value = pieces[0].inserted and pieces[1:] in ([], [Piece("\n", False)])
    if is_one_value and type(file := pieces[0].value) is File:
        return uploads.mark(file), media_type or file.media_type
    if FORM not in media_type.lower() and any("file" in path[1:2] for path in template.uses):
        pieces = [Piece(uploads.within(value), inserted) for value, inserted in pieces]
    if is_one_value:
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


def _needs_escaping(template: Template) -> bool:
    """Whether its own text, outside any expression, has a quotation mark, and its author does no escaping."""
    own_text = template.own_text
    return ("'" in own_text or '"' in own_text) and not _OWN_ESCAPING.search(template.source)


def _escaped_pieces(template: Template, context: TemplateContext, where: str) -> Iterator[Piece]:
    """Escapes values between the quotation marks of a query language such as SOQL or OData.

    `where` is the path, and the name of the query's value, which tell the language.
    """
    pieces = list(template.pieces(context))
    outline = "".join(_VALUE if inserted else value for value, inserted in pieces)
    literals = list(_LITERAL.finditer(outline))
    at = 0
    for value, inserted in pieces:
        mark = next((found[1][0] for found in literals if found.start(1) < at < found.end(1)), "")
        yield Piece(_escaped(as_text(value), mark, outline, where) if inserted and mark else value, inserted)
        at += 1 if inserted else len(value)


def _escaped(text: str, mark: str, outline: str, where: str) -> str:
    if mark == '"' and outline.lstrip().startswith(("{", "[")):
        return as_json(text)[1:-1]
    if mark == "'" and "services/data/" in where:
        return re.sub(r"['\\]", r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r")
    if mark == "'" and ("$filter" in where or re.search(r"\w\((\w+=)?'\{\{", where)):
        return text.replace("'", "''")
    if mark in text or text.endswith("\\"):
        raise RecordError(
            "A value holds a quotation mark or ends in a backslash, which would change the meaning of the query that "
            "it stands in. Escape it as the service's guide says, with SUBSTITUTE or | replace."
        )
    return text
