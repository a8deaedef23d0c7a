"""Filters and a test that take regular expressions. RE2 never backtracks, so no pattern can run away."""

import re
from functools import lru_cache
from typing import Any

import re2

from console.flows.errors import RecordError, StepError
from console.flows.expressions.library import FILTERS, TESTS
from console.flows.expressions.limits import check_size

MAX_PATTERN = 1000
MAX_MATCHES = 10_000  # in one text. Each search is quick, but may look as far as the text's end

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.max_mem = 1 << 20
_GROUP = re.compile(r"\$(\$|\d)")


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    if len(pattern) > MAX_PATTERN:
        raise StepError(f"A pattern can have at most {MAX_PATTERN:,} characters.")
    if "\b" in pattern:
        raise StepError("Between quotation marks, \\b is a backspace. For the edge of a word, write \\\\b.")
    try:
        return re2.compile(pattern, _OPTIONS)
    except re2.error as error:
        fault = "The pattern is not one that RE2 takes, which has no look-ahead, look-behind or back-references"
        raise StepError(f"{fault}.", detail=f"{fault}: {error.args[0].decode(errors='replace')}.") from None


@lru_cache(maxsize=64)
def _pieces(pattern: str, new: str) -> list[str | int]:
    """The new text, with a group's number in the place of each $1."""
    if re.search(r"[\x01-\x07]|\\\d", new):
        raise StepError("For what the first brackets matched, write $1.")
    pieces = [int(each) if at % 2 and each != "$" else each for at, each in enumerate(_GROUP.split(new))]
    if any(type(each) is int and each > _compiled(pattern).groups for each in pieces):
        raise StepError("The new text names brackets that the pattern does not have. For a dollar sign, write $$.")
    return pieces


def _check(pattern: str, new: str = "") -> None:
    _compiled(pattern)
    _pieces(pattern, new)


@TESTS.add("matching", '"INV-0042" is matching("^INV-[0-9]+$")', check=_check)
def matching(text: str, pattern: str) -> bool:
    """Whether the pattern is found in the text. Put it between ^ and $ to match the whole."""
    return _compiled(pattern).search(text) is not None


@FILTERS.add("regex_find", '"Paid INV-0042, thanks" | regex_find("INV-([0-9]+)")', check=_check)
def regex_find(text: str, pattern: str) -> str | None:
    """The first match, or what its first brackets matched. Empty if there is none."""
    compiled = _compiled(pattern)
    return found.group(min(compiled.groups, 1)) if (found := compiled.search(text)) else None


@FILTERS.add("regex_replace", '"Lee, Ann" | regex_replace("(.+), (.+)", "$2 $1")', grows=True, check=_check)
def regex_replace(text: str, pattern: str, new: str) -> str:
    """With each match replaced. $1 is what the first brackets matched, and $$ a dollar sign."""
    pieces, parts, end, size = _pieces(pattern, new), [], 0, 0
    for count, found in enumerate(_compiled(pattern).finditer(text)):
        if count == MAX_MATCHES:
            raise RecordError(f"The pattern matches more than {MAX_MATCHES:,} times in one text.")
        parts.append(text[end : found.start()])
        for piece in pieces:
            parts.append(piece if isinstance(piece, str) else found.group(piece) or "")
            check_size(size := size + len(parts[-1]))
        end = found.end()
    return "".join(parts) + text[end:]
