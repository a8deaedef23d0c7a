"""Taking away a role or a grant can stop the schedules that run as those who had it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from django.db import transaction

from console.accounts.signals import asked_for_blocked_schedules
from console.common.losses import Accepted, Loss, Lost
from console.common.wording import counted


@contextmanager
def refused_unless(accepted: Accepted) -> Iterator[None]:
    """Undoes the block and raises Loss if it stops a schedule. So the answer comes from the real checks."""
    with transaction.atomic():
        before = {each.key for each in _blocked()}
        yield
        if stopped := [each for each in _blocked() if each.key not in before]:
            agreement = "Let these schedules stop" if stopped[1:] else "Let this schedule stop"
            Loss(stopped, f"{counted(len(stopped), 'schedule')} will stop running", agreement).raise_unless(accepted)


def _blocked() -> list[Lost]:
    ((_, answer),) = asked_for_blocked_schedules.send(None)
    return cast("list[Lost]", answer)
