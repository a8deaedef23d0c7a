"""Whoever causes or shapes a run needs the use of its connections, so that nobody borrows another's access."""

from collections.abc import Iterable

from console.accounts.models import User
from console.connections import grants
from console.integrations.models import Deployment, Runtime, Version


def require(user: User, deployment: Deployment) -> None:
    if version := deployment.version:
        chained = chained_from(version.chains_to, deployment.runtime).values()
        grants.require_use(user, {code for reached in (version, *chained) for code in reached.connections})
    else:
        grants.require_use(user, deployment.integration.connections)


def chained_from(codes: Iterable[str], runtime: Runtime) -> dict[str, Version]:
    """The active versions of these integrations, and of all that they go on to run."""
    reached: dict[str, Version] = {}
    active = Deployment.objects.filter(runtime=runtime).select_related("integration", "version")
    while codes := set(codes) - set(reached):
        found = {d.integration.code: d.version for d in active.filter(integration__code__in=codes) if d.version}
        reached |= found
        codes = [code for version in found.values() for code in version.chains_to]
    return reached
