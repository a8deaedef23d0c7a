"""The worker's side of the delivery log."""

from collections.abc import Sequence
from functools import cached_property

from console.flows.deliveries.entries import Changes, LogEntry
from runs.deliveries import store
from runs.deliveries.scopes import DeliveryScope
from runs.worker.job import Job
from runs.worker.writer import Writer


class JobDeliveries:
    def __init__(self, job: Job, writer: Writer) -> None:
        self._job, self._writer = job, writer

    def read(self, target: str, others: Sequence[str], after: int) -> list[LogEntry]:
        return self._writer.call(self._job, lambda: store.read(self._scope, target, others, after), writes=False)

    def write(self, changes: Changes) -> None:
        self._writer.call(self._job, lambda: store.write(self._scope, changes), writes=True)

    @cached_property
    def _scope(self) -> DeliveryScope:
        """Only the writer's thread asks for this, since it may take a query."""
        return DeliveryScope.of(self._job.run, goes_back=self._job.going_back)
