"""Finding deployments, and holding them while they change."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from console.errors import NotFound
from console.integrations.models import DEFAULT_RUNTIME, Deployment, Integration, Runtime


def integration(code: str) -> Integration:
    if found := Integration.objects.filter(code=code).first():
        return found
    raise NotFound(f"There is no integration with the code “{code}”.")


def runtime_named(code: str) -> Runtime:
    if found := Runtime.objects.filter(code=code).first():
        return found
    raise NotFound(f"There is no runtime with the code “{code}”.")


def searched(text: str) -> QuerySet[Integration]:
    return (
        Integration.objects.filter(Q(name__icontains=text) | Q(code__icontains=text))
        if text
        else Integration.objects.all()
    )


def find(code: str, runtime: str = DEFAULT_RUNTIME) -> Deployment:
    """The integration on that runtime. One that was never put there comes back unsaved, until `hold` saves it."""
    if found := whole().filter(integration__code=code, runtime__code=runtime).first():
        return found
    return Deployment(integration=integration(code), runtime=runtime_named(runtime))


def requested(request: HttpRequest, code: str) -> Deployment:
    """The deployment that a page is about."""
    return find(code, request.GET.get("runtime") or DEFAULT_RUNTIME)


def whole() -> QuerySet[Deployment]:
    return Deployment.objects.select_related("integration", "runtime", "version")


def brief() -> QuerySet[Deployment]:
    """For many at a time: without the definitions, which can be long."""
    return whole().defer("integration__draft", "version__definition")


def hold(deployment: Deployment) -> Deployment:
    """Locks the deployment until the transaction ends, and returns it as it now is."""
    if deployment.pk is None:
        deployment, _ = Deployment.objects.get_or_create(integration=deployment.integration, runtime=deployment.runtime)
    if held := hold_all([deployment.pk]).get(deployment.pk):
        return held
    raise NotFound("The integration has just been deleted.")


def hold_all(ids: Iterable[int], *, skip_locked: bool = False) -> dict[int, Deployment]:
    # Read apart from the lock: after waiting for one, PostgreSQL rereads the locked row but not those joined to it.
    return brief().in_bulk(lock(Deployment.objects.filter(pk__in=set(ids)), skip_locked=skip_locked))


def lock(rows: QuerySet[Deployment], *, skip_locked: bool = False) -> list[int]:
    """Locks in order of id, so that two holders can't wait for each other."""
    return list(
        rows.order_by("id").select_for_update(no_key=True, skip_locked=skip_locked).values_list("id", flat=True)
    )


def hold_runtime(runtime: Runtime) -> Runtime:
    """Locks the runtime, which comes before locking its deployments, and returns it as it now is."""
    Runtime.objects.select_for_update(no_key=True).filter(pk=runtime.pk).exists()
    return runtime_named(runtime.code)
