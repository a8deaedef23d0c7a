"""A change's bases are the things that it was made from. It lapses once one of them is different.

What runs assign, and what they add to the memory, is in none of them.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from console.audit.trail import Recorded
from console.connections.models import Connection
from console.connections.settings_merge import stored_secrets
from console.db.optimistic_locking import digest
from console.flows.tables.uses import connection_codes, table_codes
from console.integrations import runtime_overrides
from console.integrations.models import Deployment, Integration, ParameterChange
from console.runtimes import DEFAULT_RUNTIME, Runtime
from console.tables.models import Table
from runs.failed_records.models import FailedRecord
from runs.models import Run
from runs.runtimes.models import Hold
from schedules.models import Calendar, Schedule


class Base(NamedTuple):
    kind: str
    code: str
    runtime: str = DEFAULT_RUNTIME

    @property
    def name(self) -> str:
        where = "" if self.runtime == DEFAULT_RUNTIME else f" on {self.runtime}"
        return f"{KINDS[self.kind].words} {self.code}{where}"

    def version(self) -> str:
        return digest(KINDS[self.kind].read(self))


Pinned = tuple[str, str, str, str]  # a base, and its version


def pinned(bases: Iterable[Base]) -> list[Pinned]:
    return [(*base, base.version()) for base in dict.fromkeys(bases)]


def first_changed(stored: Iterable[Pinned]) -> Base | None:
    return next((base for *key, version in stored if (base := Base(*key)).version() != version), None)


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


def _at(*fields: str) -> Callable[[Base], Any]:
    def read(base: Base) -> Any:
        rows = Deployment.objects.filter(integration__code=base.code, runtime__code=base.runtime)
        return rows.values_list(*fields).first() or [None] * len(fields)

    return read


def _row(model: Any, *fields: str, key: str = "code") -> Callable[[Base], Any]:
    return lambda base: model.objects.filter(**{key: base.code}).values_list(*fields).first()


def _schedule(base: Base) -> Any:
    """Its definition alone, so that a pause leaves an edit as it is."""
    rows = Schedule.objects.filter(deployment__integration__code=base.code, deployment__runtime__code=base.runtime)
    schedule = rows.select_related("revision").first()
    return schedule and [schedule.revision.document, schedule.revision.time_zone]


def _parameters(base: Base) -> Any:
    rows = ParameterChange.objects.filter(
        deployment__integration__code=base.code, deployment__runtime__code=base.runtime
    )
    return rows.exclude(by="").order_by("id").values_list("id").last()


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


class Kind(NamedTuple):
    words: str
    read: Callable[[Base], Any]


KINDS = {
    "version": Kind("The active version of", _at("version")),
    "draft": Kind("The draft of", _row(Integration, "id", "edition")),
    "schedule": Kind("The schedule of", _schedule),
    "state": Kind("The state of the schedule of", _at("schedule__revision")),
    "run_as": Kind("The run-as user of", _at("schedule__revision__run_as_name")),
    "parameters": Kind("A parameter of", _parameters),
    "calendar": Kind("The calendar", _row(Calendar, "revision")),
    "table": Kind("The table", _table),
    "connection": Kind("The connection", _connection),
    "grants": Kind("Who may use the connection", _grants),
    "record": Kind("Failed record", _row(FailedRecord, "record", "state", key="pk")),
    "runtime": Kind("The runtime", _row(Runtime, "time_zone", "own_settings_only", "needs_approval")),
    "pause": Kind("Pause all on the runtime", _pause),
}
