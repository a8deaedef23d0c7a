"""Reads a ProcessSchedules object, pasted from Boomi, as Advanced rules."""

import re
from typing import Any

from console.common.errors import Invalid, Problem
from console.common.validation import parse
from schedules.recurrence.fields import quoted
from schedules.recurrence.rules.advanced import SCALES, Advanced
from schedules.recurrence.rules.base import MAX_RULES, TOO_MANY

MAX_PASTE = 100_000
EXAMPLE = '{"Schedule": [{"minutes": "0", "hours": "6", "daysOfWeek": "2-6"}]}'

_FIELDS = {name.replace("_", ""): name for name in SCALES}
_QUOTES = str.maketrans("", "", "\"'“”‘’")
_LIST = re.compile(r"\bSchedule\s*:\s*(\[[^\[\]]*\]|\{[^{}]*\})", re.IGNORECASE)
_OBJECT = re.compile(r"\{([^{}]*)\}")
_NAME = re.compile(r"(?<![\w@])(@?[A-Za-z]\w*)\s*:")


def rules_from(text: str) -> list[Advanced]:
    """Takes JSON or the looser form without quotes. No parser reads both, as `0,30` and `*` may stand bare."""
    if len(text) > MAX_PASTE:
        raise Invalid(f"This is over {MAX_PASTE:,} characters long. Paste the schedules of one process.")
    bare = text.translate(_QUOTES).strip()
    entries = _entries(bare)
    if not entries:
        raise Invalid(f"No schedule was found. Paste Boomi's ProcessSchedules object, which looks like {EXAMPLE}.")
    if len(entries) > MAX_RULES:
        raise Invalid(TOO_MANY)
    return [_rule(entry, number) for number, entry in enumerate(entries, start=1)]


def _entries(bare: str) -> list[str]:
    if any(bare.count(opening) != bare.count(closing) for opening, closing in ("{}", "[]")):
        raise Invalid("The brackets don't match, so part of the text is missing. Copy the whole object again.")
    # Retry has a Schedule list of its own, which says when to retry failed documents and not when to run.
    bare = re.sub(r"(?i)\bRetry\s*:\s*\{(?:[^{}]|\{[^{}]*\})*\}", "", bare)
    lists = _LIST.findall(bare)
    if len(lists) > 1:
        raise Invalid(f"This holds the schedules of {len(lists)} processes. Paste those of one.")
    if lists:
        return _OBJECT.findall(lists[0])
    return _OBJECT.findall(bare) if re.search(r"(?i)\b(minutes|hours)\s*:", bare) else []


def _rule(entry: str, number: int) -> Advanced:
    stray, *pieces = _NAME.split(entry)
    fields: dict[str, Any] = {}
    for name, value in zip(pieces[::2], pieces[1::2], strict=True):
        field = _FIELDS.get(name.lower().replace("_", ""))
        if name.startswith("@"):
            continue
        if field is None or field in fields:
            fault = (
                "is given twice" if field else "is not one of minutes, hours, daysOfWeek, daysOfMonth, months, years"
            )
            raise Invalid(f"Schedule {number}: {quoted(name)} {fault}.")
        value = value.strip().removesuffix(",").strip()
        fields[field] = None if value == "null" else value
    if stray.strip() or not fields:
        raise Invalid(f"Schedule {number} can't be read. Give each field a value, as in {EXAMPLE}.")
    try:
        return parse(Advanced, {"kind": "advanced", **fields})
    except Invalid as error:
        problems = [Problem(f"rules.{number - 1}.{field}", message) for field, message in error.problems]
        raise Invalid(f"Schedule {number}: {problems[0].message}", problems) from None
