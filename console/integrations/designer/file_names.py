"""Keeps the name of a file to write in step with its format and folder, so that choosing those is enough."""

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
        stem = stem if has_ending else inner or _unique_stem(step)
        step["path"] = f"{stem}.{chosen.name if chosen.has_ending else 'txt'}{path[len(inner) :]}"


def in_folder(step: Data, folder: str) -> str:
    """The step's path, moved to that folder. A slash within an expression belongs to the expression."""
    path = step.get("path", "").strip()
    slashes = [found.end() for found in re.finditer(r"(?s)\{\{.*?\}\}|[/\\]", path) if len(found[0]) == 1]
    name = path[max(slashes, default=0) :] or _unique_stem(step) + ".csv" * (step["type"] == "write_file")
    return f"{folder}/{name}" if folder else name


def _unique_stem(step: Data) -> str:
    return f"{step.get('from', 'records').partition('.')[0]}-{_UNIQUE}"
