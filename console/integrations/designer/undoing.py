"""Undo and Redo, over the changes that one person has made to a draft one after another.

The history is kept with the draft, so all of that person's tabs share it, and it holds only while its newest entry is
for the draft's edition. A save by anyone else, or from anywhere else, therefore ends it, and is never undone.
"""

from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from console.accounts.models import User
from console.db.optimistic_locking import Seen
from console.integrations import drafts
from console.integrations.designer.models import EarlierDraft
from console.integrations.designer.step_tree import Data
from console.integrations.models import Integration

MAX_CHANGES = 100


class UndoChoices(NamedTuple):
    undo: bool
    redo: bool


def choices(integration: Integration, user: User) -> UndoChoices:
    entries = list(_history(integration).values_list("edition", "changed_by", "is_undone"))
    if not entries or entries[0][:2] != (integration.edition, user.username):
        return UndoChoices(False, False)
    kinds = {is_undone for _, _, is_undone in entries}
    return UndoChoices(False in kinds, True in kinds)


@transaction.atomic
def save(integration: Integration, document: Data, *, by: User, seen: Seen) -> Integration:
    """Replaces the draft, as a change that can be undone."""
    before = drafts.lock(integration)
    saved = drafts.save(before, document, by=by, seen=seen)
    if saved.edition != before.edition:
        undoable = _history(before).filter(is_undone=False)[: MAX_CHANGES - 1 if any(choices(before, by)) else 0]
        _history(before).exclude(pk__in=list(undoable.values_list("pk", flat=True))).delete()
        _keep(before.draft, saved, by, is_undone=False)
    return saved


@transaction.atomic
def step(integration: Integration, *, forward: bool, by: User, seen: Seen) -> Integration | None:
    """Undoes the last change, or with `forward` redoes the last that was undone. None if there is no such change."""
    before = drafts.lock(integration)
    drafts.snapshot(before).require(seen)
    if not (entry := any(choices(before, by)) and _history(before).filter(is_undone=forward).first()):
        return None
    saved = drafts.save(before, entry.draft, by=by)
    entry.delete()
    _keep(before.draft, saved, by, is_undone=not forward)
    return saved


def _history(integration: Integration) -> QuerySet[EarlierDraft]:
    return EarlierDraft.objects.filter(integration=integration).order_by("-edition")


def _keep(draft: Data, saved: Integration, by: User, *, is_undone: bool) -> None:
    EarlierDraft.objects.create(
        integration=saved, edition=saved.edition, changed_by=by.username, draft=draft, is_undone=is_undone
    )
