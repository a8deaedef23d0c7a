"""Text inside XML, which xlsx is made of too."""

import re

ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_CODES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")


def quote_attribute(text: str) -> str:
    """A reader would turn a plain tab or line break into a space."""
    return '"' + escape(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;") + '"'


def to_codes(characters: re.Pattern[str], text: str) -> str:
    """Spells what XML has no place for as Excel and SQL Server do: a space in a name is _x0020_."""
    return characters.sub(
        lambda found: f"_x{found[0].encode('utf-16-be').hex(' ', 2).upper()}_".replace(" ", "__x"), text
    )


def from_codes(text: str) -> str:
    return _CODES.sub(lambda found: bytes.fromhex(re.sub("[_x]", "", found[0])).decode("utf-16-be", "replace"), text)
