"""What settles an entry of the log, or ends its time there: its run's end, a success, or a person's answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet
from msgspec import msgpack

from console.db import bulk
from console.db.compiled_query import compiled_query
from console.db.slices import sliced
from console.flows.failed_records.items import Rejection
from console.flows.program import Program
from console.integrations import memory
from console.integrations.models import Deployment
from console.integrations.programs import programs_of
from runs.deliveries.models import Delivery, DeliveryState
from runs.deliveries.open_items import spare_for_open_items
from runs.deliveries.scopes import DeliveryScope
from runs.deliveries.store import IDS_AT_ONCE
from runs.failed_records import recording
from runs.failed_records.models import UNSETTLED, FailedRecord
from runs.models import Run, Status, Trigger

UNSUCCESSFUL = [Status.FAILED, Status.ABORTED, Status.INTERRUPTED]


def after_ending(runs: Sequence[Run]) -> None:
    """In the transaction that ends these runs, with their deployments locked."""
    if not (begun := [run for run in runs if run.started_at]):
        return
    logged = {pk for (pk,) in _with_deliveries({run.deployment_id for run in begun})}
    for run in begun:
        if run.deployment_id in logged:
            _list_unanswered(run)
            if run.status == Status.SUCCEEDED:
                _clear(run)


@compiled_query
def _with_deliveries(deployment_ids: Any) -> QuerySet[Deployment, tuple[int]]:
    has_any = Exists(Delivery.objects.filter(deployment=OuterRef("pk")))
    return Deployment.objects.filter(has_any, pk__in=deployment_ids).values_list("pk")


def _list_unanswered(run: Run) -> None:
    """Intents with no outcome become failed records, unless the run has listed them itself."""
    unanswered = _of(run).filter(run_id=run.pk, state=DeliveryState.INTENDED)
    if not (stored := list(unanswered.values_list("rejections", flat=True))):
        return
    listed = set(FailedRecord.objects.filter(run=run.pk).values_list("delivery", flat=True))
    rejections = {each.delivery: each for data in stored for each in msgpack.decode(data, type=list[Rejection])}
    if unlisted := [each for delivery, each in rejections.items() if delivery not in listed]:
        recording.record(run, unlisted)
    unanswered.update(state=DeliveryState.UNKNOWN, rejections=b"")


def _clear(success: Run) -> None:
    """From now on, a record that comes again is meant to be sent again. An unknown stays until it is settled."""
    if success.trigger == Trigger.RECORDS:
        # A later run may read the same records again, or go by an older version that was spared.
        if not (_is_work_owed(success) or _of(success).exclude(spared_by=0).exists()):
            _of(success).filter(run_id=success.pk, state=DeliveryState.DELIVERED).delete()
        return
    done = DeliveryScope.of(success).done()
    earlier = done.exclude(run_id=success.pk)
    if earlier.exists():
        if earlier.filter(of_sequence=True, event_time__gt=success.event_time).exists() and _goes_by_time(success):
            return  # the next run will read the later time's records again
        unknown = earlier.filter(state=DeliveryState.UNKNOWN)
        if success.in_sequence and success.deployment and unknown.exists():  # their keys are not spared
            memory.doubt_for_good(success.deployment)
        _drop_settled(unknown, success)
        spare_for_open_items(earlier.filter(state=DeliveryState.DELIVERED), success)
    done.filter(state=DeliveryState.DELIVERED).exclude(spared_by=success.pk).delete()
    done.filter(spared_by=success.pk).update(identities=F("spared"), answers={}, spared=b"")
    if success.in_sequence:  # what is left was sent with values of its own, and binds only runs that have the same
        left = _of(success).filter(of_sequence=True, state=DeliveryState.DELIVERED).exclude(pk__in=done)
        left.update(of_sequence=False)


def _drop_settled(unknown: QuerySet[Delivery], success: Run) -> None:
    items = FailedRecord.objects.filter(deployment=success.deployment_id or 0, state__in=UNSETTLED).exclude(delivery="")
    waiting = {delivery.partition(":")[0] for delivery in items.values_list("delivery", flat=True)}
    for ids in sliced(list(set(unknown.values_list("effect", flat=True)) - waiting), IDS_AT_ONCE):
        Delivery.objects.filter(effect__in=ids).delete()


def _is_work_owed(run: Run) -> bool:
    """Whether the last run that moves its deployment's state did not succeed."""
    ended = Run.objects.filter(deployment=run.deployment_id, moves_state=True)
    latest = ended.filter(status__in=[Status.SUCCEEDED, *UNSUCCESSFUL]).exclude(started_at=None).order_by("-id")
    return latest.values_list("status", flat=True).first() in UNSUCCESSFUL


def _goes_by_time(run: Run) -> bool:
    """Whether it may leave out records that a run for a later time has read."""
    program = programs_of([run.version])[run.version.pk] if run.version else None
    return isinstance(program, Program) and any(
        path[:2] in (("run", "event_time"), ("run", "business_date"))
        for step in program.steps
        if not (step.writes or step.type == "map")
        for path in program.uses(step)
    )


def _of(run: Run) -> QuerySet[Delivery]:
    return Delivery.objects.filter(deployment=run.deployment_id or 0)


def settle(deployment_id: int, deliveries: Iterable[str], arrived: bool) -> None:
    """A person's answer to unknown outcomes. What did not arrive may be sent again."""
    positions = defaultdict(list)
    for id, _, position in (delivery.partition(":") for delivery in deliveries):
        positions[id].append(position)
    unknown = Delivery.objects.filter(deployment=deployment_id).exclude(state=DeliveryState.DELIVERED)
    for ids in sliced(list(positions), IDS_AT_ONCE):
        whole = unknown.filter(effect__in=[id for id in ids if "" in positions[id]])
        if arrived:
            whole.update(state=DeliveryState.DELIVERED, rejections=b"")
        else:
            whole.delete()
        rows = list(unknown.filter(effect__in=ids).only("effect", "answers"))
        for row in rows:
            row.answers |= dict.fromkeys(positions[row.effect], arrived)
        bulk.update(rows, ["answers"])


def forget(deployment: Deployment) -> None:
    Delivery.objects.filter(deployment=deployment.pk or 0, state=DeliveryState.DELIVERED).delete()
