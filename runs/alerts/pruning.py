"""Deletes old alerts, a few at a time."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from console.integrations.models import Deployment
from runs.alerts import streaks
from runs.alerts.models import Alert, Episode, Rule

KEPT_FOR = timedelta(days=30)
BATCH = 1000


def prune() -> Iterator[None]:
    """Yields after each batch. An alert that may still be sent stays, however old."""
    rules, deployments = Rule.objects.values("pk"), Deployment.objects.values("pk")
    old = Alert.objects.filter(raised_at__lt=timezone.now() - KEPT_FOR).exclude(due_at__isnull=False, rule__in=rules)
    orphans = Episode.objects.filter(~Q(rule__in=rules) | Q(kind__in=streaks.KINDS) & ~Q(key__in=deployments))
    for rows in (old, orphans):
        while ids := list(rows.values_list("pk", flat=True)[:BATCH]):
            rows.model.objects.filter(pk__in=ids).delete()
            yield
