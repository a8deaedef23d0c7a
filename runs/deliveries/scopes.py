"""Which of a deployment's deliveries a run goes by, and which of them its success makes needless."""

from dataclasses import dataclass
from typing import Any, Self

from django.db.models import Q, QuerySet

from console.flows.records.digests import digest
from runs import repeats
from runs.deliveries.models import Delivery
from runs.models import Run, Status, Trigger


@dataclass(frozen=True)
class DeliveryScope:
    run: Run
    request: str  # the same for runs that were asked for the same thing, and empty for an ordinary one
    of_sequence: bool  # it does the sequence's work, so that the next run would send the same records
    goes_back: bool

    @classmethod
    def of(cls, run: Run, *, goes_back: bool = False) -> Self:
        first = run
        if run.trigger == Trigger.RESUBMIT and not run.in_sequence:  # a replay, of values that nobody typed
            first = Run.objects.filter(pk=repeats.original_of(run)).first() or run
        is_owed = first is not run and first.in_sequence and first.status != Status.SUCCEEDED
        of_sequence = run.in_sequence or (is_owed and not repeats.later_success([first]))
        typed = first.typed if of_sequence else run.typed
        period = first.event_time if first.trigger == Trigger.BACKFILL else None
        return cls(run, digest([typed, period]) if typed or period else "", of_sequence, goes_back)

    @property
    def columns(self) -> dict[str, Any]:
        """For the deliveries that the run makes."""
        run = self.run
        return {
            "deployment_id": run.deployment_id,
            "run_id": run.pk,
            "original_id": repeats.original_of(run),
            "request": self.request,
            "of_sequence": self.of_sequence,
            "is_sent_again": self.goes_back,
            "event_time": run.event_time,
        }

    def seen(self) -> QuerySet[Delivery]:
        """Those of earlier runs. Ad hoc requests that are going at the same time are no concern of each other's."""
        wanted = self._own | Q(of_sequence=True) if self.of_sequence else self._own
        return self._over().filter(wanted).exclude(run_id=self.run.pk)

    def is_bound_by(self, delivery: Delivery) -> bool:
        """A run that was asked to send again goes only by what was sent since that was asked."""
        if delivery.original_id == repeats.original_of(self.run):
            return True
        return not self.run.reprocess and (delivery.is_sent_again or not self.goes_back)

    def done(self) -> QuerySet[Delivery]:
        """Those whose work the run's success completes. An ad hoc run does not complete the sequence's."""
        if self.run.in_sequence:
            return self._over().filter(self._own | Q(of_sequence=True, request=""))
        return self._over().filter(self._own, of_sequence=False)

    @property
    def _own(self) -> Q:
        return Q(original_id=repeats.original_of(self.run)) | Q(request=self.request)

    def _over(self) -> QuerySet[Delivery]:
        running = Run.objects.filter(deployment=self.run.deployment_id, status=Status.RUNNING).exclude(pk=self.run.pk)
        is_apart = Q(run_id__in=running.values("pk"))
        rows = Delivery.objects.filter(deployment=self.run.deployment_id or 0)
        return rows.exclude(is_apart & Q(of_sequence=False) if self.of_sequence else is_apart)
