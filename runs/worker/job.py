from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from console.connections.models import Connection
from console.flows.host import FlowOutcome, StepReport
from console.integrations.models import Deployment
from console.integrations.programs import Source
from runs.models import Run
from runs.runtimes import clock
from runs.worker.control import RunControl


@dataclass(eq=False, slots=True)
class Job:
    """A run that this worker has claimed, with all that its slot needs, so that the slot makes no query."""

    run: Run
    deployment: Deployment  # as it was at the claim
    source: Source
    parameters: dict[str, Any]
    going_back: bool
    connections: Mapping[str, Connection]  # those that its steps use
    limit_minutes: int
    time_zone: str
    control: RunControl
    claimed_at: float = field(default_factory=lambda: clock.uptime())

    # Written by the slot, and read by the writer
    steps: Sequence[StepReport] = ()
    has_staged: bool = False
    outcome: FlowOutcome = field(default_factory=lambda: FlowOutcome([]))
