"""Deletes what has outlived its period, a small batch at a time.

Rows are chosen outside the transaction that deletes them, so a batch holds SQLite's one write lock only briefly.
Ages are judged by `clock.pruning_time`, so a wrong clock deletes little.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from console.accounts import sign_ins
from console.audit import retention_cutoff
from console.common import wal
from console.connections.pruning import spent_texts
from console.installation.models import Installation
from console.integrations.models import Deployment, ParameterChange
from console.sso.identities import expired_applicants
from console.uploads.models import Chunk, Upload
from runs.alerts import streaks
from runs.alerts.models import Alert, Episode, Rule
from runs.deliveries import pruning as deliveries
from runs.failed_records import pruning as failed_records
from runs.history import uploads
from runs.models import Backfill, Payload, Run
from runs.operations.approvals import proposing
from runs.runtimes import clock
from runs.runtimes.models import ClockRecord
from runs.seals import sealing
from runs.waiting.pruning import without_awaited
from schedules.models import Schedule

ALERTS_KEPT_FOR = timedelta(days=30)
BATCH = 500
PAYLOAD_BATCH = 20  # each can be half a megabyte
PAGES = 500  # given back to the disk at a time


def prune() -> Iterator[None]:
    """Yields after each batch."""
    now = clock.pruning_time()
    yield from _prune_payloads()
    proposing.discard_unsent()
    yield from _prune_uploads()
    yield from _prune_runs()
    while failed_records.erase_values(_days_ago("payload_days")) or failed_records.delete(_days_ago("run_days")):
        yield
    while deliveries.erase_replies(_days_ago("payload_days")):
        yield
    yield from _in_batches(deliveries.abandoned())
    yield from _prune_alerts()
    yield from sealing.drop_spent_seals()
    yield from _in_batches(Backfill.objects.exclude(Exists(Run.objects.filter(backfill=OuterRef("pk")))))
    yield from _in_batches(spent_texts())
    yield from _in_batches(expired_applicants(now))
    yield from _in_batches(Session.objects.filter(expire_date__lt=now))
    yield from _in_batches(sign_ins.expired())
    yield from _in_batches(AccessAttempt.objects.filter(attempt_time__lt=now - settings.AXES_COOLOFF_TIME))


@transaction.atomic
def delete_runs(ids: Sequence[int], before: datetime) -> None:
    """The only way that a run leaves history. These all ended before `before`, which becomes the retention cutoff."""
    retention_cutoff.move_to(before)  # which also makes several schedulers take turns
    Run.objects.filter(pk__in=ids).only("pk").delete()
    ParameterChange.objects.filter(run_id__in=ids).delete()  # a part of each run's history; the values stay


def _days_ago(period: str) -> datetime:
    """Read afresh for each batch, so that putting a mistyped period right stops the deleting at once."""
    return clock.pruning_time() - timedelta(days=getattr(Installation.current(), period))


def _prune_payloads() -> Iterator[None]:
    after = 0
    while True:
        is_old = Exists(Run.objects.filter(pk=OuterRef("run"), finished_at__lt=_days_ago("payload_days")))
        if not (ids := _first_ids(Payload.objects.filter(is_old, pk__gt=after), PAYLOAD_BATCH)):
            return
        Payload.objects.filter(pk__in=ids).delete()
        after = ids[-1]
        yield


def _prune_uploads() -> Iterator[None]:
    now, after = clock.pruning_time(), 0
    is_old = Q(integration_code="") | Q(sha256="") | Q(created_at__lt=_days_ago("payload_days"))
    while upload := Upload.objects.filter(is_old, pk__gt=after).order_by("pk").first():
        after = upload.pk
        if uploads.is_spent(upload, _days_ago("payload_days"), now) and not proposing.may_need(upload):
            Upload.objects.filter(pk=after).update(sha256="")  # first, so that nobody is given half of it
            yield from _in_batches(Chunk.objects.filter(upload=after), PAYLOAD_BATCH)
            Upload.objects.filter(pk=after).delete()


def _prune_runs() -> Iterator[None]:
    """Ids rise with time, so this walks up from the oldest until it meets a stretch that is all too young."""
    after = 0
    while ids := _first_ids(Run.objects.filter(pk__gt=after), BATCH):
        # Whole days, because each move of the cutoff is an entry in the audit trail.
        before = _days_ago("run_days").replace(hour=0, minute=0, second=0, microsecond=0)
        stretch = Run.objects.filter(pk__range=(ids[0], ids[-1]))
        if not stretch.filter(created_at__lt=before).exists():
            # Runs that a wrong clock dated too late must not shelter those that came after them.
            if not (past := ClockRecord.objects.filter(rewound_through__gt=after).first()):
                return
            after = past.rewound_through
            continue
        # A skipped entry "finishes" when it is made, and goes on growing for as long as it is open.
        over = stretch.filter(finished_at__lt=before).exclude(last_due_at__gte=before)
        open_entries = Schedule.objects.exclude(open_entry=None).values("open_entry")
        if old := _first_ids(without_awaited(over.exclude(pk__in=open_entries)), BATCH):
            delete_runs(old, before)
        after = ids[-1]
        yield


def _prune_alerts() -> Iterator[None]:
    """An alert that may still be sent stays, however old. An incident goes with its rule or deployment."""
    rules, deployments = Rule.objects.values("pk"), Deployment.objects.values("pk")
    old = Alert.objects.filter(raised_at__lt=clock.pruning_time() - ALERTS_KEPT_FOR)
    yield from _in_batches(old.exclude(due_at__isnull=False, rule__in=rules))
    is_orphan = ~Q(rule__in=rules) | Q(kind__in=streaks.KINDS) & ~Q(key__in=deployments)
    yield from _in_batches(Episode.objects.filter(is_orphan))


def _in_batches(rows: QuerySet[Any], size: int = BATCH) -> Iterator[None]:
    while ids := _first_ids(rows, size):
        rows.filter(pk__in=ids).delete()
        yield


def _first_ids(rows: QuerySet[Any], most: int) -> list[Any]:
    return list(rows.order_by("pk").values_list("pk", flat=True)[:most])


def give_back_disk() -> Iterator[None]:
    if not settings.EMBEDDED:  # PostgreSQL's autovacuum sees to it
        return
    with connection.cursor() as cursor, connection.wrap_database_errors:
        [(free,)] = cursor.execute("PRAGMA freelist_count").fetchall()
        for _ in range(0, free, PAGES):
            # `execute` would free one page only.
            connection.connection.executescript(f"PRAGMA incremental_vacuum({PAGES})")
            yield
        wal.checkpoint(Path(connection.settings_dict["NAME"]))  # the file shrinks here
