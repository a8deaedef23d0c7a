"""Escapes values between the quotation marks of a query language in an address, such as SOQL or OData."""

import re
from collections.abc import Iterator
from functools import lru_cache

from console.flows.errors import RecordError
from console.flows.expressions import syntax
from console.flows.records.values import as_json, as_text
from console.flows.templates import Piece, Template, TemplateContext

_VALUE = "\x00"  # no template holds one
_LITERAL = re.compile(
    r"""(?i)(?:[=<>~(\[{:,]|\b(?:like|eq|ne|gt|ge|lt|le|contains))\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
)
_OWN_ESCAPING = re.compile(r"\|\s*replace\b")


def applies_to(template: Template) -> bool:
    """Whether its own text, outside any expression, has a quotation mark, and its author does no escaping."""
    return type(template.source) is str and _needs_care(template.source)


@lru_cache(maxsize=1024)
def _needs_care(source: str) -> bool:
    own_text = "".join(part for part in syntax.split(source) if isinstance(part, str))
    return ("'" in own_text or '"' in own_text) and not _OWN_ESCAPING.search(source)


def pieces_of(template: Template, context: TemplateContext, where: str) -> Iterator[Piece]:
    """`where` is the path, and the name of the query's value, which tell the language."""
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
            "it stands in. Escape it as the service's guide says, with | replace."
        )
    return text
