"""Takes secrets out of what a server says back, however it has escaped them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from html.entities import codepoint2name
from typing import Any

from console.flows.web import HIDDEN

# A shorter secret is hidden in messages only. In records it would match ordinary words, and spoil them.
DISTINCTIVE = 8


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: list[str] = []
        self.add(*secrets)

    def add(self, *secrets: str) -> None:
        self._secrets = sorted({*self._secrets, *filter(None, secrets)}, key=len, reverse=True)

    def hide(self, text: str, *, shortest: int = 1) -> str:
        for secret in self._secrets:
            if len(secret) >= shortest and _core(secret) in text:
                text = _spellings(secret).sub(HIDDEN, text)
        return text

    def hide_in(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {self.hide_in(name): self.hide_in(value) for name, value in data.items()}
        if isinstance(data, list):
            return [self.hide_in(value) for value in data]
        return self.hide(data, shortest=DISTINCTIVE) if isinstance(data, str) else data

    def quote(self, text: str, most: int = 500) -> str:
        """The start of a text, on one line. Secrets go first, since half of one would no longer be recognised."""
        line = " ".join(self.hide(text)[: most * 10].replace("\x00", " ").split())
        return line if len(line) <= most else f"{line[:most]}…"


@lru_cache(maxsize=512)
def _core(secret: str) -> str:
    """The longest stretch that no escaping changes, which is far quicker to look for than the whole."""
    return max(re.split("[^a-zA-Z0-9]", secret), key=len)


@lru_cache(maxsize=512)
def _spellings(secret: str) -> re.Pattern[str]:
    return re.compile("".join(map(_spellings_of, secret)))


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
