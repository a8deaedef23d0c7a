"""Keeps the name of a file to write in step with its format, so that choosing a format is enough."""

import re

from console.flows.formats.registry import FORMATS, format_of
from console.flows.storage.wrappings import Wrapping
from console.integrations.designer.step_tree import Data

# The run's number sets a retry's file apart from its original's.
_UNIQUE = '{{ run.event_time | format("YYYYMMDD-HHmmss") }}-{{ run.id }}'


def follow_format(step: Data, before: Data) -> None:
    """Whichever of the two has just been changed, the other follows."""
    path, chosen = step.get("path", "").strip(), FORMATS.get(step.get("format", ""))
    if not chosen:
        return
    inner = Wrapping.of(path, is_encrypted=True).inner
    named = format_of(inner)
    if step["format"] == before.get("format"):
        if path != before.get("path", "").strip() and named and named is not chosen and chosen.has_ending:
            step["format"] = named.name
    elif named is not chosen:
        stem, dot, ending = inner.rpartition(".")
        has_ending = bool(dot and re.fullmatch(r"[A-Za-z]\w{0,4}", ending))
        if has_ending and not named and chosen.is_text:
            return  # such as .txt or .dat, which its receiver may ask for
        stem = stem if has_ending else inner or f"{step.get('from', 'records').partition('.')[0]}-{_UNIQUE}"
        step["path"] = f"{stem}.{chosen.name if chosen.has_ending else 'txt'}{path[len(inner) :]}"
