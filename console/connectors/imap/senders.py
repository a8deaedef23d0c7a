"""Who sent a message, and whether the server that received it vouches for that."""

import re
from collections.abc import Collection, Iterator
from email.message import Message
from email.utils import getaddresses

HEADERS = ("From", "Authentication-Results", "X-MS-Exchange-Organization-AuthAs")

_TOKEN = re.compile(r'\\.|[()";]|[^\\()";]+', re.DOTALL)
_UNQUOTED_NAME = re.compile(r'^[^<>,"(]+(?=<[^<>]+>$)')  # programs put [ ] and @ in one, which the parser refuses
_PROOFS = {"dmarc": "header.from", "dkim": "header.d", "spf": "smtp.mailfrom"}


def named_sender(headers: Message, senders: Collection[str]) -> str:
    """The message's one From address, if it is among these or in one of their domains. A display name is nothing."""
    lines = [" ".join(str(line).split()) for line in headers.get_all("From", [])]
    found = getaddresses([_UNQUOTED_NAME.sub("", line) for line in lines])
    # An unquoted “Doe, Jo <jo@example.com>” comes apart at its comma.
    addresses = [address.lower() for _, address in found if "@" in address]
    if len(addresses) != 1 or not re.fullmatch(r"[!-?A-~]+@[a-z0-9.-]+", address := addresses[0]):
        return ""
    return address if address in senders or address[address.index("@") :] in senders else ""


def is_verified(headers: Message, sender: str, *, at_microsoft: bool) -> bool:
    """Whether DMARC, DKIM or SPF passed for the sender's own domain (RFC 8601).

    Each server puts its verdict above those that the message came with, so only the first can't be the sender's own.
    Microsoft 365 gives none on a colleague's mail, but marks it with a header that it strips from everyone else's.
    """
    if at_microsoft and headers.get_all("X-MS-Exchange-Organization-AuthAs") == ["Internal"]:
        return True
    domain, passed = sender.partition("@")[2], False
    for result in _results(str(headers.get("Authentication-Results", "")).lower()):
        if result.get("dmarc") == "fail":
            return False
        for method, proof in _PROOFS.items():
            if result.get(method) == "pass":
                proven = result.get(proof, result.get("header.i", "")).rpartition("@")[2]
                passed |= "." in proven and f".{domain}".endswith(f".{proven}")
    return passed


def _results(header: str) -> Iterator[dict[str, str]]:
    """Each method's verdict and properties. Comments and quoted text, which a sender can fill, are dropped."""
    plain, depth, is_quoted = [], 0, False
    for token in _TOKEN.findall(header):
        if token == '"' and not depth:
            is_quoted = not is_quoted
        elif token in "()" and not is_quoted:
            depth = max(0, depth + (1 if token == "(" else -1))
        elif not depth and not is_quoted:
            plain.append(token)
    for result in "".join(plain).split(";"):
        yield dict(word.partition("=")[::2] for word in result.split())
