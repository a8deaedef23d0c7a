"""Finds what a filter names, by its code or any name that it has had, in any letter case."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from console.accounts.models import User
from console.audit.models import Entry
from console.audit_reading import names
from console.common.errors import Problem
from console.common.wording import quoted

MAX_COMPARED = 1000


class Found(NamedTuple):
    codes: list[str]
    why_none: str = ""

    def problems(self, field: str) -> list[Problem]:
        return [] if self.codes else [Problem(field, self.why_none)]


def named(kind: names.SubjectKind, text: str) -> Found:
    """Searches deleted ones too. An exact code matches only itself."""
    if kind.model._default_manager.filter(code=text).exists():
        return Found([text])
    return _among(kind.ever(), text, f"No {kind.noun} has ever had the name or code {quoted(text)}.")


def users(text: str) -> Found:
    """Searches deleted users too. An exact user name matches only itself."""
    if User.objects.filter(username=text).exists():
        return Found([text])
    known = {username: [name] for username, name in User.objects.values_list("username", "name")}
    for username, changes in Entry.objects.filter(action="user.delete").values_list("target", "changes"):
        known.setdefault(username, []).append(changes.get("name", {}).get("before") or "")
    return _among(known, text, f"Nobody has ever had the name or user name {quoted(text)}.")


def containing(kind: names.SubjectKind, text: str) -> list[str]:
    """The codes of those that have had the text in their name, and don't have it in their code."""
    part = folded(text)
    return [
        code
        for code, called in kind.ever().items()
        if part not in code.casefold() and any(part in folded(name) for name in called)
    ]


def folded(text: str) -> str:
    """Case is folded in Python, because SQLite folds only A to Z."""
    return " ".join(text.casefold().split())


def _among(known: Mapping[str, Sequence[str]], text: str, why_none: str) -> Found:
    sought = folded(text)
    if codes := [code for code, called in known.items() if sought in map(folded, filter(None, [code, *called]))]:
        return Found([text] if text in codes else codes)
    meant = {folded(each): called[0] or code for code, called in known.items() for each in (code, *called) if each}
    close = [each for each in meant if sought in each] or get_close_matches(sought[:80], list(meant)[:MAX_COMPARED])
    return Found([], f"{why_none} Did you mean {quoted(meant[close[0]])}?" if close else why_none)
