"""Which integrations and alert rules use a connection."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from console.integrations.models import Deployment, Integration
from runs.alerts.models import Rule


class Use(NamedTuple):
    code: str
    name: str
    active: bool  # in an active version, and not only in the draft


def uses(codes: Collection[str]) -> dict[str, list[Use]]:
    """The integrations that use each of these connections, by name."""
    found: dict[str, dict[str, Use]] = defaultdict(dict)
    drafts = Integration.objects.exclude(connections=[]).values_list("code", "name", "connections")
    in_use = Deployment.objects.exclude(version=None).exclude(version__connections=[])
    versions = in_use.values_list("integration__code", "integration__name", "version__connections")
    for rows, active in [(drafts, False), (versions, True)]:
        for code, name, connections in rows:
            for connection in connections:
                if connection in codes:
                    found[connection][code] = Use(code, name, active)
    return {code: sorted(found[code].values(), key=lambda use: use.name.lower()) for code in codes}


def alert_rules(codes: Collection[str]) -> dict[str, list[str]]:
    """The names of the alert rules that send through each of these connections."""
    rules = Rule.objects.filter(destination__connection__code__in=codes).order_by("name")
    names: dict[str, list[str]] = {code: [] for code in codes}
    for code, name in rules.values_list("destination__connection__code", "name"):
        names[code].append(name)
    return names
