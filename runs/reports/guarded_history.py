"""Which runtimes needed approval at each point of the audit trail, and what they used then."""

from typing import Any

from console.audit.models import Entry
from console.flows.tables.uses import PREFIX
from console.integrations.models import Version
from console.runtimes import DEFAULT_RUNTIME
from runs.approvals import policy
from runs.failed_records.models import FailedRecord
from runs.models import Run

Place = tuple[str, str]  # an integration's or connection's code, and a runtime's

# The actions that must be followed from the start of the trail
SHAPING = """
    runtime.add runtime.change runtime.delete integration.activate integration.deactivate integration.delete
    schedule.add schedule.edit schedule.delete connection.add connection.delete
""".split()  # noqa: SIM905


class GuardedHistory:
    def __init__(self) -> None:
        self.guarded: set[str] = set()
        self._active: dict[Place, Entry] = {}  # the entry that activated its version
        self._has_run: set[Place] = set()
        self._schedules: dict[Place, dict[str, Any]] = {}
        self._own_settings: set[Place] = set()
        self._uses: dict[int, list[str]] = {}  # by that entry

    def runtimes_of(self, entry: Entry) -> list[str]:
        """Those with approval that the entry bears on. Ask before following it."""
        subject, (code, runtime) = entry.action.partition(".")[0], _place(entry.target)
        if subject == "runtime":
            return [code] if code in self.guarded or _after(entry, "needs_approval") else []
        if not self.guarded:
            return []
        match subject:
            case "clock":
                found = self.guarded
            case "calendar":
                found = {on for (_, on), schedule in self._schedules.items() if schedule.get("calendar") == code}
            case "table":
                found = self._using(PREFIX + code)
            case "connection" if " on " in entry.target:
                found = self._using(code) & {runtime}
            case "connection":
                found = self._using(code)
                if not policy.grants_more(entry.changes):
                    found = {on for on in found if (code, on) not in self._own_settings}
            case "integration" if entry.action == "integration.delete":
                found = {on for each, on in self._has_run if each == code}
            case _:
                found = self._of_row(entry.target) or {runtime}
        return sorted(found & self.guarded)

    def follow(self, entry: Entry) -> None:
        place = code, _ = _place(entry.target)
        match entry.action:
            case "runtime.add" | "runtime.change" | "runtime.delete" if "needs_approval" in entry.changes:
                (self.guarded.add if _after(entry, "needs_approval") else self.guarded.discard)(code)
            case "integration.activate" if "version" in entry.changes:
                self._active[place] = entry
                self._has_run.add(place)
            case "integration.deactivate":
                self._active.pop(place, None)
            case "integration.delete":
                self._has_run = {each for each in self._has_run if each[0] != code}
                self._schedules = {each: kept for each, kept in self._schedules.items() if each[0] != code}
            case "schedule.add" | "schedule.edit":
                self._schedules.setdefault(place, {}).update({name: _after(entry, name) for name in entry.changes})
            case "schedule.delete":
                self._schedules.pop(place, None)
            case "connection.add" if " on " in entry.target:
                self._own_settings.add(place)
            case "connection.delete":
                is_whole = " on " not in entry.target
                self._own_settings = {o for o in self._own_settings if o != place and not (is_whole and o[0] == code)}

    def _using(self, code: str) -> set[str]:
        active = {on for (_, on), entry in self._active.items() if on in self.guarded and code in self._used_by(entry)}
        waits = ((on, each) for (_, on), schedule in self._schedules.items() for each in schedule.get("wait_for") or ())
        return active | {on for on, awaited in waits if awaited.get("connection") == code}

    def _used_by(self, activation: Entry) -> list[str]:
        if activation.id not in self._uses:
            code, number = _place(activation.target)[0], _after(activation, "version")
            versions = Version.objects.filter(integration__code=code, number=number, created_at__lte=activation.at)
            self._uses[activation.id] = versions.values_list("connections", flat=True).first() or []
        return self._uses[activation.id]

    def _of_row(self, target: str) -> set[str]:
        """A run's or record's name does not say where it is. Once it is pruned, it may have been anywhere."""
        match target.split(" "):
            case [code, "run" | "record" as noun, number]:
                rows = Run.objects.filter(pk=number) if noun == "run" else Run.objects.filter(pk__in=_run_of(number))
                return set(rows.values_list("runtime_code", flat=True)) or {on for c, on in self._has_run if c == code}
        return set()


def _run_of(record: str) -> Any:
    return FailedRecord.objects.filter(pk=record).values("run_id")


def _place(target: str) -> Place:
    code, _, runtime = target.partition(" on ")
    return code, runtime or DEFAULT_RUNTIME


def _after(entry: Entry, field: str) -> Any:
    return entry.changes.get(field, {}).get("after")
