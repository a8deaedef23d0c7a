"""Finding deployments, and locking them while they change."""

from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model, Q, QuerySet
from django.db.models.functions import Lower

from console.common.errors import existing
from console.db.compiled_query import compiled_query
from console.db.one_row import one_or_none
from console.integrations.models import Deployment, Integration
from console.runtimes import DEFAULT_RUNTIME, Runtime

JUST_DELETED = "The integration has just been deleted."

M = TypeVar("M", bound=Model)


def integration(code: str) -> Integration:
    return existing(Integration.objects.filter(code=code).first(), f"There is no integration with the code “{code}”.")


def runtime_named(code: str) -> Runtime:
    return existing(Runtime.objects.filter(code=code).first(), f"There is no runtime with the code “{code}”.")


def names() -> QuerySet[Integration, tuple[str, str]]:
    """Each integration's code and name, in the order in which a list offers them."""
    return Integration.objects.order_by(Lower("name"), "id").values_list("code", "name")


def searched(text: str) -> QuerySet[Integration]:
    return Integration.objects.filter(Q(name__icontains=text) | Q(code__icontains=text) if text else Q())


def find(code: str, runtime: str = DEFAULT_RUNTIME) -> Deployment:
    """The integration on that runtime. One that was never put there comes back unsaved, until `lock` saves it."""
    if found := one_or_none(with_related(), integration__code=code, runtime__code=runtime):
        return found
    return Deployment(integration=integration(code), runtime=runtime_named(runtime))


def find_all(codes: Collection[str], runtime: str) -> dict[str, Deployment]:
    """Those of the integrations that have been put on that runtime, by code and in the order given."""
    found = {each.integration.code: each for each in brief().filter(integration__code__in=codes, runtime__code=runtime)}
    return {code: found[code] for code in codes if code in found}


def with_related() -> QuerySet[Deployment]:
    return Deployment.objects.select_related("integration", "runtime", "version")


def brief() -> QuerySet[Deployment]:
    """For many at a time: without the definitions, which can be long."""
    return with_related().defer("integration__draft", "version__definition")


def joined(rows: QuerySet[M]) -> QuerySet[M]:
    """Schedules, runs or the like, each with its deployment as `brief` gives it."""
    rows = rows.select_related("deployment__integration", "deployment__runtime", "deployment__version")
    return rows.defer("deployment__integration__draft", "deployment__version__definition")


def lock(deployment: Deployment) -> Deployment:
    """Locks the deployment until the transaction ends, and returns it as it now is."""
    if deployment.pk is None:
        deployment, _ = Deployment.objects.get_or_create(integration=deployment.integration, runtime=deployment.runtime)
    return existing(lock_all([deployment.pk]).get(deployment.pk), JUST_DELETED)


def lock_all(ids: Iterable[int], *, skip_locked: bool = False) -> dict[int, Deployment]:
    wanted = set(ids)
    if connection.features.has_select_for_update:
        # Apart from the reading: after waiting for a lock, PostgreSQL rereads that row but not those joined to it.
        wanted = {pk for (pk,) in _lock_these(wanted, skip_locked=skip_locked)}
    return {deployment.pk: deployment for deployment in _for_runs(wanted)}


def lock_bare(ids: Collection[int]) -> dict[int, Deployment]:
    """In one query, since it loads nothing that the deployments point to."""
    return {deployment.pk: deployment for deployment in _lock_bare(ids)}


def lock_rows(rows: QuerySet[Deployment], *, skip_locked: bool = False) -> list[int]:
    return list(_locking(rows, skip_locked).values_list("id", flat=True))


def _locking(rows: QuerySet[Deployment], skip_locked: bool) -> QuerySet[Deployment]:
    """In order of id, so that two transactions can't wait for each other."""
    return rows.order_by("id").select_for_update(no_key=True, skip_locked=skip_locked)


@compiled_query
def _lock_these(ids: Any, *, skip_locked: bool) -> QuerySet[Deployment, tuple[int]]:
    return _locking(Deployment.objects.filter(pk__in=ids), skip_locked).values_list("id")


@compiled_query
def _lock_bare(ids: Any) -> QuerySet[Deployment]:
    return _locking(Deployment.objects.filter(pk__in=ids), skip_locked=False)


@compiled_query
def _for_runs(ids: Any) -> QuerySet[Deployment]:
    unused = ["integration__connections", "integration__updated_at", "version__created_at"]
    return brief().defer(*unused).filter(pk__in=ids)


def lock_runtime(runtime: Runtime) -> Runtime:
    """Locks the runtime, which comes before locking its deployments, and returns it as it now is."""
    locked = one_or_none(Runtime.objects.select_for_update(no_key=True), pk=runtime.pk)
    return locked or runtime_named(runtime.code)
