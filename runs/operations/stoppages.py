"""Taking away a role or a grant can stop the schedules that run as those who had it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models.functions import Lower

from console.audit.gate import Deferred
from console.common.losses import Accepted, Loss, Lost
from console.common.wording import counted
from console.integrations import deployments
from runs.upcoming import outlook


@contextmanager
def refused_unless(accepted: Accepted) -> Iterator[None]:
    """Rolls the block back and raises Loss if it leaves a schedule unable to run, unless that is `accepted`."""
    with Deferred() as deferred, transaction.atomic():
        before = {each.key for each in _blocked()}
        with deferred.part():
            yield
        if stopped := [each for each in _blocked() if each.key not in before]:
            agreement = "Let these schedules stop" if stopped[1:] else "Let this schedule stop"
            Loss(stopped, f"{counted(len(stopped), 'schedule')} will stop running", agreement).raise_unless(accepted)


def _blocked() -> list[Lost]:
    blocked = outlook.blocked()
    rows = deployments.brief().filter(pk__in=blocked).order_by(Lower("integration__name"), "pk")
    return [Lost(str(each.pk), each.name, blocked[each.pk].reason) for each in rows]
