"""Sign-in throttling: who is held back after wrong passwords. django-axes enforces it."""

from collections.abc import Iterable
from datetime import datetime

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Max, Sum
from django.utils import timezone


def held_back(usernames: Iterable[str]) -> dict[str, datetime]:
    """By user name, when the throttling ends, for those who are throttled at any address."""
    names = {name.lower(): name for name in usernames}
    recent = AccessAttempt.objects.filter(
        username__in=names, attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME
    )
    by_address = recent.values("username", "ip_address").annotate(
        failures=Sum("failures_since_start"), last=Max("attempt_time")
    )
    return {
        names[str(row["username"])]: row["last"] + settings.AXES_COOLOFF_TIME
        for row in by_address.filter(failures__gte=settings.AXES_FAILURE_LIMIT).order_by("last")
    }
