"""Changing the state of many schedules in one transaction, where one that is refused doesn't stop the others."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import ApprovalNeeded
from console.common.errors import Conflict, NotFound, Refusal
from console.integrations import deployments
from console.integrations.models import Deployment
from runs.approvals.gate import guarded_runtimes
from runs.operations.schedules import settling
from schedules import revisions
from schedules.models import Schedule, State
from schedules.revisions import UnsavedRevision


class Attempts(dict[int, Schedule | Refusal | ApprovalNeeded]):
    """What became of each schedule, by its deployment's id."""

    def result(self, deployment: Deployment) -> Schedule:
        """The schedule as it was changed. It raises whatever kept it from that."""
        if isinstance(found := self.get(deployment.pk), Exception):
            raise found
        return revisions.required(found)


class StateChange:
    """Locks and settles the schedules, and refuses those that are in none of `states`. Use it in `chain.batched`."""

    def __init__(self, ids: Collection[int], states: Sequence[State]) -> None:
        locked = deployments.lock_all(ids)
        self.attempts = Attempts((pk, NotFound(deployments.JUST_DELETED)) for pk in ids if pk and pk not in locked)
        try:
            settled = {schedule.pk: (schedule, since) for schedule, since in settling.settle_all(locked)}
        except Refusal as refusal:
            settled = {}
            self.attempts.update(dict.fromkeys(locked, refusal))
        self._settled = []
        for schedule, since in (settled[pk] for pk in ids if pk in settled):
            if refusal_of_state := wrong_state(schedule, states):
                self.attempts[schedule.pk] = refusal_of_state
            else:
                self._settled.append((schedule, since))
        self.schedules = [schedule for schedule, _ in self._settled]
        self.deployments = [schedule.deployment for schedule in self.schedules]
        revisions.load_calendars(self.schedules)

    def make(
        self, action: str, change: Callable[[Schedule, datetime], UnsavedRevision], *, by: User, **noted: Any
    ) -> Attempts:
        """`change` is given each schedule and the second that it applies from. `noted` goes in each audit entry."""
        drafts, before = [], {}
        for schedule, since in self._settled:
            before[schedule.pk] = _audited(schedule)
            try:
                drafts.append(change(schedule, since))
            except Refusal as refusal:
                self.attempts[schedule.pk] = refusal
        revisions.save(drafts, by=by)
        for schedule, *_ in drafts:
            trail.record(by, action, schedule, before=before[schedule.pk], after=_audited(schedule) | noted)
            self.attempts[schedule.pk] = schedule
        return self.attempts


def through_gate(
    chosen: Iterable[Deployment],
    together: Callable[[list[Deployment]], Attempts],
    alone: Callable[[Deployment], Schedule],
) -> Attempts:
    """Where a runtime needs approval, each schedule is a part of the proposal, and so goes to the gate `alone`."""
    chosen, guarded = list(chosen), guarded_runtimes()
    attempts = together([each for each in chosen if each.runtime_id not in guarded])
    for deployment in (each for each in chosen if each.runtime_id in guarded):
        try:
            attempts[deployment.pk] = alone(deployment)
        except (Refusal, ApprovalNeeded) as obstacle:
            attempts[deployment.pk] = obstacle
    return attempts


def wrong_state(schedule: Schedule, states: Sequence[State]) -> Conflict | None:
    if schedule.state in states:
        return None
    return Conflict(f"The schedule is {schedule.state}, and must be {' or '.join(states[:2])} for that.")


def _audited(schedule: Schedule) -> dict[str, Any]:
    return {
        "state": schedule.state,
        "run_as": schedule.revision.run_as_name or None,
        "reason": schedule.pause_reason or None,
        "until": schedule.paused_until,
    }
