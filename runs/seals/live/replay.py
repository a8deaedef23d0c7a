"""Rebuilds the expected state of one kind of thing from the audit trail, and reports where the database differs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

from django.utils.text import capfirst

from console.audit import differences
from console.audit_reading.names import Directory
from runs.seals.result import Fault, Verification
from schedules.skips import moment

UNKNOWN = "(changed)"  # as the trail gives a secret. Any value matches it.
MAX_VALUE_LENGTH = 200

Values = dict[str, Any]


class TrailEvent(NamedTuple):
    """An entry. One that is waiting to join the chain has no number yet."""

    number: int | None
    at: datetime
    action: str
    target: str
    changes: Mapping[str, Mapping[str, Any]]

    def before(self, name: str) -> Any:
        return self.changes.get(name, {}).get("before")

    def after(self, name: str) -> Any:
        return self.changes.get(name, {}).get("after")


@dataclass
class ExpectedState:
    """One thing's values, according to the trail."""

    values: Values = field(default_factory=dict)
    entries: dict[str, int | None] = field(default_factory=dict)  # the one that gave each value

    def set(self, event: TrailEvent, **values: Any) -> None:
        self.values |= values
        self.entries |= dict.fromkeys(values, event.number)


class Replay(ABC):
    """Entries hold only the fields that changed, so a thing's values are those of all its entries, in order."""

    noun: ClassVar[str]
    actions: ClassVar[Collection[str]]  # those that `follow` needs
    fields: ClassVar[Collection[str] | None] = None  # those that are compared, if not all

    def __init__(self, verification: Verification, directory: Directory) -> None:
        self.verification, self.directory = verification, directory
        self.expected: dict[str, ExpectedState] = {}  # by target

    @abstractmethod
    def live(self) -> Iterator[tuple[str, Values]]:
        """Each thing in the database, by its target in the trail. This is asked after the last entry."""

    def title(self, target: str) -> str:
        return f"the {self.noun} “{target}”"

    def fault(self, target: str, detail: str) -> Fault:
        return Fault(None, detail)

    def compares(self, target: str, name: str) -> bool:
        return self.fields is None or name in self.fields

    def follow(self, event: TrailEvent) -> None:
        """Applies an add, a change or a delete. A kind with other actions extends this."""
        verb = event.action.partition(".")[2]
        if verb == "add":
            self.expected[event.target] = ExpectedState()
        self.apply_changes(event)
        if verb == "delete":
            self.expected.pop(event.target, None)

    def apply_changes(self, event: TrailEvent) -> None:
        """Ignores a change whose old value is not the expected one, or it would hide the tampering before it."""
        if not (expected := self.expected.get(event.target)):
            return
        for name in filter(lambda name: self.compares(event.target, name), event.changes):
            mismatches = _differences({name: expected.values.get(name)}, {name: event.before(name)})
            if not mismatches or event.after(name) == UNKNOWN:
                expected.set(event, **{name: event.after(name)})
            else:
                self.verification.note(
                    f"Before {moment(event.at)}, {self.title(event.target)} had been changed outside Tickwell. "
                    f"{_difference_text(mismatches[0][1], 'then')}."
                )

    def forget_where(self, *, code: str | None = None, runtime: str | None = None) -> None:
        """Deleting an integration, connection or runtime cascades to these, with no entries of their own."""
        for target in list(self.expected):
            its_code, _, its_runtime = target.partition(" on ")
            if its_code == code or its_runtime == runtime:
                del self.expected[target]

    def faults(self) -> Iterator[Fault]:
        seen = set()
        for target, values in self.live():
            seen.add(target)
            if not (expected := self.expected.get(target)):
                yield self._tampered(target, "added", "The trail has no entry for it.")
                continue
            wanted, found = (
                {name: value for name, value in each.items() if self.compares(target, name)}
                for each in (expected.values, values)
            )
            sentences = [
                _difference_text(line, "now") + (f" (entry {entry})." if (entry := expected.entries.get(name)) else ".")
                for name, line in _differences(wanted, found)
            ]
            if sentences:
                yield self._tampered(target, "changed", " ".join(sentences[:3]))
        for target in sorted(self.expected.keys() - seen):
            yield self._tampered(target, "deleted", "By the trail it should still be there.")

    def _tampered(self, target: str, verb: str, detail: str) -> Fault:
        return self.fault(target, f"{capfirst(self.title(target))} was {verb} outside Tickwell. {detail}")


class GrantedReplay(Replay):
    """A kind that is granted to users. Deleting a user takes their grants away, with no entries of their own."""

    def follow(self, event: TrailEvent) -> None:
        if event.action != "user.delete":
            super().follow(event)
            return
        for each in self.expected.values():
            if granted := each.values.get("granted_to"):
                granted["users"] = [name for name in granted["users"] if name != event.target]


def _differences(expected: Values, found: Values) -> list[tuple[str, differences.ChangedValue]]:
    return [
        (name, line)
        for name in expected | found
        if expected.get(name) not in (found.get(name), UNKNOWN)
        for line in differences.lines({name: {"before": expected.get(name), "after": found.get(name)}})
    ]


def _difference_text(line: differences.ChangedValue, when: str) -> str:
    return f"{capfirst(line.label)}: {_value_text(line.after)} {when}, but {_value_text(line.before)} in the trail"


def _value_text(value: Any) -> str:
    if isinstance(value, datetime):
        return moment(value)
    return "none" if value in differences.EMPTY else differences.as_line(value)[:MAX_VALUE_LENGTH]
