"""What a change keeps encrypted until it is decided: its calls, which may hold secrets, and values of records."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec

from console.common import exactjson
from console.connections.encryption import decrypt, encrypt
from runs.approvals.calls import StoredCall
from runs.approvals.effects import Detail
from runs.approvals.models import Change


class ChangeContent(NamedTuple):
    calls: list[StoredCall]
    values: list[list[Detail]]  # for each effect


def put(change: Change, calls: Sequence[StoredCall], values: Sequence[list[Detail]]) -> None:
    """It names its change and bases, so that whoever can write to the database can't move it to another."""
    change.content = encrypt({"for": _binding(change), "content": exactjson.encode([calls, values]).decode()})


def of(change: Change) -> ChangeContent | None:
    """None once it is decided, or if it is not what was proposed. Raises WrongKey."""
    stored = decrypt(change.content)
    if stored.get("for") != _binding(change):
        return None
    calls, values = exactjson.decode(stored["content"])
    return ChangeContent([StoredCall(*call) for call in calls], msgspec.convert(values, list[list[Detail]]))


def _binding(change: Change) -> str:
    shown = [change.proposed_by, change.editors, change.effects, change.bases]
    return sha256(exactjson.encode(exactjson.decode(exactjson.encode(shown)))).hexdigest()
