"""Approving, rejecting and withdrawing a change, applying one in an emergency, and reviewing that."""

from collections.abc import Callable
from typing import Annotated, Any

from django.db import transaction
from django.utils import timezone
from pydantic import StringConstraints, ValidationError

from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit import trail
from console.audit.models import Pending
from console.audit.trail import Recorded
from console.common.errors import Conflict, Forbidden, NotFound, Refusal
from console.common.validation import Document, Remark
from console.connections.encryption import WrongKey
from runs.alerts import changes as alerts
from runs.approvals import content, gate, lapsing, policy, reading
from runs.approvals.effects import version_in
from runs.approvals.independence import behind_both, why_not
from runs.approvals.models import Change, ChangeState
from runs.approvals.reach import Reach


class Comment(Document):
    comment: Remark = ""


class Justification(Document):
    comment: Annotated[Remark, StringConstraints(min_length=1)]


class _Outdated(Exception):
    """The change must lapse."""


def approve(change: Change, decision: Comment, *, by: User) -> Change:
    """It is applied at once, as its proposer, all or none."""
    _require_independent(change, by)
    both = behind_both(by, change)
    return _apply(change, ChangeState.APPROVED, "change.approve", decision.comment, by, both_set_up_by=both)


def apply_alone(change: Change, decision: Justification, *, by: User) -> Change:
    by.require(Ability.ADMINISTER)
    if by.service:
        raise Forbidden("A service account can't apply a change in an emergency. That takes a person.")
    return _apply(change, ChangeState.EMERGENCY, "change.emergency", decision.comment, by)


@transaction.atomic
def reject(change: Change, decision: Comment, *, by: User) -> Change:
    by.require(Ability.APPROVE)
    if by.service:
        raise Forbidden("A service account can't reject a change. That takes a person.")
    return _close(_pending(change), ChangeState.REJECTED, "change.reject", decision.comment, by)


@transaction.atomic
def withdraw(change: Change, decision: Comment, *, by: User) -> Change:
    if by != change.proposer:
        raise Forbidden(f"Only {change.proposed_by}, who proposed it, can withdraw it. An approver can reject it.")
    return _close(_pending(change), ChangeState.WITHDRAWN, "change.withdraw", decision.comment, by)


@transaction.atomic
def review(change: Change, decision: Comment, *, by: User) -> Change:
    change = Change.objects.select_for_update().get(pk=change.pk)
    if not change.needs_review:
        raise Conflict(f"Change {change.pk} needs no review.")
    _require_independent(change, by)
    change.reviewed_by, change.reviewed_at, change.review = by.username, timezone.now(), decision.comment
    change.save(update_fields=["reviewed_by", "reviewed_at", "review"])
    trail.record(by, "change.review", change, after={"what": change.title, "comment": decision.comment or None})
    return change


def _require_independent(change: Change, by: User) -> None:
    if reason := why_not(by, change):
        raise Forbidden(reason)


def _pending(change: Change) -> Change:
    change = Change.objects.select_for_update().get(pk=change.pk)
    if not change.is_pending:
        why = f" {change.comment}" if change.state == ChangeState.LAPSED else ""
        raise Conflict(
            f"Change {change.pk} no longer waits for approval: {ChangeState(change.state).label.lower()}.{why}"
        )
    return change


def _close(change: Change, state: ChangeState, action: str, comment: str, by: User, **facts: Any) -> Change:
    change.state, change.content, change.comment = state, "", comment
    change.decided_by, change.decided_at = by.username, timezone.now()
    change.save(update_fields=["state", "content", "comment", "decided_by", "decided_at"])
    said = {"what": change.title, "comment": comment, **facts}
    trail.record(by, action, change, after={name: value for name, value in said.items() if value})
    return change


def _apply(change: Change, state: ChangeState, action: str, comment: str, by: User, **facts: Any) -> Change:
    try:
        with transaction.atomic():
            # One at a time, on the oldest row, or two changes could each be applied on the same base.
            Change.objects.sent().select_for_update().order_by("id").values("id").first()
            change = _pending(change)
            made = [policy.listing_of(event) for event in _replay(change)]
            asked = {name: getattr(change, name) for name in ["proposed_by", "runtimes", "reason", "ticket"]}
            _close(change, state, action, comment, by, **asked, **facts, entries=made)
            if state == ChangeState.EMERGENCY:
                alerts.applied_alone(change)
    except _Outdated as outdated:
        lapsing.lapse(change, str(outdated))
        raise Conflict(f"Change {change.pk} has lapsed. {outdated} It must be proposed again.") from None
    return change


def _replay(change: Change) -> list[Pending]:
    """Returns the entries that it left. One that the approver was not shown undoes it all."""
    if why := lapsing.why_outdated(change):
        raise _Outdated(why)
    assert change.proposer
    effects, reach, events = reading.effects_of(change), Reach(gate.guarded_runtimes()), []
    shown = {(_subject(e.action, e.target), e.version) for e in effects if e.needs_approval}

    def check(recorded: Recorded) -> None:
        events.append(event := recorded.event)
        if (
            reach.needing_approval(recorded)
            and (_subject(event.action, event.target), version_in(recorded)) not in shown
        ):
            raise _Outdated(f"It would now do more than was proposed, to {event.target}.")

    operations = _operations(change)
    try:
        with trail.witnessed(check):
            for operation in operations:
                operation(change.proposer)
    except Refusal as refusal:
        raise Conflict(f"Change {change.pk} can't be applied as things stand. {refusal.detail}") from None
    return events


def _operations(change: Change) -> list[Callable[[User], object]]:
    try:
        if not (kept := content.of(change)):
            raise _Outdated("What is stored is not what was proposed.")
        return [call.ready() for call in kept.calls]
    except NotFound as gone:
        raise _Outdated(gone.detail) from None
    except WrongKey:
        raise _Outdated("It was stored under an encryption key that is gone.") from None
    except (ImportError, KeyError, ValidationError):
        raise _Outdated("It was proposed in an earlier release of Tickwell.") from None


def _subject(action: str, target: str) -> str:
    """A new run has another number each time that it is made."""
    return f"{action} {target.rpartition(' run ')[0] if action in ('run.submit', 'run.resubmit') else target}"
