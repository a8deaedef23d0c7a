"""Settling: before a schedule changes, every time that is already due is put in history under the old revision."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from django.utils import timezone

from console.accounts.models import User
from console.common.losses import Accepted
from console.common.times import EPOCH, SECOND
from console.integrations import deployments
from console.integrations.models import Deployment
from runs.runtimes import clock
from runs.scheduler import firing
from runs.waiting import rechecks
from schedules import revisions
from schedules.models import Schedule


def settle(locked: Deployment) -> tuple[Schedule | None, datetime]:
    """Returns the locked deployment's schedule, if it has one, and the first second that a change can apply to."""
    if found := settle_all({locked.pk: locked}):
        return found[0]
    since, latest = timezone.now().replace(microsecond=0), locked.revisions.order_by("id").last()
    return None, max(since, latest.since) if latest else since


def settle_all(locked: Mapping[int, Deployment]) -> list[tuple[Schedule, datetime]]:
    schedules = revisions.schedules_of(locked)
    now = clock.require_trusted()  # read after the locks were taken
    second = now.replace(microsecond=0)
    earliest = {schedule.pk: second + SECOND if schedule.is_on else second for schedule in schedules}
    if on := [schedule for schedule in schedules if schedule.is_on]:
        firing.settle(on, now)
    rechecks.ask_if_involved({schedule.deployment.integration.code for schedule in schedules})
    # Another machine's clock may be ahead of ours, and no second may be given out twice.
    return [
        (schedule, max(earliest[schedule.pk], schedule.revision.since, (schedule.last_due_at or EPOCH) + SECOND))
        for schedule in schedules
    ]


def refresh(deployment_ids: Iterable[int], *, by: User | None, accepted: Accepted = True) -> None:
    """Makes these schedules follow a change, already saved in this transaction, to their calendar or runtime."""
    revisions.revise_all(settle_all(deployments.lock_all(deployment_ids)), by=by, accepted=accepted)
