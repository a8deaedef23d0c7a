"""Validates a connection's base URL, builds the URLs of calls, and keeps them below that base."""

import posixpath
import re
from functools import lru_cache
from typing import Annotated
from urllib.parse import quote, unquote, urlencode, urlsplit

from pydantic import AfterValidator, StringConstraints

from console.connectors.egress_policy import check_host
from console.flows.errors import RecordError
from console.flows.web import Call, path_fault

_KEPT = "%/:?@!$&'()*+,;=[]|"


def checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise ValueError("Give a whole address that starts with https:// or http://, without spaces.")
    if "@" in parts.netloc:
        raise ValueError("Take the user name and password out of the address.")
    check_host(parts.hostname or "")
    return url


def _without_query(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("End the address before its ? or #. A key belongs under Sign-in, and other values in steps.")
    return url


Url = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(checked)]
BaseUrl = Annotated[Url, AfterValidator(_without_query)]


def address_of(call: Call, base: str) -> str:
    if call.link:
        return call.link
    if fault := path_fault(call.path):
        raise RecordError(fault)
    path, _, query = call.path.replace("#", "%23").partition("?")
    if query or call.query:
        pairs = [pair for pair in query.split("&") if pair and unquote(pair.partition("=")[0]) not in call.query]
        query = "&".join(filter(None, [*pairs, urlencode(call.query, doseq=True, quote_via=quote)]))
    return (f"{base.rstrip('/')}/{path.lstrip('/')}" if path else base) + (f"?{query}" if query else "")


@lru_cache(maxsize=256)
def is_inside(url: str, base: str) -> bool:
    """Whether it is on the same server and below the same path, however that server reads slashes and dots."""
    try:
        if origin(url) != origin(base) or "@" in urlsplit(url).netloc:
            return False
    except ValueError:
        return False
    forms = zip(_normal_forms(urlsplit(url).path), _normal_forms(urlsplit(base).path), strict=True)
    return all(path.startswith(top) for path, top in forms)


@lru_cache(maxsize=256)
def origin(url: str) -> tuple[str, bytes, int]:
    parts = urlsplit(url)
    return parts.scheme, (parts.hostname or "").encode("idna"), parts.port or (443 if parts.scheme == "https" else 80)


def target(url: str) -> str:
    """The path and query as they are sent. Only what can't be sent at all is encoded, so a signed link stays valid."""
    parts = urlsplit(url)
    return quote(parts.path or "/", _KEPT) + (f"?{quote(parts.query, _KEPT + '{}^')}" if parts.query else "")


def with_value(url: str, name: str, value: str) -> str:
    """Puts one value into the query, in its place if it has one, and leaves the rest as it is."""
    start, _, query = url.partition("#")[0].partition("?")
    pair = urlencode({name: value}, quote_via=quote)
    pairs = [pair if unquote(old.partition("=")[0]) == name else old for old in query.split("&") if old]
    return f"{start}?{'&'.join(pairs if pair in pairs else [*pairs, pair])}"


@lru_cache(maxsize=256)
def _normal_forms(path: str) -> list[str]:
    sent = quote(path, _KEPT)
    decoded = unquote(unquote(path)).replace("\\", "/")
    ways = [sent, unquote(path), decoded, re.sub(r";[^/]*", "", decoded)]
    return [posixpath.normpath("/" + way.lstrip("/")).rstrip("/") + "/" for way in ways]
