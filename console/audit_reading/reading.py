"""Entries as people read them: in plain words, and with names in place of codes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from console.audit import differences, wording
from console.audit.differences import ChangedValue
from console.audit.models import SEAL, Entry
from console.audit_reading import field_labels, names
from console.audit_reading.names import Directory


class DescribedEntry(NamedTuple):
    entry: Entry
    action: str
    target: str
    lines: list[ChangedValue]


def of(entries: Sequence[Entry]) -> list[DescribedEntry]:
    changed = [differences.lines(_worth_showing(entry)) for entry in entries]
    mentioned = [value for lines in changed for line in lines if _kind_in(line) for value in line[1:]]
    directory = Directory([*_codes_in(entries), *(value for value in mentioned if isinstance(value, str))])
    described = []
    for entry, lines in zip(entries, changed, strict=True):
        steps = field_labels.steps_in(entry.changes)
        named = [_named(line, entry, directory) for line in lines]
        named = [line._replace(label=field_labels.in_words(line.label, steps)) for line in named]
        described.append(DescribedEntry(entry, wording.of(entry.action), _target(entry, directory), named))
    return described


def targets(entries: Sequence[Entry]) -> list[str]:
    directory = Directory(_codes_in(entries))
    return [_target(entry, directory) for entry in entries]


def _codes_in(entries: Sequence[Entry]) -> list[str]:
    return [word for entry in entries for word in entry.target.split(" ")[:3]]


def _target(entry: Entry, directory: Directory) -> str:
    return directory.target_of(entry.id, entry.action, entry.target, entry.changes)


def _worth_showing(entry: Entry) -> dict[str, Any]:
    """Of a seal, only the summary is shown. Its other fields are for verification."""
    shown = wording.OF_A_SEAL if entry.action == SEAL else entry.changes
    if entry.action.startswith("change."):  # its list of entries is for the report, and they stand just before it
        shown = {field: change for field, change in shown.items() if field != "entries"}
    renamed = wording.FIELDS.get(entry.action, {})
    return {renamed.get(field, field): change for field, change in entry.changes.items() if field in shown}


def _kind_in(line: ChangedValue) -> names.SubjectKind | None:
    return names.KINDS.get(line.label.rpartition(" › ")[2])


def _named(line: ChangedValue, entry: Entry, directory: Directory) -> ChangedValue:
    if words := wording.VALUES.get(line.label):
        return ChangedValue(line.label, *(words.get(str(value), value) for value in line[1:]))
    if not (kind := _kind_in(line)):
        return line
    before, after = (directory.name(kind, value, entry.id) if isinstance(value, str) else value for value in line[1:])
    return line if before == after else ChangedValue(line.label, before, after)
