"""Try: a dry run of the draft as far as one step. It reads as the next run would, and writes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.utils import timezone

from console import children
from console.audit import trail
from console.common.errors import Invalid
from console.connections import grants
from console.connections.models import Connection
from console.connections.shared_state import StoredState
from console.flows.dry_run import DryRun, Sample, WritesNothing, compile_until, try_program
from console.flows.host import Halted, Host, RunFacts, StepReport
from console.flows.program import Program
from console.integrations import memory, parameters, uploads
from console.integrations.designer import problems
from console.integrations.designer.draft import Draft
from console.isolation.hosts import ChildHost, cut_short
from console.isolation.proxies import Copied, copy_properties
from console.isolation.tasks import ChildLost, Parent, Task
from console.uploads import store

TIMEOUT_SECONDS = 15


class DryRunResult(NamedTuple):
    failure: str  # empty if every step succeeded
    failed_step: str
    steps: list[StepReport]
    samples: dict[str, Sample]
    is_partial: bool


def try_until(draft: Draft, id: str, zone: str) -> DryRunResult:
    """Call it outside any transaction, since it waits on other systems."""
    program = compile_until(draft.document, id)
    grants.require_use(draft.user, program.connections)
    reached = [draft.by_id[step.id] for step, _ in program.outline]
    if faults := [problem for node in reached for problem in problems.of_connections(draft, node)]:
        raise Invalid.listing(faults)
    trail.record(draft.user, "integration.try", draft.deployment, after={"step": id})
    result = _in_child(TryHost(draft, program, zone), draft.document, id)
    draft.schemas = draft.inferred.schemas(draft.nodes, draft.survey, result.samples)
    draft.inferred.save(draft.by_id)
    outcome, failure = result.outcome, ""
    if outcome.halted:
        failure = f"Try stopped after {TIMEOUT_SECONDS} seconds. A real run has longer."
    elif outcome.failure:
        failure = outcome.failure.detail or outcome.failure.message
    ended = [report.id for report in outcome.steps if report.status in ("failed", "aborted")]
    return DryRunResult(failure, ended[-1] if ended else "", outcome.steps, result.samples, result.is_partial)


class TryHost(WritesNothing):
    """The `Host` of a dry run, which is its own `Memory` too. It reads what earlier runs stored."""

    def __init__(self, draft: Draft, program: Program, zone: str) -> None:
        now = timezone.now().replace(microsecond=0)
        self._deployment = deployment = draft.deployment
        self.connections = {code: draft.usable[code] for code in program.connections}
        self.run = RunFacts(0, 0, now, now, deployment.previous_event_time, deployment.previous_success_time, zone)
        self.parameters = parameters.values(program.flow.parameters, deployment.parameters)
        self._samples = uploads.samples(deployment, program.flow.parameters, draft.user)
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
        return memory.recall(deployment.pk, deployment.memory_generation, step, keys) if keys else {}


def _in_child(host: TryHost, document: Mapping[str, Any], id: str) -> DryRun:
    connectors = list({connection.type for connection in host.connections.values()})
    arguments = [document, id, copy_properties(host, Host)]
    task = Task(_try, arguments, served=host, on_progress=host.progress, connectors=connectors)
    try:
        return children.run_for_page(task, TIMEOUT_SECONDS)
    except (Halted, ChildLost) as cause:
        return DryRun(cut_short(host.steps, cause), {}, is_partial=False)


def _try(parent: Parent, document: Mapping[str, Any], id: str, copied: Copied) -> DryRun:
    return try_program(compile_until(document, id), ChildHost(parent, copied))
