from django.db.models import Prefetch, Q, QuerySet
from ninja import Field, Schema

from console.errors import NotFound
from console.integrations.labels import labelling
from console.integrations.models import Integration, Version
from console.times import Instant, PeriodEnd
from runs.models import Run, Status, Trigger


class Filters(Schema):
    """What Track Instances and the API narrow history by. The period is of when an entry was made."""

    id: int | None = None
    integration: str | None = None
    label: str | None = None
    status: Status | None = None
    trigger: Trigger | None = None
    runtime: str | None = None
    run_as: str | None = None
    since: Instant | None = None
    until: PeriodEnd | None = None
    text: str | None = Field(default=None, description="Words in the reason. Record values are not searched.")
    backfill: int | None = None

    def runs(self) -> QuerySet[Run]:
        lookups = {
            "id": self.id,
            "backfill__pk": self.backfill,
            "reason__icontains": self.text,
            "status": self.status,
            "trigger": self.trigger,
            "runtime_code": self.runtime,
            "run_as_name": self.run_as,
            "created_at__gte": self.since,
            "created_at__lte": self.until,
        }
        runs = whole().filter(**{lookup: value for lookup, value in lookups.items() if value})
        runs = runs.filter(labelling.labelled(self.label, "deployment__integration"))
        return runs.filter(_of_integration(self.integration)) if self.integration else runs


def whole() -> QuerySet[Run]:
    return Run.objects.prefetch_related(Prefetch("version", Version.objects.defer("definition")))


def numbered(run_id: int) -> Run:
    if run := Run.objects.select_related("version", "revision").filter(pk=run_id).first():
        return run
    raise NotFound(f"There is no run {run_id}.")


def _of_integration(code: str) -> Q:
    """Its own runs, and those of any deleted integration that had its code or its name."""
    name = Integration.objects.filter(code=code).values_list("name", flat=True).first()
    namesakes = Q(deployment=None, integration_name=name) & ~Q(integration_code=code)
    # Asked first, because without the OR the database can read the newest runs straight from an index.
    return (
        Q(integration_code=code) | namesakes
        if name and Run.objects.filter(namesakes).exists()
        else Q(integration_code=code)
    )
