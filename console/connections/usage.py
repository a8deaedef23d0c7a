"""Which integrations and alert rules use a connection."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple, cast

from console.connections.models import Connection
from console.connections.signals import asked_for_alert_rules
from console.integrations.models import Deployment, Integration


class Use(NamedTuple):
    code: str
    name: str
    active: bool  # in an active version, and not only in the draft


def uses(codes: Collection[str]) -> dict[str, list[Use]]:
    """The integrations that use each of these connections, by name."""
    found: dict[str, dict[str, Use]] = defaultdict(dict)
    drafts = Integration.objects.exclude(connections=[]).values_list("code", "name", "connections")
    versions = (
        Deployment.objects.exclude(version=None)
        .exclude(version__connections=[])
        .values_list("integration__code", "integration__name", "version__connections")
    )
    for rows, active in [(drafts, False), (versions, True)]:
        for code, name, connections in rows:
            for connection in connections:
                if connection in codes:
                    found[connection][code] = Use(code, name, active)
    return {code: sorted(found[code].values(), key=lambda use: use.name.lower()) for code in codes}


def alert_rules(codes: Collection[str]) -> dict[str, list[str]]:
    """The names of the alert rules that send through each of these connections."""
    [(_, names)] = asked_for_alert_rules.send(Connection, codes=codes)
    return cast(dict[str, list[str]], names)
