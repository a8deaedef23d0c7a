"""A change lapses once it is no longer what was proposed, on what it was proposed for."""

from collections.abc import Mapping

from django.db import transaction
from django.utils import timezone

from console.audit import chain, trail
from runs.approvals import bases
from runs.approvals.models import Change, ChangeQuerySet, ChangeState


def why_outdated(change: Change, versions: Mapping[bases.Base, str] | None = None) -> str:
    """`versions` are those of its bases, if they have been read."""
    proposer = change.proposer
    if not proposer or proposer.locked:
        return f"{change.proposed_by}, who proposed it, has been {'locked' if proposer else 'deleted'}."
    if lost := [role for role in change.roles if role not in proposer.roles]:
        return f"{proposer}, who proposed it, no longer has the role {lost[0]}."
    if base := bases.first_changed(change.bases, versions or bases.versions(bases.unpinned(change.bases))):
        return f"{base.name} has changed since this was proposed."
    return ""


def lapse_outdated(changes: ChangeQuerySet | None = None) -> None:
    """Call it before showing changes. Approving one looks for itself."""
    rows = Change.objects.all() if changes is None else changes
    pending = list(rows.pending().select_related("proposer").defer("content", "effects"))
    versions = bases.versions(base for change in pending for base in bases.unpinned(change.bases))
    for change in pending:
        if why := why_outdated(change, versions):
            lapse(change, why)


@transaction.atomic
def lapse(change: Change, why: str) -> None:
    ending = {"state": ChangeState.LAPSED, "decided_at": timezone.now(), "comment": why, "content": ""}
    if Change.objects.pending().filter(pk=change.pk).update(**ending):
        chain.add(trail.event(trail.SYSTEM, "change.lapse", change, after={"what": change.title, "comment": why}))
