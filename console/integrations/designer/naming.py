"""The names of steps and parameters, which expressions must be able to use."""

import re
from collections.abc import Container
from itertools import count

from console.common.errors import Invalid
from console.flows.fields import Kind
from console.flows.step import RESERVED, RememberingStep
from console.integrations.designer.draft import Draft
from console.integrations.designer.references import Renaming
from console.integrations.designer.step_paths import StepPath, walk

KEYWORDS = RESERVED | {"if", "else", "and", "or", "not", "in", "is"}


def as_name(text: str) -> str:
    """“New suppliers” is taken to mean New_suppliers."""
    return "_".join(re.findall(r"\w+", text))


def name_for(title: str) -> str:
    """A new step's name, from its title on screen. A preset's title starts with its service and a colon."""
    return as_name(re.sub(r"\b(a|another)\b", "", title.partition(":")[0].lower()))


def free_name(wanted: str, taken: Container[str]) -> str:
    stem = re.sub(r"^[\d_]+|_\d+$", "", as_name(wanted))[:56] or "step"
    names = (f"{stem}_{n}" if n > 1 or stem in KEYWORDS else stem for n in count(1))
    return next(name for name in names if name not in taken)


def rename_step(draft: Draft, place: StepPath, typed: str) -> None:
    old, new = place.id, as_name(typed)
    if old in (typed, new):
        return
    if not new.isidentifier() or len(new) > 64:
        raise Invalid("Use up to 64 letters, digits and _, and start with a letter.")
    if new in KEYWORDS:
        raise Invalid(f"“{new}” has a meaning of its own. Choose another name.")
    if new in draft.by_id:
        raise Invalid(f"Another step is called “{new}”.")
    remembered_as = place.step.get("remembered_as")
    if new in draft.step_names - {remembered_as}:
        raise Invalid(f"Another step was called “{new}”, and keeps its memory under that name.")
    if remembered_as == new:
        del place.step["remembered_as"]
    if draft.by_id[old].step is place.step:  # of two steps with one id, others are taken to mean the first
        if not remembered_as and _may_have_memory(draft, place):
            place.step["remembered_as"] = old
        Renaming(Kind.SOURCE, old, new).apply(draft.places)
        for part in ("", ".rejected"):
            if old + part in draft.findings:
                draft.findings[new + part] = draft.findings.pop(old + part)
    place.step["id"] = new
    draft.changed()


def _may_have_memory(draft: Draft, place: StepPath) -> bool:
    if not issubclass(place.model, RememberingStep):
        return False
    is_anothers = any(each.step.get("remembered_as") == place.id for each in draft.places)
    return not is_anothers and any(each.id == place.id for flow in draft.activated for each in walk(flow["steps"]))
