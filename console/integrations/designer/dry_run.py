"""Try: a dry run of the draft as far as one step. It reads as the next run would, and writes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from django.utils import timezone

from console import children
from console.accounts.models import User
from console.audit import trail
from console.common.errors import Invalid
from console.connections import browsing, grants
from console.connections.models import Connection
from console.connections.shared_state import StoredState
from console.flows.dry_run import DryRun, Economy, Look, Sample, WritesNothing, compile_until, try_program
from console.flows.expressions.business_days import weekdays
from console.flows.host import FlowOutcome, Halted, Host, RunFacts, ScheduleClock, StepReport
from console.flows.program import Program
from console.flows.readings import Reading
from console.integrations import memory, parameters, reserved, uploads
from console.integrations.designer import problems
from console.integrations.designer.draft import Draft
from console.integrations.models import Deployment
from console.isolation.hosts import ChildHost, cut_short
from console.isolation.proxies import Copied, copy_properties
from console.isolation.tasks import ChildLost, Parent, Task
from console.tables.store import StoredTables
from console.uploads import store

TIMEOUT_SECONDS = 15

T = TypeVar("T")


class DryRunResult(NamedTuple):
    failure: str  # empty if every step succeeded
    failed_step: str
    steps: list[StepReport]
    samples: dict[str, Sample]
    is_partial: bool
    readings: Mapping[str, Reading]


def try_until(draft: Draft, id: str, clock: ScheduleClock, economy: Economy = Economy()) -> DryRunResult:
    """Call it outside any transaction, since it waits on other systems."""
    result = _in_child(_host_for(draft, draft.document, id, clock, economy), draft.document, id, economy=economy)
    draft.schemas = draft.inferred.schemas(draft.nodes, draft.survey, result.samples)
    draft.inferred.save(draft.by_id)
    outcome, failure = result.outcome, _failure_of(result.outcome)
    ended = [report.id for report in outcome.steps if report.status in ("failed", "aborted")]
    failed_step = ended[-1] if ended else ""
    return DryRunResult(failure, failed_step, outcome.steps, result.samples, result.is_partial, result.readings)


def look_in_draft(draft: Draft, document: Mapping[str, Any], id: str, clock: ScheduleClock, look: Look[T]) -> T:
    """Tries the steps before one, and gives what `look` finds in its place. `document` is the draft's, or nearly."""
    return _seen(_host_for(draft, document, id, clock), document, id, look)


def look_in_unsaved(document: Mapping[str, Any], id: str, look: Look[T], *, by: User) -> T:
    """The same for a flow that is no integration yet. Its connections must be of the right types."""
    program = compile_until(document, id)
    grants.require_use(by, program.resources)
    connections = grants.load_connections(program.connections)
    for connection in connections.values():
        trail.record(by, browsing.ACTION, connection)
    clock = ScheduleClock(by.time_zone, timezone.localdate(timezone=ZoneInfo(by.time_zone)), weekdays)
    return _seen(TryHost(program, connections, clock), document, id, look)


class TryHost(WritesNothing, StoredTables):
    """The `Host` of a dry run, which is its own `Memory` too. It reads what earlier runs stored."""

    def __init__(
        self, program: Program, connections: Mapping[str, Connection], clock: ScheduleClock, draft: Draft | None = None
    ) -> None:
        """With no draft, it is as for a first run."""
        now = timezone.now().replace(microsecond=0)
        self._deployment = deployment = draft.deployment if draft else Deployment()
        self.connections = {code: connections[code] for code in program.connections}
        reserved.require_free(self.connections.values())
        before = deployment.previous_event_time, deployment.previous_success_time
        self.run = RunFacts(0, 0, now, now, *before, clock.zone, business_date=clock.business_date)
        self.open_days = clock.open_days
        self.parameters = parameters.values(program.flow.parameters, deployment.parameters)
        self._samples = uploads.samples(deployment, program.flow.parameters, draft.user) if draft else {}
        self.parameters |= {name: upload.value for name, upload in self._samples.items()}
        self.memory = self.control = self
        self.shared_state = StoredState()
        self.steps: Sequence[StepReport] = ()

    def connection(self, code: str) -> Connection:
        return self.connections[code]

    def progress(self, steps: Sequence[StepReport]) -> None:
        self.steps = steps

    def uploaded(self, parameter: str, number: int) -> bytes:
        return store.chunk(self._samples[parameter], number)

    def recall(self, step: str, keys: Sequence[str]) -> dict[str, str]:
        deployment = self._deployment
        return memory.recall(deployment.pk, deployment.memory_generation, step, keys) if keys and deployment.pk else {}


def _host_for(
    draft: Draft, document: Mapping[str, Any], id: str, clock: ScheduleClock, economy: Economy = Economy()
) -> TryHost:
    program = compile_until(document, id)
    grants.require_use(draft.user, program.resources)
    reached = [draft.by_id[step.id] for step, _ in program.outline]
    if faults := [problem for node in reached for problem in problems.of_connections(draft, node)]:
        raise Invalid.listing(faults)
    if not economy.reads_nothing:
        trail.record(draft.user, "integration.try", draft.deployment, after={"step": id})
    return TryHost(program, draft.usable, clock, draft)


def _failure_of(outcome: FlowOutcome) -> str:
    if outcome.halted:
        return f"Try stopped after {TIMEOUT_SECONDS} seconds. A real run has longer."
    return (outcome.failure.detail or outcome.failure.message) if outcome.failure else ""


def _seen(host: TryHost, document: Mapping[str, Any], id: str, look: Look[T]) -> T:
    result = _in_child(host, document, id, look)
    if result.seen is None:
        raise Invalid(_failure_of(result.outcome) or "With the records that there are now, that step is not reached.")
    return result.seen  # type: ignore[no-any-return]


def _in_child(
    host: TryHost, document: Mapping[str, Any], id: str, look: Look[Any] | None = None, economy: Economy = Economy()
) -> DryRun:
    connectors = list({connection.type for connection in host.connections.values()})
    arguments = [document, id, copy_properties(host, Host), look, economy]
    task = Task(_try, arguments, served=host, on_progress=host.progress, connectors=connectors)
    try:
        return children.run_for_page(task, TIMEOUT_SECONDS)
    except (Halted, ChildLost) as cause:
        return DryRun(cut_short(host.steps, cause), {}, is_partial=False)


def _try(
    parent: Parent, document: Mapping[str, Any], id: str, copied: Copied, look: Look[Any] | None, economy: Economy
) -> DryRun:
    program, host = compile_until(document, id), ChildHost(parent, copied)
    return try_program(program, host, economy.limit, {id: look} if look else {}, economy.readings)
