"""Runs every replay. The trail and the live rows are read in one snapshot, so no change can fall between them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain

import msgspec
from django.db import connection, transaction

from console.audit.models import Entry, Pending
from console.audit_reading.exports import in_order
from console.audit_reading.names import Directory
from runs.seals.live.connections import ConnectionReplay
from runs.seals.live.installation import AlertRuleReplay, RetentionReplay, RuntimeReplay
from runs.seals.live.integrations import IntegrationReplay
from runs.seals.live.people import FactorRoleReplay, UserReplay
from runs.seals.live.replay import Replay, TrailEvent
from runs.seals.live.schedules import CalendarReplay, ScheduleReplay
from runs.seals.live.single_sign_on import IdentityReplay, ProviderReplay
from runs.seals.live.tables import TableReplay
from runs.seals.result import Verification

KINDS: list[type[Replay]] = [
    UserReplay,
    FactorRoleReplay,
    ProviderReplay,
    IdentityReplay,
    ConnectionReplay,
    TableReplay,
    IntegrationReplay,
    ScheduleReplay,
    CalendarReplay,
    RuntimeReplay,
    AlertRuleReplay,
    RetentionReplay,
]
UNREADABLE = (msgspec.DecodeError, ValueError, TypeError, LookupError, AttributeError)  # what an edited value can raise


def compare(verification: Verification) -> None:
    with _read_only_snapshot():
        try:
            replays = _replayed(verification)
        except UNREADABLE:
            verification.fault(None, "An entry can't be read, so how things stand now could not be checked.")
            return
        for replay in replays:
            try:
                for fault in replay.faults():
                    verification.add(fault)
            except UNREADABLE:
                noun = replay.noun.removesuffix(" of")
                verification.fault(None, f"One {noun} was changed outside Tickwell, into something that can't be read.")


def _replayed(verification: Verification) -> list[Replay]:
    directory = Directory()
    replays = [kind(verification, directory) for kind in KINDS]
    followers = defaultdict(list)
    for replay in replays:
        for action in replay.actions:
            followers[action].append(replay)
    for event in _events(list(followers)):
        for replay in followers[event.action]:
            replay.follow(event)
    return replays


def _events(actions: Collection[str]) -> Iterator[TrailEvent]:
    columns = ["at", "action", "target", "changes"]
    linked = in_order(Entry.objects.filter(action__in=actions), ["id", *columns])
    waiting = Pending.objects.filter(action__in=actions).order_by("id").values_list(*columns)
    return chain((TrailEvent(*row) for row in linked), (TrailEvent(None, *row) for row in waiting))


@contextmanager
def _read_only_snapshot() -> Iterator[None]:
    """It blocks no writer. Django's own transactions would take SQLite's one write lock."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    else:
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
