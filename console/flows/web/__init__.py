"""What steps need from an HTTP connection. Everything here fails by raising StepError."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote, urljoin, urlsplit

import msgspec

from console.common import exactjson
from console.flows.errors import RecordError, StepError, UnknownOutcome
from console.flows.host import Control
from console.flows.records.files import File
from console.flows.web.long_lists import decode_around
from console.flows.web.uploads import Uploads

JSON = "application/json"
READING = ("GET", "HEAD")
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding")

_QUOTED = r'"(?:[^"\\]|\\.)*"?'
_LINK = re.compile(rf"\s*(?:<([^<>]*)>|([^\s<;,]+))((?:{_QUOTED}|[^,])*)")
_PARAMETER = re.compile(rf";\s*([^\s=;]+)\s*(?:=\s*({_QUOTED}|[^;]*))?")


@dataclass(slots=True)
class WriteState:
    """What a step and the connection tell each other of a write, over all its tries and redirects."""

    key: str = ""  # for the connection's idempotency header, if it has one
    may_have_arrived: bool = False


class Call(NamedTuple):
    method: str = "GET"
    path: str = ""  # below the connection's address, with its values already encoded
    query: Mapping[str, str | list[str]] = {}
    headers: Mapping[str, str] = {}
    body: bytes = b""
    timeout: float = 60
    safe_to_repeat: bool = False  # even though it is a POST or a PATCH
    changes_nothing: bool = False  # as when asking for a token, which even a dry run may do
    link: str = ""  # a whole address that a reply gave, to be requested as it is in place of the path and the query
    delivery: WriteState | None = None
    uploads: Uploads | None = None  # the files that the body has markers for
    download: bool = False  # the reply is wanted as a file

    @property
    def writes(self) -> bool:
        return self.method not in READING and not self.changes_nothing


class Reply(NamedTuple):
    """A successful reply, with the connection's secrets taken out."""

    status: int
    url: str
    media_type: str
    text: str
    headers: Mapping[str, str]  # by their names in lower case. They may hold secrets, so they are never shown.
    had_secrets: bool = False
    redacted: Any = None  # if it had, its JSON without them
    file: File | None = None  # in place of the text, for a download

    def json(self, records: str | None = None) -> Any:
        """The text as JSON, or NOT_JSON. A long list at the path `records` is given as a LongList."""
        if self.had_secrets:
            return self.redacted
        try:
            return exactjson.decode(self.text) if records is None else decode_around(self.text, records)
        except (msgspec.DecodeError, RecursionError, ArithmeticError):
            return NOT_JSON

    @property
    def next_link(self) -> str:
        return next_link(self.headers.get("link", ""))


NOT_JSON = object()


class Doubtful(RecordError):
    """One call failed, and only other calls can show whether its record or the server is at fault."""


class NothingThere(RecordError):
    """The service has nothing at that address."""


class Unavailable(StepError):
    """The service is down or too busy. The call did not arrive, or is safe to repeat."""


class Unanswered(UnknownOutcome, Doubtful):
    """A write got a 5xx, or no answer that tells what became of it. Others may still get through."""


class Unsettled(Unanswered):
    """Its idempotency key makes it safe to send again."""


class Web(Protocol):
    @property
    def idempotency_header(self) -> str: ...

    def call(self, call: Call, control: Control) -> Reply:
        """Authenticates, follows redirects, obeys Retry-After, and retries where that is safe.

        A write that may have arrived, and is not safe to repeat, fails with an UnknownOutcome. Threads may share it.
        """


def header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("A name can hold letters, digits and dashes, but no spaces or colons.")
    if name.lower() in _OWN_HEADERS:
        raise ValueError(f"Tickwell sets {name} itself.")
    return name


def resolved(url: str, link: str) -> str:
    """A link as a whole address. One that is whole already, or is no address at all, stays exactly as it is."""
    try:
        return link if urlsplit(link).scheme else urljoin(url, link)
    except ValueError:
        return link


def path_fault(path: str) -> str | None:
    if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*://|//", path):
        return "The path is a whole address. Give only the part that follows the connection's address."
    if any(unquote(part) in (".", "..") for part in path.partition("?")[0].split("/")):
        return "The path holds “.” or “..” between slashes, which would lead somewhere else."
    return None


def next_link(header: str) -> str:
    """Reads a Link header by RFC 8288. The parser in HTTP libraries splits at every `;` and `=`, and so loses links."""
    for address, bare_address, rest in _LINK.findall(header):
        # Reversed, since the first of a name counts.
        parameters = {name.lower(): value.strip("\"' \t") for name, value in reversed(_PARAMETER.findall(rest))}
        if "next" in parameters.get("rel", "").lower().split():
            return str(address or bare_address).strip()
    return ""
