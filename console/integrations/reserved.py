"""The main settings of a connection are reserved while a runtime with approval uses them.

No runtime without approval can use them then, and nor can steps that nobody has approved. Own settings need no such
rule, since they are one runtime's alone.
"""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet

from console.common.errors import Conflict
from console.connections.models import Connection, RuntimeSettings
from console.db.compiled_query import compiled_query
from console.integrations.models import Deployment
from console.runtimes import Runtime


def holders(codes: Collection[str]) -> dict[str, Runtime]:
    """Those of the connections whose main settings are reserved, each with a runtime that uses them."""
    if not codes or not (guarded := {runtime.pk: runtime for runtime in _with_approval()}):
        return {}
    return {code: guarded[pk] for pk, code in _using_main(Runtime.objects.filter(pk__in=guarded), codes)}


def cut_off(codes: Collection[str]) -> list[str]:
    """The names of the integrations that are active without approval, on those of these settings that are reserved."""
    others = Runtime.objects.filter(needs_approval=False)
    uses = _using_main(others, held, "integration__name") if (held := holders(codes)) else []
    return sorted({f"“{name}”" for _, _, name in uses})


def require_free(connections: Iterable[Connection]) -> None:
    """For what is not a run of an approved version, such as Try. `connections` are as they would be opened."""
    listed = list(connections)
    held = holders([each.code for each in listed if not each.runtime])
    for connection in listed:
        runtime = connection.runtime
        if runtime and runtime.needs_approval and _using(Runtime.objects.filter(pk=runtime.pk), [connection.code]):
            held[connection.code] = runtime
        if holder := held.get(connection.code):
            raise Conflict(
                f"The runtime “{holder.name}” uses these settings of “{connection.name}”, and needs approval, so only "
                "approved versions may use them. Do this on a runtime that has settings of its own."
            )


@compiled_query
def _with_approval() -> QuerySet[Runtime]:
    return Runtime.objects.filter(needs_approval=True)


def _using(runtimes: QuerySet[Runtime], codes: Collection[str], *also: str) -> list[tuple[Any, ...]]:
    """Each runtime's id with each of the codes that its active versions use, and those fields."""
    rows = (
        Deployment.objects.filter(runtime__in=runtimes).values_list("runtime", "version__connections", *also).distinct()
    )
    return [(pk, code, *rest) for pk, used, *rest in rows for code in used or () if code in codes]


def _using_main(runtimes: QuerySet[Runtime], codes: Collection[str], *also: str) -> list[tuple[Any, ...]]:
    own = set(RuntimeSettings.objects.filter(connection__code__in=codes).values_list("runtime", "connection__code"))
    return [use for use in _using(runtimes.filter(own_settings_only=False), codes, *also) if use[:2] not in own]
