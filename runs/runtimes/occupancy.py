"""Which connections have room for another run. A run stays queued, and holds no slot, until all of its own do.

A connection has none when it is at its `max_runs`, or when its runs have nearly all of a worker's slots. They might all
get stuck, so for every 20 of them, or part of 20, a slot is kept free for other runs.

A run that needs two limited connections could be overtaken for ever, on each in turn. So once it has been on one, a
place is kept for it on the other.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from console.common.wording import counted
from console.connections.models import Connection, RuntimeSettings
from console.db.compiled_query import compiled_query
from console.flows.fields import Kind
from console.flows.program import Program
from console.flows.tables.uses import connection_codes
from console.integrations import runtime_overrides
from console.integrations.models import Deployment, Version
from console.integrations.programs import programs_of
from console.runtimes import Runtime
from runs.models import Run, Status, Worker

RUNS_PER_FREE_SLOT = 20
KEPT_FOR = timedelta(minutes=10)  # the run that overtook may be stuck, and must not hold up another connection's


class Occupancy:
    """The running runs, as one runtime's workers find them. It makes no query until a run has a connection."""

    def __init__(self, runtime: Runtime, *, claiming: bool = False) -> None:
        self._runtime, self._claiming = runtime, claiming
        self._connections: dict[str, Connection] = {}
        self._room: dict[str, int] = {}  # what is left of each `max_runs`
        self._kept: set[str] = set()  # those that keep one place for a run that was overtaken
        self._slots: dict[int, int] = {}  # by worker
        self._busy: Counter[int] = Counter()
        self._users: dict[int, Counter[str]] = defaultdict(Counter)  # by worker, the runs that use each connection
        self._elsewhere: dict[int, Counter[str]] = {}

    def admit(self, worker: int, codes: Collection[str]) -> set[str]:
        """Counts a run with these connections as started, unless it returns those that have no room."""
        self._load(codes := connection_codes(codes))
        if full := {code for code in codes if self._is_at_limit(code) or self._crowds(worker, code)}:
            return full
        self._count(worker, codes)
        self._room |= {code: self._room[code] - 1 for code in codes if code in self._room}
        return set()

    def waits(self) -> dict[str, str]:
        """For each connection that has no room on any worker, what to say of a run that needs it."""
        self._load({code for _, _, codes in _running() for code in codes})
        self._load(self._kept)
        able = [worker for worker, slots in self._slots.items() if self._busy[worker] < slots]
        reasons = {}
        for code, connection in self._connections.items():
            if self._is_at_limit(code):
                cause = f"which takes {counted(_max_runs(connection), 'run')} at a time"
            elif able and all(self._crowds(worker, code) for worker in able):
                cause = "whose runs have all the slots that one connection may take"
            else:
                continue
            reasons[code] = f"Waiting for the connection “{connection.name}”, {cause}"
        return reasons

    def _load(self, codes: Collection[str]) -> None:
        if not (new := set(connection_codes(codes)) - self._connections.keys()):
            return
        if not self._slots:
            self._slots = dict(_slots_of_workers(self._runtime.pk))
            for worker, _, used in _running() if self._slots else ():
                self._count(worker, used)
        for code, connection in runtime_overrides.load(new, self._runtime).items():
            self._connections[code] = connection
            if limit := _max_runs(connection):
                # Counted under the connection's lock, so that two workers can't both take its last place.
                is_sure = not self._claiming or _try_lock(connection.pk)
                self._room[code] = limit - _runs_on_target(connection) if is_sure else 0
                if is_sure and self._room[code] <= 0:
                    self._kept |= _needs_of_overtaken(self._runtime, code) - {code}

    def _count(self, worker: int, codes: Iterable[str]) -> None:
        self._busy[worker] += 1
        self._users[worker].update(codes)

    def _is_at_limit(self, code: str) -> bool:
        return code in self._room and self._room[code] <= (code in self._kept)

    def _crowds(self, worker: int, code: str) -> bool:
        most = RUNS_PER_FREE_SLOT * max(self._slots.get(worker, 0) - self._busy[worker] - 1, 0)
        if (users := self._users[worker][code]) <= most:
            return False
        if worker not in self._elsewhere:
            self._elsewhere[worker] = _held_up_elsewhere(worker)
        return users - self._elsewhere[worker][code] > most


def waits_of(runs: Iterable[Run]) -> dict[int, str]:
    """By id, why each of these runs waits for a connection, if it does."""
    queued = [run for run in runs if run.status == Status.QUEUED]
    deployments = Deployment.objects.filter(pk__in={run.deployment_id or 0 for run in queued}).exclude(version=None)
    needs = dict(deployments.values_list("pk", "version__connections")) if queued else {}
    if not any(needs.values()):
        return {}
    runtimes = Runtime.objects.filter(code__in={run.runtime_code for run in queued})
    waits = {runtime.code: Occupancy(runtime).waits() for runtime in runtimes}
    return {
        run.pk: reason
        for run in queued
        for code in needs.get(run.deployment_id or 0, ())
        if (reason := waits.get(run.runtime_code, {}).get(code))
    }


def needing(codes: Iterable[str]) -> Q:
    """Matches the runs whose active versions need any of these connections."""
    # Not `contains`, which ignores case on SQLite.
    used = "deployment__version__connections"
    return reduce(or_, (Q(GreaterThan(StrIndex(used, Value(f'"{code}"')), 0)) for code in codes), Q())


def _max_runs(connection: Connection) -> int:
    return connection.settings.get("max_runs") or 0


def _runs_on_target(connection: Connection) -> int:
    """A runtime with settings of its own reaches a target of its own. All other runtimes share the main one."""
    runtimes = [runtime for _, runtime, codes in _running() if connection.code in codes]
    if connection.runtime:
        return runtimes.count(connection.runtime.code)
    apart = set(RuntimeSettings.objects.filter(connection=connection).values_list("runtime__code", flat=True))
    return sum(runtime not in apart for runtime in runtimes)


def _needs_of_overtaken(runtime: Runtime, code: str) -> set[str]:
    """The connections of the first run in line for this one, if a later run has lately taken a place on it."""
    runs = Run.objects.filter(needing([code]), runtime_code=runtime.code)
    line = runs.filter(status=Status.QUEUED).order_by("id").values_list("pk", "deployment__version__connections")
    if not (first := line.first()) or len(first[1]) == 1:
        return set()
    later = runs.filter(status=Status.RUNNING, pk__gt=first[0], started_at__gt=timezone.now() - KEPT_FOR)
    return set(first[1]) if later.exists() else set()


def _held_up_elsewhere(worker: int) -> Counter[str]:
    """Runs that are stuck on one connection don't count against their others, which other runs may need.

    So this takes the connection that most of the worker's runs are at, and counts those runs' other connections.
    """
    runs = Run.objects.filter(status=Status.RUNNING, worker=worker).values_list("version", "steps")
    begun = [(version, steps) for version, steps in runs if steps]
    versions = Version.objects.filter(pk__in={version for version, _ in begun}).only("digest")
    programs = programs_of(versions)
    at: dict[str, list[Program]] = defaultdict(list)
    for version, steps in begun:
        if isinstance(program := programs[version], Program):
            for code in _in_use(program, {step["id"] for step in steps if step["status"] == "running"}):
                at[code].append(program)
    busiest = max(at, key=lambda code: len(at[code]), default="")
    return Counter(code for program in at[busiest] for code in program.connections if code != busiest)


def _in_use(program: Program, step_ids: Collection[str]) -> set[str]:
    steps = [step for step, _ in program.outline if step.id in step_ids]
    return {getattr(step, field.attribute) for step in steps for field in step.form() if field.kind is Kind.CONNECTION}


@compiled_query
def _running() -> QuerySet[Run, tuple[Any, ...]]:
    return Run.objects.filter(status=Status.RUNNING).values_list("worker", "runtime_code", "version__connections")


@compiled_query
def _slots_of_workers(runtime_id: Any) -> QuerySet[Worker, tuple[int, int]]:
    return Worker.objects.living().filter(runtime=runtime_id).values_list("pk", "slots")


def _try_lock(connection_id: int) -> bool:
    return Connection.objects.select_for_update(no_key=True, skip_locked=True).filter(pk=connection_id).exists()
