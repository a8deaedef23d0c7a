"""What runs do about changes in the apps below, and answer to their questions."""

from datetime import datetime
from typing import Any

from django.db.models.functions import Lower
from django.dispatch import receiver

from console.accounts.models import User
from console.accounts.signals import asked_for_blocked_schedules
from console.common.errors import Conflict
from console.common.losses import Accepted, Lost
from console.integrations import deployments
from console.integrations.models import Deployment
from console.integrations.signals import about_to_deactivate, about_to_delete, asked_for_time_zone
from runs.lifecycle import status
from runs.models import NOT_BEGUN, Status
from runs.operations import scheduling
from runs.scheduler import firing
from runs.upcoming import outlook
from schedules import revisions
from schedules.models import Schedule
from schedules.signals import about_to_change, asked_to_start


@receiver(about_to_change)
def settle_what_is_due(schedules: list[Schedule], now: datetime, **kwargs: Any) -> None:
    firing.settle(schedules, now)


@receiver(asked_to_start)
def start_the_schedule(deployment: Deployment, by: User, accepted: Accepted, **kwargs: Any) -> None:
    scheduling.start(deployment, scheduling.Start(), by=by, accepted=accepted)


@receiver(about_to_deactivate)
def stop_everything(deployment: Deployment, by: User, **kwargs: Any) -> None:
    if (schedule := revisions.schedule_of(deployment)) and schedule.is_on:
        scheduling.stop(deployment, by=by)
    reason = f"{by} deactivated the integration before this run began."
    status.abort(deployment.runs.filter(status__in=NOT_BEGUN), reason, by=by.username)


@receiver(about_to_delete)
def refuse_while_running(deployment: Deployment, **kwargs: Any) -> None:
    if run := deployment.runs.filter(status=Status.RUNNING).first():
        raise Conflict(f"Run {run.pk} is still running. Wait for it, or abort it, and then delete the integration.")


@receiver(asked_for_time_zone)
def name_the_time_zone(deployment: Deployment, **kwargs: Any) -> str:
    schedule = revisions.schedule_of(deployment)
    return schedule.revision.time_zone if schedule else deployment.runtime.zone.key


@receiver(asked_for_blocked_schedules)
def list_blocked_schedules(**kwargs: Any) -> list[Lost]:
    blocked = outlook.blocked()
    rows = deployments.brief().filter(pk__in=blocked).order_by(Lower("integration__name"), "pk")
    return [Lost(str(each.pk), each.name, blocked[each.pk].reason) for each in rows]
