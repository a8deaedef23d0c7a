"""Redacts secrets from messages and replies, however a server or a library has escaped them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html.entities import codepoint2name
from typing import Any

from console.common.wording import quoted
from console.flows.errors import StepError
from console.flows.records.values import Record

REDACTED = "•••"
# A shorter secret is redacted from messages only. In records it would match ordinary words, and spoil them.
DISTINCTIVE = 8

_SECRET_FIELD = re.compile("(?i)key$|token|secret|passw|auth|credential")
# Not as a value in an address or an Authorization header, where the service only echoes the request.
_REDACTED_DATA = re.compile(rf"(?<![=•])(?<!%3D)(?<!Basic )(?<!Bearer ){REDACTED}(?!•)")


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: list[str] = []
        self.add(*secrets)

    def add(self, *secrets: str) -> None:
        self._secrets = sorted({*self._secrets, *filter(None, secrets)}, key=len, reverse=True)

    def redact(self, text: str, *, shortest: int = 1, whole_word_below: int = 0) -> str:
        for secret in self._secrets:
            if len(secret) >= shortest and _core(secret) in text:
                text = _spellings(secret, len(secret) < whole_word_below).sub(REDACTED, text)
        return text

    def redact_sentence(self, text: str) -> str:
        """Redacts a short secret only as a word of its own, or the gaps in other words would spell it."""
        return self.redact(text, whole_word_below=6)

    def redact_data(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {self.redact_data(name): self.redact_data(value) for name, value in data.items()}
        if isinstance(data, list):
            return [self.redact_data(value) for value in data]
        return self.redact(data, shortest=DISTINCTIVE) if isinstance(data, str) else data

    def quote(self, text: str, most: int = 500) -> str:
        """The start of a text, on one line. Secrets go first, since half of one would no longer be recognised."""
        line = " ".join(self.redact(text)[: most * 10].replace("\x00", " ").split())
        return line if len(line) <= most else f"{line[:most]}…"


def require_data_intact(records: list[Record]) -> None:
    """Fails where redacting changed a record's own data, and not just a secret that the service echoed."""
    for name in _redacted_fields(records, ""):
        raise StepError(
            f"The reply holds one of the connection's secrets at {quoted(name)}, and hiding it would change the data. "
            "Ask the service to leave that field out, or give the connection a secret that no record holds."
        )


def _redacted_fields(value: Any, name: str) -> Iterator[str]:
    if type(value) is dict:
        for inner, held in value.items():
            yield from [inner] if _REDACTED_DATA.search(inner) else _redacted_fields(held, inner)
    elif type(value) is list:
        for held in value:
            yield from _redacted_fields(held, name)
    elif type(value) is str and _REDACTED_DATA.search(value) and not _SECRET_FIELD.search(name):
        yield name


@lru_cache(maxsize=512)
def _core(secret: str) -> str:
    """The longest stretch that no escaping changes, which is far quicker to look for than the whole."""
    return max(re.split("[^a-zA-Z0-9]", secret), key=len)


@lru_cache(maxsize=512)
def _spellings(secret: str, whole_word: bool) -> re.Pattern[str]:
    pattern = "".join(map(_spellings_of, secret))
    return re.compile(rf"(?<!\w){pattern}(?!\w)" if whole_word else pattern)


def _spellings_of(character: str) -> str:
    """As it is, and as URLs, JSON and HTML write it."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    ways = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\u{unit}" for unit in character.encode("utf-16-be").hex(" ", 2).split()),
        f"&(?:#0*{code}|#x0*{code:x}|{codepoint2name.get(code, 'apos')});",
        r"\\?" + (r"[ +]" if character == " " else re.escape(character)),
    ]
    return f"(?i:{'|'.join(ways)})"
