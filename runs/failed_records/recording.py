"""The database's side of `console.flows.failed_records.items`. What writes here may safely be done twice."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import msgspec
from django.db.models import Q, QuerySet
from django.utils import timezone

from console.common.wording import storable
from console.db import bulk
from console.db.slices import sliced
from console.flows.errors import Fate
from console.flows.failed_records.items import DueItem, ItemFindings, KnownItem, Rejection
from console.flows.records.digests import digest
from console.integrations.models import Deployment
from runs.failed_records import settling
from runs.failed_records.models import MATTERS_TO_RUNS, UNSETTLED, FailedRecord, Happening, ItemState
from runs.models import Run, Trigger

FIRST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(hours=6)
AT_ONCE = 1000

_NAMES_A_RECORD = re.compile(r"Record \d+(?: \(.*?\))?|[Ll]ine \d+|\d+ (?=cells?\b)")
_FIELDS = [field.name for field in FailedRecord._meta.concrete_fields if not field.primary_key]


def reads_latest(run: Run) -> bool:
    return run.moves_state or not (run.typed or run.trigger == Trigger.BACKFILL)


def known(run: Run) -> list[KnownItem]:
    now = timezone.now()
    has_waited = Q(offer_at__lte=now) | Q(offer_at__gt=now + 2 * LONGEST_WAIT)  # the second was set by a fast clock
    is_due = Q(retry=run.pk) if run.trigger == Trigger.RECORDS else has_waited & Q(typed=run.typed)
    # Runs that don't take turns could each send the same record.
    due = set(_of(run).filter(is_due, state=ItemState.OPEN).values_list("pk", flat=True) if run.in_sequence else ())
    fields = "pk", "step", "key", "digest", "state", "is_corrected", "delivery"
    rows = _of(run).filter(MATTERS_TO_RUNS).values_list(*fields)
    return [KnownItem._make([*row, row[0] in due]) for row in rows]


def fetch(run: Run, ids: Sequence[int]) -> list[DueItem]:
    items = _of(run).filter(pk__in=ids, state=ItemState.OPEN)
    return [DueItem(item.pk, item.stored, item.where, item.event_time, item.business_date) for item in items]


def record(run: Run, rejections: Sequence[Rejection]) -> None:
    Deployment.objects.filter(pk=run.deployment_id or 0).update(has_failed_records=True)  # which locks it too
    for some in sliced(list(rejections), AT_ONCE):
        stored = FailedRecord.objects.filter(run=run.pk, serial__in=[each.serial for each in some])
        done = set(stored.values_list("serial", flat=True))
        items = [
            item
            for rejection, item in _with_items(run, [each for each in some if each.serial not in done])
            if _take_in(item, rejection, run)
        ]
        bulk.update([item for item in items if item.pk], _FIELDS)
        bulk.insert([item for item in items if not item.pk])


def _with_items(run: Run, rejections: list[Rejection]) -> Iterator[tuple[Rejection, FailedRecord]]:
    """Each with its own item, or one that its record had before it was last delivered, or a new one."""
    own = _of(run).exclude(run=run.pk).in_bulk([each.item for each in rejections if each.item])
    earlier = defaultdict(list)
    for item in _of(run).filter(key__in=[each.key for each in rejections if each.item not in own]):
        if item.is_settled and not item.holds and item.pk not in own:
            earlier[item.step, item.key].append(item)
    for each in rejections:
        if each.item in own:
            yield each, own.pop(each.item)
        elif before := earlier[each.step, each.key]:
            yield each, before.pop()
        else:
            yield each, FailedRecord(deployment_id=run.deployment_id or 0)


def _take_in(item: FailedRecord, rejection: Rejection, run: Run) -> bool:
    """Returns whether the item has changed."""
    is_unknown, is_same = rejection.fate == Fate.UNKNOWN, item.digest == rejection.digest
    if is_same and item.state == ItemState.UNKNOWN:
        item.delivery = rejection.delivery or item.delivery
        return is_unknown
    awaits_retry = item.is_corrected and not (item.is_settled or rejection.was_replayed)
    if is_same and not is_unknown and (item.holds or awaits_retry):
        return False
    cause, detail = storable(rejection.cause), storable(rejection.detail)
    group = digest([rejection.step, _NAMES_A_RECORD.sub("", cause)])
    state = ItemState.UNKNOWN if is_unknown else ItemState.OPEN
    if item.pk and not is_same and item.record != {}:
        item.note(Happening.CHANGED, run=run.pk, before=item.original or item.record)
    if not is_same or (item.group, item.state) != (group, state) or run.trigger == Trigger.RECORDS:
        happening = Happening.UNKNOWN if is_unknown else Happening.SET_ASIDE
        item.note(happening, run=run.pk, step=rejection.step, text=cause, detail=detail)
    if not rejection.was_replayed:
        item.is_corrected, item.original, item.is_forgotten = False, None, rejection.is_forgotten
        item.typed, item.event_time, item.business_date = run.typed, run.event_time, run.business_date
    item.failures = item.failures + 1 if is_same and not item.is_settled else 1
    item.offer_at = (
        _next_offer(item) if rejection.is_offered and (rejection.was_replayed or reads_latest(run)) else None
    )
    item.state, item.holds, item.settled_at, item.seen_at = state, False, None, None
    item.run_id, item.serial, item.version_id, item.failed_at = (
        run.pk,
        rejection.serial,
        run.version_id or 0,
        timezone.now(),
    )
    item.step, item.cause, item.detail, item.group = rejection.step, cause, detail, group
    item.key, item.digest, item.delivery = rejection.key, rejection.digest, rejection.delivery
    item.stored, item.place = rejection.record, msgspec.to_builtins(rejection.place)
    return True


def _next_offer(item: FailedRecord) -> datetime:
    """The next run offers it. If it fails again, the wait doubles each time."""
    wait = min(FIRST_WAIT * 2 ** min(item.failures - 2, 10), LONGEST_WAIT) if item.failures > 1 else timedelta()
    return timezone.now() + wait


def conclude(run: Run, findings: ItemFindings) -> None:
    settling.update_flags([run.deployment_id or 0])  # takes its lock
    for ids, happening, from_source in [
        (findings.delivered, Happening.DELIVERED, True),
        (findings.replayed, Happening.DELIVERED, False),
        (findings.replaced, Happening.REPLACED, True),
    ]:
        for items in _in_chunks(run, ids):
            settling.settle(list(items.filter(state__in=UNSETTLED)), happening, from_source=from_source, run=run.pk)
    for items in _in_chunks(run, findings.overtaken):
        bulk.update(list(map(_overtaken, items)), ["place", "offer_at"])
    for items in _in_chunks(run, findings.recognised):
        items.filter(holds=True).update(seen_at=timezone.now())
    for items in _in_chunks(run, findings.released):
        items.update(holds=False)
    for items in _in_chunks(run, findings.postponed):
        postponed = [_postponed(item, run) for item in items.filter(state=ItemState.OPEN)]
        bulk.update(postponed, ["failures", "offer_at", "history"])
    settling.update_flags([run.deployment_id or 0])


def _overtaken(item: FailedRecord) -> FailedRecord:
    item.place |= {"is_overtaken": True}
    item.offer_at = None
    return item


def _postponed(item: FailedRecord, run: Run) -> FailedRecord:
    item.failures += 1
    item.offer_at = item.offer_at and _next_offer(item)
    if run.trigger == Trigger.RECORDS:
        item.note(Happening.NOT_SENT, run=run.pk)
    return item


def _in_chunks(run: Run, ids: Sequence[int]) -> Iterator[QuerySet[FailedRecord]]:
    return (_of(run).filter(pk__in=some) for some in sliced(list(ids), AT_ONCE))


def _of(run: Run) -> QuerySet[FailedRecord]:
    return FailedRecord.objects.filter(deployment=run.deployment_id or 0).order_by("pk")
