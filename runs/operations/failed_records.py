"""What a person can do to failed records. Each request is done for all of its items, or refused for all."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from pydantic import AwareDatetime, Field

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common import exactjson
from console.common.errors import Conflict, Invalid, NotFound
from console.common.validation import Document, Id, Remark
from console.db import bulk
from console.db.optimistic_locking import Seen, Snapshot
from console.db.slices import sliced
from console.flows.failed_records.routes import Routes
from console.integrations import access, deployments
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from console.integrations.programs import program_of
from runs import repeats
from runs.deliveries import settling as deliveries
from runs.failed_records import listing, settling, sightings
from runs.failed_records.models import FailedRecord, Happening, ItemState
from runs.lifecycle import creation, status
from runs.models import LIVE, Run, Status
from runs.operations import resubmission

MAX_AT_ONCE = 10_000

# What a reader adds to a row that it could not make a record of
_OVERFLOW = re.compile(r"_*column_\d+")


class ChosenItems(Document):
    ids: list[Id] = Field(min_length=1, max_length=MAX_AT_ONCE)


class RetryRequest(ChosenItems):
    as_of: AwareDatetime | None = Field(
        default=None,
        description="A record that may have arrived since then is not sent again. By default, when you last read it.",
    )


class Decision(ChosenItems):
    reason: Remark = Field(min_length=1)


class Correction(Document):
    record: dict[str, Any] = Field(min_length=1, description="Fields that are left out keep their values.")


class Obstacle(NamedTuple):
    text: str
    run: int = 0  # the one to resubmit instead
    is_same_work: bool = False  # resubmitting it would read the same records, and repeat nothing


def snapshot(item: FailedRecord) -> Snapshot:
    return Snapshot([item.pk, item.record], str(item), ["failed_record.correct"])


@proposable
@transaction.atomic
def correct(item: FailedRecord, correction: Correction, *, by: User, seen: Seen = None) -> FailedRecord:
    [(deployment, [item])] = _locked([item.pk], by)
    listing.require_values(by, item)
    snapshot(item).require(seen)
    if not (before := item.record):
        raise Conflict("This stands for a step's work as a whole, so it has no values to correct.")
    routes = Routes(program_of(deployment.version or item.version))
    if item.step in routes.by_id and (why := routes[item.step].obstacle):
        raise Conflict(f"A correction here would never be sent. {why} Correct the record in its source.")
    left_out = set(spare_fields(item)) - correction.record.keys()
    record = {field: value for field, value in before.items() if field not in left_out} | correction.record
    if "" in record:
        raise Invalid.at("record", "Each field needs a name.")
    if exactjson.encode(record) != exactjson.encode(before):
        item.note(Happening.CORRECTED, by=by.username, before=before)
        item.record, item.original, item.is_corrected = record, item.original or before, True
        item.save(update_fields=["record", "original", "is_corrected", "history"])
        changed = [field for field in before | record if (field, before.get(field)) not in record.items()]
        trail.record(by, "failed_record.correct", item, after={"fields": changed})
    return listing.numbered(item.pk)


def spare_fields(item: FailedRecord) -> list[str]:
    """Of a row that could not be read, the cells that had no column. A correction drops those that it leaves out."""
    if item.is_corrected or not Routes(program_of(item.version)).by_id[item.step].rejects_own_rows:
        return []
    fields = list(item.record or ())
    return fields if fields == ["text"] else list(filter(_OVERFLOW.fullmatch, fields))


@proposable
@transaction.atomic
def retry(chosen: RetryRequest, *, by: User) -> list[Run]:
    """For an unknown outcome this is “Send again”. There is a run for each step, and for each set of typed values."""
    runs = []
    for deployment, items in _locked(chosen.ids, by):
        require_active(deployment)
        _require_seen(items, chosen, by)
        groups, whole = defaultdict(list), []
        for item, obstacle in with_obstacles(deployment, items):
            if not obstacle:
                groups[item.step, exactjson.encode(item.typed)].append(item)
            elif obstacle.is_same_work and item.state == ItemState.UNKNOWN:
                whole.append(item)
            else:
                raise Conflict(f"Failed record {item.pk} can't be retried. {obstacle.text}")
        _answer_log(deployment, items, arrived=False)
        own = [creation.of_failed_records(deployment, group[0].typed, by=by) for group in groups.values()]
        status.add(own)
        for run, group in zip(own, groups.values(), strict=True):
            _hand_to(run, group, by)
        for run_id in dict.fromkeys(item.run_id for item in whole):
            own.append(resubmission.resubmit(Run.objects.get(pk=run_id), resubmission.Resubmission(), by=by))
            _hand_to(own[-1], [item for item in whole if item.run_id == run_id], by)
        runs += own
    return runs


def _require_seen(items: Sequence[FailedRecord], chosen: RetryRequest, by: User) -> None:
    if unseen := sightings.unseen(items, chosen.as_of, by=by):
        raise Conflict(
            f"Run {unseen[0].run_id} has sent failed record {unseen[0].pk} since you looked, and it may have arrived. "
            "Reload, and check in the other system first."
        )


def _hand_to(run: Run, items: Sequence[FailedRecord], by: User) -> None:
    unknown = [item.pk for item in items if item.state == ItemState.UNKNOWN]
    for item in items:
        item.note(
            Happening.SEND_AGAIN if item.state == ItemState.UNKNOWN else Happening.RETRIED, by=by.username, run=run.pk
        )
        item.state, item.retry_id = ItemState.OPEN, run.pk
    bulk.update(items, ["state", "retry", "history"])
    said = {"items": _numbers([item.pk for item in items]), "sent_again": _numbers(unknown) or None}
    trail.record(by, "failed_record.retry", run, after=said)


def with_obstacles(
    deployment: Deployment, items: Sequence[FailedRecord]
) -> Iterator[tuple[FailedRecord, Obstacle | None]]:
    """Each item, with what keeps the active version from retrying it."""
    if not deployment.version:
        yield from ((item, Obstacle("Its integration is not active.")) for item in items)
        return
    routes = Routes(program_of(deployment.version))
    advice: dict[int, Obstacle] = {}
    replaced = _replaced(deployment, items)
    for item in items:
        route, place = routes[item.step] if item.step in routes.by_id else None, item.where
        if not route:
            yield item, Obstacle(f"The active version has no step “{item.step}”.")
        elif item.pk in replaced:
            yield (
                item,
                Obstacle("A newer version of it was read later and may have arrived, so this one could undo it."),
            )
        elif route.obstacle or item.record == {} or [turn.loop for turn in place.turns] != route.outer_loops:
            advice[item.run_id] = instead = advice.get(item.run_id) or _instead(item.run_id)
            why = route.obstacle or f"It is not one record that the step “{route.step.label}” could take."
            yield item, instead._replace(text=f"{why} {instead.text}")
        elif route.step.rejects_own_rows and not item.is_corrected:
            yield (
                item,
                Obstacle("Its row could not be read, so its values may be in the wrong fields. Correct it first."),
            )
        else:
            yield item, None


def _replaced(deployment: Deployment, items: Sequence[FailedRecord]) -> set[int]:
    """Those that a newer version overtook, unless that one is known not to have got through either."""
    overtaken = {item.pk: item.key for item in items if item.where.is_overtaken}
    alike = deployment.failed_records.filter(key__in=set(overtaken.values())).exclude(state=ItemState.DELIVERED)
    undelivered = {item.key for item in alike.only("deployment", "key", "place") if not item.where.is_overtaken}
    return {pk for pk, key in overtaken.items() if key not in undelivered}


def _instead(run_id: int) -> Obstacle:
    """Once the sequence has moved on, running it again would no longer be the same work."""
    run = Run.objects.filter(pk=run_id).first()
    if not run:
        return Obstacle("Correct it in its source, and submit the integration again.")
    is_same_work = run.status != Status.SUCCEEDED and not run.is_live and not repeats.later_success([run])
    return Obstacle(f"Resubmit run {run_id} instead, once the cause is put right.", run_id, is_same_work)


@proposable
@transaction.atomic
def confirm(decision: Decision, *, by: User) -> list[FailedRecord]:
    """“It arrived”."""
    return _settle(decision, Happening.CONFIRMED, "failed_record.confirm", by)


@proposable
@transaction.atomic
def dismiss(decision: Decision, *, by: User) -> list[FailedRecord]:
    return _settle(decision, Happening.DISMISSED, "failed_record.dismiss", by)


def _settle(decision: Decision, happening: Happening, action: str, by: User) -> list[FailedRecord]:
    settled, arrived = [], happening == Happening.CONFIRMED
    for deployment, items in _locked(decision.ids, by):
        if arrived and (sure := next((item for item in items if item.state != ItemState.UNKNOWN), None)):
            raise Conflict(f"Failed record {sure.pk} is known not to have arrived. Retry it, or dismiss it.")
        _answer_log(deployment, items, arrived=True)  # one that is dismissed must not be sent again either
        settling.settle(items, happening, by=by.username, text=decision.reason)
        settling.update_flags([deployment.pk])
        said = {"items": _numbers([item.pk for item in items]), "reason": decision.reason}
        trail.record(by, action, deployment, after=said)
        settled += items
    return settled


def _answer_log(deployment: Deployment, items: Sequence[FailedRecord], *, arrived: bool) -> None:
    unknown = [item.delivery for item in items if item.delivery and item.state == ItemState.UNKNOWN]
    deliveries.settle(deployment.pk, unknown, arrived)


def _locked(ids: Sequence[int], by: User) -> list[tuple[Deployment, list[FailedRecord]]]:
    """The items by deployment, as they are under its lock. None is settled, or in the hands of a Retry."""
    chunks = [FailedRecord.objects.filter(pk__in=some).order_by("pk") for some in sliced(sorted(set(ids)), 1000)]
    locked = deployments.lock_all(pk for chunk in chunks for pk in chunk.values_list("deployment", flat=True))
    for deployment in locked.values():
        access.require(by, deployment)
    live = set(Run.objects.filter(deployment__in=locked, status__in=LIVE).values_list("pk", flat=True))
    items = [item for chunk in chunks for item in chunk]
    if missing := set(ids).difference(item.pk for item in items):
        raise NotFound(f"There is no failed record {min(missing)}.")
    for item in items:
        if item.is_settled:
            raise Conflict(f"Failed record {item.pk} is settled already: {_how_settled(item)}.")
        if item.retry_id in live and item.run_id != item.retry_id:
            raise Conflict(f"Failed record {item.pk} is being retried, by run {item.retry_id}.")
    return [(deployment, [item for item in items if item.deployment_id == pk]) for pk, deployment in locked.items()]


def _how_settled(item: FailedRecord) -> str:
    last = item.history[-1]
    return f"{Happening(last['what']).label.lower()} by {last.get('by') or 'run {run}'.format(**last)}"


def _numbers(ids: Sequence[int]) -> str:
    """With consecutive ones as a range, so that an audit entry for thousands stays short."""
    spans: list[list[int]] = []
    for id in sorted(ids):
        if spans and spans[-1][1] == id - 1:
            spans[-1][1] = id
        else:
            spans.append([id, id])
    return ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in spans)
