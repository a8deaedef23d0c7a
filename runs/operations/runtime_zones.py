"""A runtime's time zone, which some of its schedules follow."""

import logging

from django.conf import settings
from django.db import transaction

from console.accounts.models import User
from console.audit import trail
from console.common.times import zone_named
from console.integrations import deployments
from console.integrations.models import Runtime
from runs.operations.schedules import settling
from schedules.models import Schedule
from schedules.recurrence.definition import RUNTIME

logger = logging.getLogger(__name__)


def adopt(runtime: Runtime) -> None:
    """Gives a runtime that has no zone yet that of this machine, where its first worker is starting."""
    if runtime.time_zone:
        return
    try:
        zone = zone_named(settings.SYSTEM_ZONE).key
    except ValueError:
        logger.warning("This machine's time zone is not known. Choose one for %s on the Runtimes page.", runtime)
        return
    with transaction.atomic():
        if Runtime.objects.filter(pk=runtime.pk, time_zone="").update(time_zone=zone):
            revise_followers(runtime, by=None)
            trail.record(None, "runtime.change", runtime, after={"time_zone": zone})


def revise_followers(runtime: Runtime, *, by: User | None) -> None:
    """After a change of zone, already saved in this transaction."""
    # All are locked, or one that is being edited to follow the runtime could be missed.
    deployments.lock_rows(runtime.deployments.all())
    settling.refresh(followers(runtime), by=by)


def followers(runtime: Runtime) -> list[int]:
    schedules = Schedule.objects.filter(deployment__runtime=runtime).values_list("pk", "revision__definition")
    return [pk for pk, definition in schedules if definition.get("time_zone") == RUNTIME]
