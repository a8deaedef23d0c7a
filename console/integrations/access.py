"""Whoever causes or shapes a run needs the use of its connections, so that nobody borrows another's access."""

from collections.abc import Iterable

from console.accounts.models import User
from console.connections import grants
from console.integrations.models import Deployment, Runtime, Version


def require(user: User, deployment: Deployment) -> None:
    grants.require_use(user, connections_of(deployment))


def barred(user: User, deployments: Iterable[Deployment]) -> list[Deployment]:
    """Those that `require` would refuse, with the connections read only once."""
    used = [(deployment, connections_of(deployment)) for deployment in deployments]
    loaded = grants.load({code for _, codes in used for code in codes})
    return [deployment for deployment, codes in used if grants.denied(user, codes, loaded)]


def connections_of(deployment: Deployment) -> set[str]:
    if not (version := deployment.version):
        return set(deployment.integration.connections)
    chained = chained_from(version.chains_to, deployment.runtime).values() if version.chains_to else []
    return {code for reached in (version, *chained) for code in reached.connections}


def chained_from(codes: Iterable[str], runtime: Runtime) -> dict[str, Version]:
    """The active versions of these integrations, and of all that they go on to run."""
    reached: dict[str, Version] = {}
    active = Deployment.objects.filter(runtime=runtime).select_related("integration", "version")
    while codes := set(codes) - set(reached):
        found = {d.integration.code: d.version for d in active.filter(integration__code__in=codes) if d.version}
        reached |= found
        codes = [code for version in found.values() for code in version.chains_to]
    return reached
