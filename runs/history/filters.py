from collections.abc import Iterator
from typing import NamedTuple

from django.conf import settings
from django.db.models import BooleanField, Func, Q, QuerySet
from ninja import Field, Schema

from console import periods
from console.errors import NotFound
from console.integrations.labels import labelling
from console.integrations.models import DEFAULT_RUNTIME, Integration
from console.times import Instant, PeriodEnd
from runs.models import ELSEWHERE, EXPLAINED, UNSCHEDULED, Run, Status, Trigger

MOST_TRIED = 50_000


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
        runs = whole().filter(periods.within(Run, "created_at", self.since, self.until))
        ways = list(self._ways())
        indexed = [way.indexed for way in ways if way.indexed]
        # PostgreSQL chooses well from a label's codes, and trying each of them would take longer than the page.
        if len(indexed) > 1 and (settings.EMBEDDED or not self.label):
            indexed = _narrowest_first(indexed)
        runs = runs.filter(*indexed, *(way.rest for way in ways))
        return runs.filter(pk=self.id) if self.id else runs

    def _ways(self) -> Iterator["Way"]:
        """Those that tend to be narrower come first."""
        if self.backfill:
            yield Way(Q(backfill__pk=self.backfill))
        if self.integration:
            yield Way(_of_integration(self.integration))
        if labelled := labelling.labelled(self.label):
            codes = Integration.objects.filter(labelled).values_list("code", flat=True)
            # PostgreSQL can tell a rare label from a common one only if it is given the codes themselves.
            yield Way(Q(integration_code__in=codes if settings.EMBEDDED else list(codes)), Q(deployment__isnull=False))
        if self.text:
            yield Way(EXPLAINED, Q(reason__icontains=self.text))
        if self.trigger:
            chosen = Q(trigger=self.trigger)
            yield Way(Q(), chosen) if self.trigger == Trigger.SCHEDULE else Way(chosen & UNSCHEDULED)
        if self.runtime:
            chosen = Q(runtime_code=self.runtime)
            yield Way(Q(), chosen) if self.runtime == DEFAULT_RUNTIME else Way(chosen & ELSEWHERE)
        if self.status:
            yield Way(Q(status=self.status))
        if self.run_as:
            yield Way(Q(run_as_name=self.run_as))


class Way(NamedTuple):
    """One filter: the part that an index answers, and the rest."""

    indexed: Q
    rest: Q = Q()


def _narrowest_first(indexed: list[Q]) -> list[Q]:
    """SQLite keeps no statistics, and would as soon read all of one user's runs as the few of one integration.
    PostgreSQL may join two long indexes in full, when a page needs only the end of one.

    So each index is tried for a short way, and all but the shortest are hidden behind `(…) IS TRUE`.
    """
    first, *others = sorted(indexed, key=lambda part: Run.objects.filter(part)[:MOST_TRIED].count())
    return [first, Q(Func(Q(*others), template="(%(expressions)s) IS TRUE", output_field=BooleanField()))]


def whole() -> QuerySet[Run]:
    """Joined, since Django prefetches a foreign key with an OR for each row, and SQLite takes fewer than 1,000."""
    return Run.objects.select_related("version").defer("version__definition")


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
