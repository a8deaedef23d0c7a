"""The label of a changed value as the pages have it, such as “Rule 1, Kind”."""

from collections.abc import Iterator, Mapping
from typing import Any

from console.common.field_paths import ITEMS, NAMED, TERMS
from console.flows.registry import STEPS
from console.flows.step import step_name

_LISTS_OF_STEPS = ("steps", "then", "else")

Steps = Mapping[str, Mapping[str, Any]]  # by id


def steps_in(changes: Mapping[str, Mapping[str, Any]]) -> Steps:
    """The steps that an entry holds, as they were after it or else before."""
    change = changes.get("steps", {})
    return {step["id"]: step for side in ("before", "after") for step in _walk(change.get(side))}


def in_words(label: str, steps: Steps) -> str:
    """`label` is that of a `ChangedValue`, whose items go by their id, name or date, or else count from 1."""
    words: list[str] = []
    parent, titles = "", TERMS
    for part in label.split(" › "):
        if parent in _LISTS_OF_STEPS and (step := steps.get(part)):
            words = [f"Step “{step_name(step)}”"]
            model = STEPS.get(step.get("type", ""))
            titles = TERMS | {field.name: field.title for field in (model.form() if model else ())}
        elif part.isdecimal() and parent and parent not in NAMED:
            words[-1] = f"{ITEMS.get(parent, words[-1])} {part}"
        elif parent in NAMED and part != "order":
            words[-1] = f"{NAMED[parent]} “{part}”"
        else:
            words.append(titles.get(part) or (part[:1].upper() + part[1:]).replace("_", " "))
            parent = part
            continue
        parent = ""
    return ", ".join(words)


def _walk(steps: Any) -> Iterator[Mapping[str, Any]]:
    for step in steps if isinstance(steps, list) else ():
        if isinstance(step, dict) and "id" in step:
            yield step
            for name in _LISTS_OF_STEPS:
                yield from _walk(step.get(name))
