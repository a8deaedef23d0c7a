"""A change as people read it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import msgspec
from django.db.models import Count, Max, Q

from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit import chain, wording
from console.audit.differences import ChangedValue
from console.audit.models import Entry
from console.audit_reading import reading
from console.common.errors import existing
from console.connections.encryption import WrongKey
from console.integrations.models import Version
from console.runtimes import Runtime
from runs.approvals import content
from runs.approvals.effects import Detail, ProposedEffect
from runs.approvals.models import Change
from runs.models import Run, Status

MAX_SHOWN = 1000

# The trail words an action as done. A proposal asks for it.
_ASKED = {"Set": "Set", "Reset": "Reset", "Took": "Take", "Brought": "Bring", "Submitted": "Submit"}
_ASKED |= {"Resubmitted": "Resubmit", "Stopped": "Stop", "Asked": "Ask", "Ran": "Run", "Retried": "Retry"}
_ASKED |= {verb: verb[:-1] for verb in ["Activated", "Deactivated", "Deleted", "Changed", "Resumed", "Released"]}


class Record(NamedTuple):
    """How a version has run on one runtime."""

    runtime: str
    version: int
    succeeded: int
    failed: int
    last_at: datetime
    last_run: int


class Item(NamedTuple):
    heading: str
    effect: ProposedEffect
    lines: list[ChangedValue]
    details: list[Detail]
    records: list[Record]


def numbered(change_id: int) -> Change:
    return existing(Change.objects.sent().filter(pk=change_id).first(), f"There is no change {change_id}.")


def runtime_names(change: Change) -> list[str]:
    names = dict(Runtime.objects.filter(code__in=change.runtimes).values_list("code", "name"))
    return [names.get(code, code) for code in change.runtimes]


def effects_of(change: Change) -> list[ProposedEffect]:
    return msgspec.convert(change.effects, list[ProposedEffect])


def title_of(effects: Sequence[ProposedEffect]) -> str:
    needing = [effect for effect in effects if effect.needs_approval]
    [first] = _described(needing[:1])
    return _heading(first) + (f", and {len(needing) - 1:,} more" if needing[1:] else "")


def may_see_details(user: User, change: Change) -> bool:
    """They hold settings and values, which are not for everyone who may see that something was proposed."""
    return user == change.proposer or user.may(Ability.APPROVE) or user.may(Ability.AUDIT)


def items(change: Change, user: User) -> list[Item]:
    if not may_see_details(user, change):
        return []
    effects = effects_of(change)
    values: list[list[Detail]] = [[] for _ in effects]
    with suppress(WrongKey):
        if (user == change.proposer or user.may(Ability.APPROVE)) and (kept := content.of(change)):
            values = kept.values
    shown = sorted(zip(effects, values, strict=True), key=lambda pair: not pair[0].needs_approval)
    shown = [
        pair for number, pair in enumerate(shown) if pair[0].needs_approval or pair[0].changes or number < MAX_SHOWN
    ]
    records = _records([effect for effect, _ in shown], change.runtimes)
    return [
        Item(_heading(described), effect, _lines(described), effect.details + own, records.get(effect.version, []))
        for (effect, own), described in zip(shown, _described([effect for effect, _ in shown]), strict=True)
    ]


def _described(effects: Sequence[ProposedEffect]) -> list[reading.DescribedEntry]:
    next_id = chain.head().number + 1
    return reading.of([Entry(id=next_id, action=e.action, target=e.target, changes=e.changes) for e in effects])


def _lines(described: reading.DescribedEntry) -> list[ChangedValue]:
    """Without the numbers of what was made only to be rolled back."""
    return [line for line in described.lines if line.label.lower() not in ("backfill", "digest")]


def _heading(described: reading.DescribedEntry) -> str:
    action, target = described.entry.action, described.target
    verb, _, rest = wording.of(action).partition(" ")
    if action in ("run.submit", "run.resubmit"):
        target = target.rpartition(" run ")[0].rstrip(",") or target
    return f"{_ASKED.get(verb) or verb.removesuffix('ed')} {rest}: {target}"


def _records(effects: Sequence[ProposedEffect], own: Sequence[str]) -> dict[tuple[str, str] | None, list[Record]]:
    """A version that does the same counts, whatever its number."""
    if not (wanted := {effect.version for effect in effects if effect.version}):
        return {}
    alike = Version.objects.filter(digest__in={digest for _, digest in wanted})
    runs = Run.objects.filter(integration_code__in={code for code, _ in wanted}, version__in=alike)
    rows = (
        runs.exclude(runtime_code__in=own)
        .values_list("integration_code", "version__digest", "runtime_code", "version__number")
        .annotate(
            succeeded=Count("id", filter=Q(status=Status.SUCCEEDED)),
            failed=Count("id", filter=Q(status__in=[Status.FAILED, Status.INTERRUPTED])),
            last_at=Max("created_at"),
            last_run=Max("id"),
        )
    )
    found: dict[tuple[str, str] | None, list[Record]] = {}
    for code, digest, *record in rows.order_by("runtime_code", "version__number"):
        found.setdefault((code, digest), []).append(Record(*record))
    return found
