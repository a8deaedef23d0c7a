"""Finding items, and deciding who may see their values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from typing import Any, Literal, NamedTuple

from django.db.models import Count, Max, Q, QuerySet, TextField
from django.db.models.functions import Cast
from pydantic import Field

from console.accounts.models import User
from console.audit_reading import lookups, names
from console.audit_reading.filters import Narrowing, Typed
from console.common import exactjson
from console.common.errors import Forbidden, Problem, existing
from console.common.validation import Id
from console.connections import grants
from console.db.id_lists import id_list
from console.integrations.models import Deployment, Version
from console.integrations.programs import step_names
from runs.failed_records.models import UNSETTLED, FailedRecord
from runs.models import Run

MAX_GROUPS = 100
NO_VALUES = "Seeing a record's values needs the use of its integration's connections. An administrator can grant it."


class ItemFilters(Narrowing):
    integration: Typed | None = Field(default=None, description="Its name or code.")
    runtime: Typed | None = Field(default=None, description="Its code.")
    state: Literal["open", "unknown", "delivered", "dismissed", "unsettled"] | None = Field(
        default=None, description="`unsettled` is open or unknown."
    )
    run: Id | None = Field(default=None, description="Those that were failing when this run ended.")
    step: Typed | None = None
    group: Typed | None = Field(default=None, description="Those with one cause, as an item's `group` gives it.")
    q: Typed | None = Field(default=None, description="Text in the values, among those that you may see.")

    def items(self, user: User) -> QuerySet[FailedRecord]:
        exact = {"deployment__runtime__code": self.runtime, "step": self.step, "group": self.group}
        items = FailedRecord.objects.filter(**{name: value for name, value in exact.items() if value})
        if self.state:
            items = items.filter(state__in=UNSETTLED if self.state == "unsettled" else [self.state])
        if self._integrations:
            items = items.filter(
                deployment__in=Deployment.objects.filter(integration__code__in=self._integrations.codes)
            )
        if self.run:
            run = Run.objects.filter(pk=self.run).first()
            items = items & of_run(run) if run else items.filter(run=self.run)
        if self.q:
            as_stored = exactjson.encode(self.q).decode()[1:-1]
            visible = items.filter(version__in=with_values(user, versions_of(items)))
            found = visible.alias(text=Cast("record", TextField())).filter(text__icontains=as_stored)
            # Searched once, as a page goes on to list them, count them and group them.
            items = items.filter(pk__in=id_list(found.values_list("pk", flat=True)))
        return items

    def unknown(self) -> list[Problem]:
        return self._integrations.problems("integration") if self._integrations else []

    @cached_property
    def _integrations(self) -> lookups.Found | None:
        return lookups.named(names.INTEGRATION, self.integration) if self.integration else None


def of_run(run: Run) -> QuerySet[FailedRecord]:
    """Those that it retried or set aside. An item names only its latest failure, so any that span the run count."""
    steps = [step["id"] for step in run.steps if step.get("set_aside")]
    later = Q(run__gt=run.pk, step__in=steps, created_at__lte=run.finished_at) if run.finished_at else Q()
    return FailedRecord.objects.filter(Q(run=run.pk) | Q(retry=run.pk) | later, deployment=run.deployment_id or 0)


def with_related() -> QuerySet[FailedRecord]:
    related = FailedRecord.objects.select_related("deployment__integration", "deployment__runtime")
    return related.defer("deployment__integration__draft")


def numbered(id: int) -> FailedRecord:
    return existing(with_related().filter(pk=id).first(), f"There is no failed record {id}.")


class VisibleItem(NamedTuple):
    """An item as one person may see it. Show `cause`, `record` and `history` from here, never from the item."""

    item: FailedRecord
    has_values: bool
    step_names: Mapping[str, str]  # by id

    @property
    def step_name(self) -> str:
        return self.step_names.get(self.item.step, self.item.step)

    @property
    def cause(self) -> str:
        return (self.has_values and self.item.detail) or self.item.cause

    @property
    def record(self) -> dict[str, Any] | None:
        return self.item.record if self.has_values else None

    @property
    def original(self) -> dict[str, Any] | None:
        return self.item.original if self.has_values else None

    @property
    def history(self) -> list[dict[str, Any]]:
        return [
            {name: entry.get(name) for name in ("at", "what", "by", "run", "step")}
            | {"text": (self.has_values and entry.get("detail")) or entry.get("text")}
            | {"before": entry.get("before") if self.has_values else None}
            for entry in self.item.history
        ]


def shown_to(user: User, items: Sequence[FailedRecord]) -> list[VisibleItem]:
    allowed = with_values(user, {item.version_id for item in items})
    return [VisibleItem(item, item.version_id in allowed, names) for item, names in _with_step_names(items)]


def _with_step_names(items: Sequence[FailedRecord]) -> Iterator[tuple[FailedRecord, dict[str, str]]]:
    """A step is called as in the active version or, if it is not there, as in the version in which the item failed."""
    pairs = [(item.version_id, item.deployment.version_id or item.version_id) for item in items]
    names = step_names(pk for pair in pairs for pk in pair)
    merged = {(then, now): names.get(then, {}) | names[now] for then, now in set(pairs)}
    return zip(items, map(merged.__getitem__, pairs), strict=True)


def require_values(user: User, item: FailedRecord) -> None:
    if not with_values(user, [item.version_id]):
        raise Forbidden(NO_VALUES)


def versions_of(items: QuerySet[FailedRecord]) -> list[int]:
    return list(items.order_by().values_list("version", flat=True).distinct())


def with_values(user: User, version_ids: Iterable[int]) -> set[int]:
    """Those of the versions whose records the user may see."""
    used = Version.objects.filter(pk__in=list(version_ids)).values_list("pk", "connections")
    return grants.with_values(user, dict(used))


class CauseGroup(NamedTuple):
    latest: VisibleItem  # without its values
    records: int


def by_cause(items: QuerySet[FailedRecord]) -> list[CauseGroup]:
    """Commonest first."""
    totals: dict[tuple[int, str], tuple[int, int]] = {}
    # By state too, as the index is, which spares the database sorting every item.
    parts = items.order_by().values_list("state", "deployment", "group").annotate(Count("pk"), Max("pk"))
    for _, deployment, group, records, newest in parts:
        so_far, newest_so_far = totals.get((deployment, group), (0, 0))
        totals[deployment, group] = so_far + records, max(newest, newest_so_far)
    counts = {newest: records for records, newest in nlargest(MAX_GROUPS, totals.values())}
    latest = with_related().in_bulk(counts)
    named = _with_step_names([latest[pk] for pk in counts if pk in latest])
    return [CauseGroup(VisibleItem(item, False, names), counts[item.pk]) for item, names in named]
