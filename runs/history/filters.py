from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from django.conf import settings
from django.db.models import BooleanField, Func, Q, QuerySet
from pydantic import Field

from console.audit import rewinds
from console.audit_reading import lookups, names
from console.audit_reading.filters import Narrowing, Typed
from console.common.errors import Problem, existing
from console.common.times import Instant, PeriodEnd
from console.common.wording import quoted
from console.db.one_row import one_or_none
from console.integrations.labels import labelling
from console.integrations.models import Integration
from console.runtimes import DEFAULT_RUNTIME
from runs.models import ELSEWHERE, EXPLAINED, UNSCHEDULED, Run, Status, Trigger

MAX_TRIED = 50_000


class Filters(Narrowing):
    """What Track Instances and the API narrow history by. The period is of when an entry was made."""

    id: int | None = None
    integration: Typed | None = Field(default=None, description="Its name or code.")
    label: str | None = None
    status: Status | None = None
    trigger: Trigger | None = None
    runtime: Typed | None = Field(default=None, description="Its name or code.")
    run_as: Typed | None = Field(default=None, description="A user name or a full name.")
    since: Instant | None = None
    until: PeriodEnd | None = None
    text: str | None = Field(default=None, description="Words in the reason. Record values are not searched.")
    backfill: int | None = None

    def runs(self) -> QuerySet[Run]:
        runs = with_related().filter(rewinds.within(Run, "created_at", self.since, self.until))
        terms = list(self._terms())
        indexed = [term.indexed for term in terms if term.indexed]
        # PostgreSQL chooses well from a label's codes, and trying each of them would take longer than the page.
        if len(indexed) > 1 and (settings.EMBEDDED or not self.label):
            indexed = _narrowest_first(indexed)
        runs = runs.filter(*indexed, *(term.rest for term in terms))
        return runs.filter(pk=self.id) if self.id else runs

    def unknown(self) -> list[Problem]:
        problems = [problem for field, found in self._named.items() for problem in found.problems(field)]
        if (labelled := labelling.labelled(self.label)) and not Integration.objects.filter(labelled).exists():
            problems.append(Problem("label", f"No integration has the label {quoted(self.label or '')}."))
        return problems

    @cached_property
    def _named(self) -> dict[str, lookups.Found]:
        found = {"run_as": lookups.users(self.run_as)} if self.run_as else {}
        for kind, text in [(names.INTEGRATION, self.integration), (names.RUNTIME, self.runtime)]:
            if text:
                found[kind.noun] = lookups.named(kind, text)
        return found

    def _terms(self) -> Iterator["FilterTerm"]:
        """Those that tend to be narrower come first."""
        if self.backfill:
            yield FilterTerm(Q(backfill__pk=self.backfill))
        if self.integration:
            yield FilterTerm(_of_integrations(self._named["integration"].codes))
        if labelled := labelling.labelled(self.label):
            codes = Integration.objects.filter(labelled).values_list("code", flat=True)
            # PostgreSQL can tell a rare label from a common one only if it is given the codes themselves.
            yield FilterTerm(
                Q(integration_code__in=codes if settings.EMBEDDED else list(codes)), Q(deployment__isnull=False)
            )
        if self.text:
            yield FilterTerm(EXPLAINED, Q(reason__icontains=self.text))
        if self.trigger:
            chosen = Q(trigger=self.trigger)
            yield FilterTerm(Q(), chosen) if self.trigger == Trigger.SCHEDULE else FilterTerm(chosen & UNSCHEDULED)
        if self.runtime:
            chosen = Q(runtime_code__in=(runtimes := self._named["runtime"].codes))
            yield FilterTerm(Q(), chosen) if DEFAULT_RUNTIME in runtimes else FilterTerm(chosen & ELSEWHERE)
        if self.status:
            yield FilterTerm(Q(status=self.status))
        if self.run_as:
            yield FilterTerm(Q(run_as_name__in=self._named["run_as"].codes))


class FilterTerm(NamedTuple):
    """One filter: the part that an index answers, and the rest."""

    indexed: Q
    rest: Q = Q()


def _narrowest_first(indexed: list[Q]) -> list[Q]:
    """SQLite keeps no statistics, and would as soon read all of one user's runs as the few of one integration.
    PostgreSQL may join two long indexes in full, when a page needs only the end of one.

    So each index is tried for a short way, and all but the shortest are hidden behind `(…) IS TRUE`.
    """
    first, *others = sorted(indexed, key=lambda part: Run.objects.filter(part)[:MAX_TRIED].count())
    return [first, Q(Func(Q(*others), template="(%(expressions)s) IS TRUE", output_field=BooleanField()))]


def with_related() -> QuerySet[Run]:
    """Joined, since Django prefetches a foreign key with an OR for each row, and SQLite takes fewer than 1,000."""
    return Run.objects.select_related("version").defer("version__definition")


def numbered(run_id: int) -> Run:
    run = one_or_none(Run.objects.select_related("version", "revision"), pk=run_id)
    return existing(run, f"There is no run {run_id}.")


def _of_integrations(codes: list[str]) -> Q:
    """Their own runs, and those of any deleted integration that had the code or the name of one."""
    own, called = Q(integration_code__in=codes), Integration.objects.filter(code__in=codes).values_list("name")
    namesakes = Q(deployment=None, integration_name__in=[name for (name,) in called]) & ~own
    # Asked first, because without the OR the database can read the newest runs straight from an index.
    return own | namesakes if Run.objects.filter(namesakes).exists() else own
