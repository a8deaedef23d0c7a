"""Brings back to now the timers that were set while the clock was ahead. That needs nobody's decision."""

from datetime import timedelta
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import QuerySet

from console.accounts.models import SecondFactor, SignIn
from runs.alerts.delivery import LEASE
from runs.alerts.models import Alert, Destination
from runs.runtimes import clock


def bring_back() -> None:
    reading = clock.watch.read()
    now, ahead = reading.now, reading.now + clock.TOLERANCE
    # Even while the clock is behind, or the alert that says so would wait too.
    _update(Destination.objects.filter(claimed_until__gt=ahead + LEASE), claimed_until=now, quiet_until=now)
    _update(Alert.objects.filter(raised_at__gt=ahead, due_at__isnull=False), due_at=now)
    _update(Alert.objects.filter(raised_at__gt=ahead, sent_at__isnull=False), sent_at=now)
    _update(Alert.objects.filter(raised_at__gt=ahead), raised_at=now)
    if reading.is_trusted:
        age = timedelta(seconds=settings.SESSION_COOKIE_AGE)
        _update(Session.objects.filter(expire_date__gt=ahead + age), expire_date=now + age)
        _update(AccessAttempt.objects.filter(attempt_time__gt=ahead), attempt_time=now)
        _update(SecondFactor.objects.filter(failed_at__gt=ahead), failed_at=now)
        _update(SignIn.objects.filter(created_at__gt=ahead), created_at=now)


def _update(rows: QuerySet[Any], **values: Any) -> None:
    if rows.exists():  # which spares SQLite's write lock
        rows.update(**values)
