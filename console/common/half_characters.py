"""Text with half of a character in it (a lone surrogate), as is left when an emoji is cut in two.

No encoding has a way to write it, so it can't be sent, stored or shown as it is.
"""

import re
from typing import Any

CAUSE = "A value holds half of a character, as is left when an emoji is cut in two."

_HALF = re.compile(r"[\ud800-\udfff]")


def is_cause_of(error: BaseException) -> bool:
    return isinstance(error, UnicodeEncodeError) and bool(_HALF.match(error.object, error.start))


def spelt_out(value: Any) -> Any:
    """With each half as its escape, such as \\ud83d, at any depth."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {spelt_out(name): spelt_out(item) for name, item in value.items()}
    return list(map(spelt_out, value)) if isinstance(value, list | tuple) else value


def paired(text: str) -> str:
    """Makes one character of two halves that belong together."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
