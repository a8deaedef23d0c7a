"""A change's bases are the things that it was made from. It lapses once one of them is different.

What runs assign, and what they add to the memory, is in none of them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Max, QuerySet

from console.audit.trail import Recorded
from console.connections.models import Connection
from console.connections.settings_merge import stored_secrets
from console.db.optimistic_locking import digest
from console.db.slices import sliced
from console.flows.tables.uses import connection_codes, table_codes
from console.integrations import runtime_overrides
from console.integrations.models import Deployment, Integration, ParameterChange
from console.runtimes import DEFAULT_RUNTIME, Runtime, on_runtime
from console.tables.models import Table
from runs.failed_records.models import FailedRecord
from runs.models import Run
from runs.runtimes.models import Hold
from schedules.models import Calendar, Revision, Schedule

READ_AT_ONCE = 5000
PLACE = "integration__code", "runtime__code"


class Base(NamedTuple):
    kind: str
    code: str
    runtime: str = DEFAULT_RUNTIME

    @property
    def name(self) -> str:
        return on_runtime(f"{KINDS[self.kind].words} {self.code}", self.runtime)


Pinned = tuple[str, str, str, str]  # a base, and its version
Reader = Callable[[Sequence[Base]], list[Any]]  # what each of some bases of one kind now is


def pinned(bases: Iterable[Base]) -> list[Pinned]:
    return [(*base, version) for base, version in versions(bases).items()]


def versions(bases: Iterable[Base]) -> dict[Base, str]:
    """As they are now, in the order given."""
    found = dict.fromkeys(bases, "")
    for kind in {base.kind for base in found}:
        for some in sliced([base for base in found if base.kind == kind], READ_AT_ONCE):
            found.update(zip(some, map(digest, KINDS[kind].read(some)), strict=True))
    return found


def unpinned(stored: Iterable[Pinned]) -> list[Base]:
    return [Base(*key) for *key, _ in stored]


def first_changed(stored: Iterable[Pinned], now: Mapping[Base, str]) -> Base | None:
    return next((base for *key, version in stored if now[base := Base(*key)] != version), None)


def of(recorded: Recorded) -> Iterator[Base]:
    """Call it as the entry is written. Their versions are read once that has been rolled back."""
    action, target = recorded.event.action, recorded.target
    match target:
        case Deployment():
            yield from _of_deployment(action, target)
        case Schedule() | Run() if target.deployment:
            yield from _of_deployment(action, target.deployment)
        case FailedRecord():
            yield Base("record", str(target.pk))
        case Integration():
            yield Base("draft", target.code)
        case Calendar():
            yield Base("calendar", target.code)
        case Table():
            yield Base("table", target.code)
        case Connection():
            yield Base("connection", target.code, target.runtime.code if target.runtime else DEFAULT_RUNTIME)
            yield Base("grants", target.code)
        case Runtime():
            yield Base("pause" if action == "runtime.resume_all" else "runtime", target.code)


def _of_deployment(action: str, deployment: Deployment) -> Iterator[Base]:
    code, runtime = deployment.integration.code, deployment.runtime.code
    kinds = OF_ACTION.get(action) or OF_ACTION.get(action.partition(".")[0], "version")
    yield from (Base(kind, code, runtime) for kind in kinds.split())
    if action == "integration.activate" and (version := deployment.version):
        # Until it is active, these may be changed with no approval.
        yield from (Base("connection", each, runtime) for each in connection_codes(version.connections))
        yield from (Base("table", each) for each in table_codes(version.connections))
    if "schedule" in kinds and (calendar := _calendar_of(deployment)):
        yield Base("calendar", calendar)


def _calendar_of(deployment: Deployment) -> str | None:
    return Schedule.objects.filter(pk=deployment.pk).values_list("calendar__code", flat=True).first()


OF_ACTION = {
    "schedule": "schedule",
    "schedule.start": "schedule state version parameters",
    "schedule.resume": "schedule state version",
    "schedule.run_as": "run_as",
    "run.run_as": "run_as",
    "parameters.set": "version parameters",
    "run": "version parameters",
    "backfill.start": "version parameters schedule",
}


def _at(field: str) -> Reader:
    def read(bases: Sequence[Base]) -> list[Any]:
        found = {(code, on): value for code, on, value in _deployments(bases).values_list(*PLACE, field)}
        return [[found.get(base[1:])] for base in bases]

    return read


def _deployments(bases: Sequence[Base]) -> QuerySet[Deployment]:
    codes, runtimes = {base.code for base in bases}, {base.runtime for base in bases}
    return Deployment.objects.filter(integration__code__in=codes, runtime__code__in=runtimes)


def _row(model: Any, *fields: str, key: str = "code") -> Reader:
    def read(bases: Sequence[Base]) -> list[Any]:
        rows = model.objects.filter(**{f"{key}__in": [base.code for base in bases]}).values_list(key, *fields)
        found = {str(row[0]): row[1:] for row in rows}
        return [found.get(base.code) for base in bases]

    return read


def _schedules(bases: Sequence[Base]) -> list[Any]:
    """Their definitions alone, so that a pause leaves an edit as it is."""
    revision = "schedule__revision__definition", "schedule__revision__time_zone"
    rows = _deployments(bases).exclude(schedule=None).values_list(*PLACE, *revision)
    found = {(code, on): [Revision(definition=definition).document, zone] for code, on, definition, zone in rows}
    return [found.get(base[1:]) for base in bases]


def _parameters(bases: Sequence[Base]) -> list[Any]:
    changes = ParameterChange.objects.filter(deployment__in=_deployments(bases)).exclude(by="")
    rows = changes.values_list(*(f"deployment__{name}" for name in PLACE)).annotate(Max("id"))
    found = {(code, on): [newest] for code, on, newest in rows}
    return [found.get(base[1:]) for base in bases]


def _each(read: Callable[[Base], Any]) -> Reader:
    """For a kind of which there are few."""
    return lambda bases: list(map(read, bases))


def _connection(base: Base) -> Any:
    """The secrets count as they read, so that new keys change nothing."""
    if not (runtime := Runtime.objects.filter(code=base.runtime).first()):
        return None
    found = runtime_overrides.as_set_up(
        {each.code: each for each in Connection.objects.filter(code=base.code)}, runtime
    )
    return [[each.pk, each.type, each.settings, stored_secrets(each)] for each in found.values()]


def _grants(base: Base) -> Any:
    return [each.granted_to() for each in Connection.objects.filter(code=base.code)]


def _table(base: Base) -> Any:
    return [[table.revision_id, table.granted_to()] for table in Table.objects.filter(code=base.code)]


def _pause(base: Base) -> Any:
    return list(Hold.objects.on().filter(runtime_code=base.code).values_list("id"))


class BaseKind(NamedTuple):
    words: str
    read: Reader


KINDS = {
    "version": BaseKind("The active version of", _at("version")),
    "draft": BaseKind("The draft of", _row(Integration, "id", "edition")),
    "schedule": BaseKind("The schedule of", _schedules),
    "state": BaseKind("The state of the schedule of", _at("schedule__revision")),
    "run_as": BaseKind("The run-as user of", _at("schedule__revision__run_as_name")),
    "parameters": BaseKind("A parameter of", _parameters),
    "calendar": BaseKind("The calendar", _row(Calendar, "revision")),
    "table": BaseKind("The table", _each(_table)),
    "connection": BaseKind("The connection", _each(_connection)),
    "grants": BaseKind("Who may use the connection", _each(_grants)),
    "record": BaseKind("Failed record", _row(FailedRecord, "record", "state", key="pk")),
    "runtime": BaseKind("The runtime", _row(Runtime, "time_zone", "own_settings_only", "needs_approval")),
    "pause": BaseKind("Pause all on the runtime", _each(_pause)),
}
