"""Lead time: a run is committed and claimed a moment before its due time, so that its first step can begin on the dot.

That can't be undone. So the run's first step, a change to its schedule and Pause all each wait for the due time.
"""

import time
from datetime import datetime, timedelta
from typing import TypeGuard

from django.utils import timezone

from console.common.times import SECOND

LEAD = timedelta(milliseconds=250)


def is_ahead(due_at: datetime | None, now: datetime) -> TypeGuard[datetime]:
    """Whether a time that has been fired is yet to come. Over a second is two machines' clocks disagreeing."""
    return due_at is not None and now < due_at <= now + SECOND


def wait_for(*due_times: datetime | None) -> None:
    """Returns when none of these fired times is ahead."""
    now = timezone.now()
    if ahead := [due_at for due_at in due_times if is_ahead(due_at, now)]:
        time.sleep((max(ahead) - now).total_seconds())
