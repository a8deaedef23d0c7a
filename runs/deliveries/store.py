"""Reading and writing the log for a run that is going."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils import timezone
from msgspec import msgpack

from console.db import bulk
from console.db.compiled_query import compiled_query
from console.db.slices import sliced
from console.flows.deliveries.entries import Arrival, Changes, Intent, LogEntry
from console.integrations import memory
from runs.deliveries.models import Delivery, DeliveryState
from runs.deliveries.scopes import DeliveryScope

PAGE = 2000
PAGE_BYTES = 4_000_000
IDS_AT_ONCE = 5000


def read(scope: DeliveryScope, target: str, others: Sequence[str], after: int) -> list[LogEntry]:
    rows = Delivery.objects.filter(deployment=scope.run.deployment_id or 0, target=target, pk__gt=after)
    if not rows.exists():  # as is usual, and much quicker to ask
        return []
    rows = (scope.seen() & rows).exclude(step__in=others).order_by("pk")
    last = held = 0
    for pk, size in rows.values_list("pk", Length("identities") + Length("reply"))[:PAGE]:
        if held > PAGE_BYTES:
            break
        last, held = pk, held + size
    return [_entry(scope, row) for row in rows.filter(pk__lte=last).defer("rejections")]


def _entry(scope: DeliveryScope, row: Delivery) -> LogEntry:
    return LogEntry(
        position=row.pk,
        id=row.effect,
        run=row.run_id,
        identities=bytes(row.identities),
        about=row.about,
        is_unknown=row.state != DeliveryState.DELIVERED,
        is_resumable=row.is_resumable,
        is_binding=scope.is_bound_by(row),
        answers={int(position): arrived for position, arrived in row.answers.items()},
        reply=None if row.is_reply_erased else row.reply,
    )


def write(scope: DeliveryScope, changes: Changes) -> None:
    """It is called again after a commit that reported an error, which may have succeeded all the same."""
    if changes.voided:
        voided = Delivery.objects.filter(deployment=scope.run.deployment_id or 0, step__in=changes.voided)
        voided.exclude(run_id=scope.run.pk).delete()
    _add(scope, changes.intents)
    for ids in sliced(changes.resent, IDS_AT_ONCE):
        Delivery.objects.filter(effect__in=ids).update(resent_by=scope.run.pk)
    _conclude(scope, changes.outcomes)
    for ids in sliced(changes.dropped, IDS_AT_ONCE):
        Delivery.objects.filter(effect__in=ids).delete()
    spared = [Delivery(pk=pk, spared=kept, spared_by=scope.run.pk) for pk, kept in changes.spared.items()]
    bulk.update(spared, ["spared", "spared_by"])
    for step, fingerprints in changes.remembered.items():
        for chunk in sliced(list(fingerprints.items()), memory.CHUNK):
            memory.stage(scope.run.deployment_id or 0, memory.AT_ONCE, step, chunk)
    turns = defaultdict(list)
    for id, step, about in changes.dropped_turns:
        turns[id, step].append(about)
    for (id, step), abouts in turns.items():
        for some in sliced(abouts, IDS_AT_ONCE):
            Delivery.objects.filter(effect=id, step=step, about__in=some).delete()


def _add(scope: DeliveryScope, intents: Sequence[Intent]) -> None:
    if not intents or _rows_of([intents[0].id], intents[0].part):
        return
    shared = scope.columns | {"state": DeliveryState.INTENDED, "sent_at": timezone.now()}
    bulk.insert(
        [
            bulk.unsaved(
                Delivery,
                effect=each.id,
                part=each.part,
                step=each.step,
                target=each.target,
                identities=each.identities,
                is_resumable=each.is_resumable,
                about=each.about,
                reply=each.reply,
                rejections=msgpack.encode(each.rejections),
                **shared,
            )
            for each in intents
        ]
    )


def _conclude(scope: DeliveryScope, outcomes: Sequence[Arrival]) -> None:
    """An effect that was sent again under its key becomes this run's."""
    for ids in sliced([each.id for each in outcomes], IDS_AT_ONCE):
        Delivery.objects.filter(effect__in=ids).update(state=DeliveryState.DELIVERED, rejections=b"", **scope.columns)
    told = {each.id: each for each in outcomes if each.reply or each.refused}
    for ids in sliced(list(told), IDS_AT_ONCE):
        rows = [
            Delivery(pk=pk, reply=told[id].reply, answers=dict.fromkeys(map(str, told[id].refused), False))
            for pk, id in _rows_of(ids, 0)
        ]
        bulk.update(rows, ["reply", "answers"])


@compiled_query
def _rows_of(ids: Any, part: int) -> QuerySet[Delivery, tuple[int, str]]:
    return Delivery.objects.filter(effect__in=ids, part=part).values_list("pk", "effect")
