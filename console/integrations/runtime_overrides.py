"""Which of a connection's settings a runtime uses. Whatever opens connections for steps gets them here."""

from collections.abc import Collection
from enum import StrEnum

from console.connections import grants
from console.connections.models import Connection, RuntimeSettings
from console.flows.tables.uses import connection_codes
from console.integrations import reserved
from console.runtimes import Runtime


class SettingsSource(StrEnum):
    OWN = "own"  # settings made for this runtime
    MAIN = "main"  # those that the default runtime uses
    NONE = "none"  # it has none of its own, and may use no others


def load(codes: Collection[str], runtime: Runtime) -> dict[str, Connection]:
    """Like `grants.load_connections`, but each connection opens as it does on this runtime."""
    return placed(grants.load_connections(codes), runtime)


def placed(connections: dict[str, Connection], runtime: Runtime) -> dict[str, Connection]:
    """Where the main settings are reserved for a runtime with approval, one without gets none."""
    found = as_set_up(connections, runtime)
    main = [] if runtime.needs_approval else [code for code, each in found.items() if not each.runtime]
    return found | {code: found[code].withheld(runtime, holder) for code, holder in reserved.holders(main).items()}


def as_set_up(connections: dict[str, Connection], runtime: Runtime) -> dict[str, Connection]:
    if runtime.is_default or not connections:
        return connections
    own = {row.connection_id: row for row in runtime.connection_settings.filter(connection__in=connections.values())}
    apart = [each for each in connections.values() if each.pk in own or runtime.own_settings_only]
    return connections | {each.code: each.on(runtime, own.get(each.pk)) for each in apart}


def sources(codes: Collection[str], runtime: Runtime) -> dict[str, SettingsSource]:
    rows = RuntimeSettings.objects.filter(runtime=runtime, connection__code__in=codes)
    own = set(rows.values_list("connection__code", flat=True))
    otherwise = SettingsSource.NONE if runtime.own_settings_only else SettingsSource.MAIN
    return {code: SettingsSource.OWN if code in own else otherwise for code in sorted(connection_codes(codes))}
