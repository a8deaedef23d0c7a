"""A change as people read it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit import chain, wording
from console.audit.differences import ChangedValue
from console.audit.models import Entry
from console.audit_reading import reading
from console.common.errors import existing
from console.connections.encryption import WrongKey
from console.runtimes import Runtime
from runs.approvals import content, track_records
from runs.approvals.effects import Detail, ProposedEffect
from runs.approvals.models import Change
from runs.approvals.track_records import TrackRecord

MAX_SHOWN = 1000

# The trail words an action as done. A proposal asks for it.
_ASKED = {"Set": "Set", "Reset": "Reset", "Took": "Take", "Brought": "Bring", "Submitted": "Submit"}
_ASKED |= {"Resubmitted": "Resubmit", "Stopped": "Stop", "Asked": "Ask", "Ran": "Run", "Retried": "Retry"}
_ASKED |= {verb: verb[:-1] for verb in ["Activated", "Deactivated", "Deleted", "Changed", "Resumed", "Released"]}


class Item(NamedTuple):
    heading: str
    effect: ProposedEffect
    lines: list[ChangedValue]
    details: list[Detail]
    records: list[TrackRecord]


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
    records = track_records.of({effect.version for effect, _ in shown if effect.version}, change.runtimes)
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
