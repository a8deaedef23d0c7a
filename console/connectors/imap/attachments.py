"""A message's attachments, from its BODYSTRUCTURE (RFC 9051, 7.5.2), so that listing them downloads none."""

import binascii
import mimetypes
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from email import policy
from email.message import EmailMessage
from itertools import count
from typing import Any, NamedTuple

from console.flows.storage.paths import as_name

MAX_STEM_BYTES = 200

_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")


class AttachedPart(NamedTuple):
    section: str
    encoding: str


def attachments_in(structure: Sequence[Any]) -> dict[str, AttachedPart]:
    """By names that differ from each other, and are safe in a path."""
    found: dict[str, AttachedPart] = {}
    for section, part in _parts(structure, ""):
        if name := _name_of(part):
            stem, ending = posixpath.splitext(as_name(name).strip(". ") or "attachment")
            stem, ending = stem.encode(errors="replace")[:MAX_STEM_BYTES].decode(errors="ignore"), ending[:10]
            names = (f"{stem} ({number}){ending}" if number > 1 else stem + ending for number in count(1))
            found[next(name for name in names if name not in found)] = AttachedPart(section, _text(part[5]).lower())
    return found


def decoded(pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Raises OSError if the attachment can't be decoded."""
    if encoding in ("", "7bit", "8bit", "binary"):
        yield from pieces
        return
    if encoding not in ("base64", "quoted-printable"):
        raise OSError(None, "it is attached in an encoding that is not MIME's")
    is_base64, rest = encoding == "base64", b""
    decode = binascii.a2b_base64 if is_base64 else binascii.a2b_qp
    for piece in pieces:
        rest += _NOT_BASE64.sub(b"", piece) if is_base64 else piece
        whole = len(rest) // 4 * 4 if is_base64 else rest.rfind(b"\n") + 1
        yield decode(rest[:whole])
        rest = rest[whole:]
    if is_base64 and len(rest) == 1:
        raise OSError(None, "the attachment was damaged on its way")
    yield decode(rest + b"==" if is_base64 and rest else rest)


def _parts(structure: Sequence[Any], section: str) -> Iterator[tuple[str, Sequence[Any]]]:
    """An attached message is one file. It is not opened, since nothing vouches for its own sender."""
    if isinstance(structure[0], list):
        for number, part in enumerate(structure[0], 1):
            yield from _parts(part, f"{section}.{number}".lstrip("."))
    else:
        yield section or "1", structure


def _name_of(part: Sequence[Any]) -> str:
    """Empty for the message's text, a picture within that text, or a signature."""
    media_type = f"{_text(part[0])}/{_text(part[1])}".lower()
    at = 11 if media_type == "message/rfc822" else 9 if media_type.startswith("text/") else 8
    kind, parameters = part[at] if len(part) > at and isinstance(part[at], tuple) else (b"", None)
    is_attached = _text(kind).lower() == "attachment"
    if media_type in _SIGNATURES or (media_type.startswith("image/") and part[3] and not is_attached):
        return ""
    headers = EmailMessage(policy.default)
    headers.set_raw("Content-Type", f"application/octet-stream{_parameters(part[2])}")
    headers.set_raw("Content-Disposition", f"attachment{_parameters(parameters)}")
    unnamed = f"attachment{mimetypes.guess_extension(media_type) or ''}"
    try:
        return headers.get_filename() or (unnamed if is_attached or media_type == "message/rfc822" else "")
    except UnicodeError:  # the name is not in the character set that it states
        return unnamed


def _parameters(words: Sequence[Any] | None) -> str:
    """As they stood in the header, for the email package to undo their several encodings."""
    texts = [_text(word).replace("\\", "\\\\").replace('"', '\\"') for word in words or ()]
    return "".join(f'; {name}="{value}"' for name, value in zip(texts[::2], texts[1::2], strict=False))


def _text(word: Any) -> str:
    return word.decode(errors="replace") if isinstance(word, bytes) else str(word or "")
