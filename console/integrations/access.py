"""Starting a run, or changing what it does, needs a grant of its connections, so nobody borrows another's access."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from console.accounts.models import User
from console.connections import grants
from console.integrations.deployments import brief
from console.integrations.models import Deployment, Integration, Version
from console.runtimes import Runtime


def require(user: User, deployment: Deployment) -> None:
    grants.require_use(user, connections_of(deployment))


def why_barred(user: User, deployment: Deployment) -> str:
    """What `require` would say, for a page to say before anything is typed. Empty if it would let the user go on."""
    return grants.why_denied(user, connections_of(deployment))


def barred(user: User, deployments: Iterable[Deployment]) -> list[Deployment]:
    """Those that `require` would refuse, with the connections read only once."""
    used = [(deployment, connections_of(deployment)) for deployment in deployments]
    loaded = grants.load({code for _, codes in used for code in codes})
    return [deployment for deployment, codes in used if grants.denied(user, codes, loaded)]


def by_connections(deployments: QuerySet[Deployment]) -> list[tuple[Deployment, list[int]]]:
    """Groups deployments by the connections that they use, as (one of them, all ids), so that one check serves each."""
    sets = defaultdict(list)
    uses = ["version__connections", "version__chains_to", "integration__connections"]
    for pk, *used in deployments.values_list("pk", "runtime", *(Cast(name, TextField()) for name in uses)):
        sets[tuple(used)].append(pk)
    ids = {pks[0]: pks for pks in sets.values()}
    return [(deployment, ids[pk]) for pk, deployment in brief().in_bulk(ids).items()]


def connections_of(deployment: Deployment) -> set[str]:
    if not (version := deployment.version):
        return set(deployment.integration.connections)
    return reached(version.connections, version.chains_to, deployment.runtime)


def reached(connections: Iterable[str], chains_to: Collection[str], runtime: Runtime) -> set[str]:
    """A flow's own connections, and those of the integrations that it goes on to run."""
    chained = chained_from(chains_to, runtime)
    # One that is not active will be run as soon as it is, with the values that this one gives it.
    inactive = set(chains_to).union(*(version.chains_to for version in chained.values())) - chained.keys()
    drafts = Integration.objects.filter(code__in=inactive).values_list("connections", flat=True) if inactive else []
    return set(connections).union(*(version.connections for version in chained.values()), *drafts)


def chained_from(codes: Iterable[str], runtime: Runtime) -> dict[str, Version]:
    """The active versions of these integrations, and of all that they go on to run."""
    versions: dict[str, Version] = {}
    while codes := set(codes) - set(versions):
        active = Deployment.objects.filter(runtime=runtime).select_related("integration", "version")
        found = {d.integration.code: d.version for d in active.filter(integration__code__in=codes) if d.version}
        versions |= found
        codes = [code for version in found.values() for code in version.chains_to]
    return versions
