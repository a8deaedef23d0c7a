"""What a change would do, in people's words. It is taken down while the change is tried, before that is rolled back."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import msgspec
from django.utils import timezone

from console.audit.trail import Recorded
from console.common.wording import counted, first_few
from console.flows.records.values import as_text
from console.integrations import comparing, reserved
from console.integrations.comparing import Difference
from console.integrations.models import Deployment, Version
from console.tables import history
from console.tables.models import Table
from runs.failed_records.models import FailedRecord
from schedules.models import ON, Revision
from schedules.proposals import only_in
from schedules.timetables import timetable_of

MAX_ROWS = 1000
MAX_SCHEDULES = 20
MAX_TIMES = 10


class Detail(msgspec.Struct):
    sentence: str
    differences: Sequence[Difference] = ()


class MovedRuns(msgspec.Struct):
    """The first of the coming runs that one schedule gains and loses."""

    name: str
    added: list[datetime]
    dropped: list[datetime]
    more_added: bool
    more_dropped: bool


class ProposedEffect(msgspec.Struct, omit_defaults=True):
    """One entry that the change would leave in the audit trail, and what an approver needs to know besides."""

    action: str
    target: str
    changes: dict[str, Any]
    needs_approval: bool = True  # or else it only comes along with what does
    details: list[Detail] = []
    warning: str = ""
    version: tuple[str, str] | None = None  # the integration's code, and the digest of what would be activated
    runs: list[MovedRuns] = []
    more_schedules: int = 0


def of(recorded: Recorded) -> ProposedEffect:
    event, target = recorded.event, recorded.target
    effect = ProposedEffect(event.action, event.target, event.changes, version=version_in(recorded))
    if effect.version and isinstance(target, Deployment) and target.version:
        effect.details = _of_version(outgoing(recorded), target.version)
        effect.warning = _cut_off(target, target.version)
    return effect


def version_in(recorded: Recorded) -> tuple[str, str] | None:
    target = recorded.target
    if recorded.event.action == "integration.activate" and isinstance(target, Deployment) and target.version:
        return target.integration.code, target.version.digest
    return None


def outgoing(activation: Recorded) -> Version | None:
    assert isinstance(activation.target, Deployment)
    changed = activation.event.changes.get("version")
    versions = activation.target.integration.versions
    return versions.filter(number=changed["before"] or 0).first() if changed else activation.target.version


def values_in(recorded: Recorded) -> list[Detail]:
    """The cells and fields that would change. The trail holds none of these, and a change keeps them only encrypted."""
    match recorded.target:
        case Table() as table if "revision" in recorded.event.changes:
            return list(_of_table(table))
        case FailedRecord(record=dict(after), history=[*_, {"before": dict(before)}]):
            cells = [
                Difference(name, *(as_text(side.get(name)) for side in (before, after))) for name in before | after
            ]
            return [Detail("Corrected the record.", [cell for cell in cells if cell.before != cell.after])]
    return []


def moved_runs(revisions: Mapping[int, Revision], since_id: int) -> tuple[list[MovedRuns], int]:
    """`revisions` are the new ones, by deployment. Returns what the first few do, and how many more there are."""
    now, found = timezone.now(), []
    for new in islice(revisions.values(), MAX_SCHEDULES):
        old = Revision.objects.filter(deployment=new.deployment_id, pk__lte=since_id).order_by("id").last()
        added, dropped = (list(islice(_only(a, b, now), MAX_TIMES + 1)) for a, b in [(new, old), (old, new)])
        if new.deployment and (added or dropped):
            more = len(added) > MAX_TIMES, len(dropped) > MAX_TIMES
            found.append(MovedRuns(new.deployment.name, added[:MAX_TIMES], dropped[:MAX_TIMES], *more))
    return found, max(len(revisions) - MAX_SCHEDULES, 0)


def _only(one: Revision | None, other: Revision | None, now: datetime) -> Iterator[datetime]:
    if not one or one.state not in ON:
        return iter(())
    if not other or other.state not in ON or (other.state != one.state == "started"):
        return timetable_of(one).times_from(now)
    return only_in(timetable_of(one), timetable_of(other), now)


def _of_version(old: Version | None, new: Version) -> list[Detail]:
    before = old.definition if old else new.definition | {"parameters": [], "steps": []}
    return [Detail(*change) for change in comparing.changes(before, new.definition)]


def _cut_off(deployment: Deployment, version: Version) -> str:
    if not (names := reserved.cut_off(version.connections)):
        return ""
    return (
        f"On runtimes without approval, {first_few(names, 5)} can then no longer use the same connection settings as "
        f"“{deployment.name}”, and will fail. Give one of the runtimes settings of its own first."
    )


def _of_table(table: Table) -> Iterator[Detail]:
    [columns] = history.column_changes(table, [table.revision])
    yield from (Detail(f"{sentence}.") for sentence in columns)
    rows = history.changes_of(table, table.revision.number).order_by(*history.ORDER)
    for row in history.described(table, list(rows[:MAX_ROWS])):
        yield Detail(f"{row.verb.capitalize()} the row “{row.key}”.", [Difference(*cell) for cell in row.cells])
    if (more := rows.count() - MAX_ROWS) > 0:
        yield Detail(f"And {counted(more, 'more row')}, which are not shown.")
