"""Everything that can be asked for with GET, from the URL table, about what `benchmarks.history` and `filling` seed."""

import re
from datetime import UTC, datetime, timedelta

from django.urls import URLPattern, get_resolver

from console.api.root import api

# By the word before it, or else by its own name.
PARTS = {
    "integrations": "FEED_0",
    "connections": "erp",
    "calendars": "office",
    "runtimes": "branch",
    "templates": "copy-new-files",
    "parameters": "region",
    "username": "ada",
    "type_name": "http",
    "step": "hello",
    "kind": "sent",
    "tables": "products",
    "chapter": "reference/steps",
}
# Their work grows with the history that they are asked about, so they are measured apart.
WIDE = re.compile(
    r"^(/api/v1)?/((runs|audit|failed-records|tables/\w+|reports/[\w-]+)/export|reports/(due-times|records|evidence))"
    r"|^/api/v1/(audit/verify|configuration|tables/\w+$)"
)


def routes(resolver=None, prefix="/"):
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLPattern):
            yield prefix + str(entry.pattern)
        elif entry.namespace != "api":
            yield from routes(entry, prefix + str(entry.pattern))


def api_routes():
    for router in api._get_bound_routers():
        for route, view in router.path_operations.items():
            if any("GET" in operation.methods for operation in view.operations):
                yield f"/api/v1{route}"


def addresses(days):
    """Each route, and each list with each of its filters. The history goes back so many days."""
    filters = _filters(days)
    found = []
    for route in [*routes(), *api_routes()]:
        path = re.sub(r"([\w-]+)/[<{](?:\w+:)?(\w+)[>}]", _filled, route).replace("<kind>", "sent")
        path = path.replace("{kind}", "sent")
        if not WIDE.match(path):
            narrowed = filters.get(path.removeprefix("/api/v1").strip("/"), [])
            found += [path, *(f"{path}?{query}" for query in narrowed)]
    narrow = [f"/reports/{name}/?integration=FEED_1" for name in ("due-times", "records")]
    return [*found, "/integrations/FEED_1/", *narrow, "/users/user1/reach/", "/api/v1/users/user1/reach"]


def _filled(match):
    before, name = match.groups()
    return f"{before}/{PARTS.get(name) or (PARTS.get(before, '1') if name in ('code', 'slug', 'name') else '1')}"


def _filters(days):
    def day(ahead):
        return str((datetime.now(UTC) + timedelta(days=ahead)).date())

    periods = [f"since={day(0)}T00:00:00Z", f"until={day(1 - days)}T00:00:00Z", f"since={day(1)}T00:00:00Z"]
    periods.append(f"since={day(-days // 2 - 1)}T00:00:00Z&until={day(-days // 2)}T00:00:00Z")
    labels = ["label=finance", "label=payroll"]
    searches = ["q=feed+77", "q=nothing", *labels]
    runs = [
        *periods,
        *labels,
        *(f"status={status}" for status in ("succeeded", "failed", "running")),
        *(f"trigger={trigger}" for trigger in ("schedule", "submit", "backfill")),
        *(f"runtime={code}" for code in ("default", "branch", "retired")),
        *(f"run_as={name}" for name in ("ada", "user1", "leaver")),
        *(f"integration={code}" for code in ("FEED_0", "FEED_1", "NOTHING")),
        *("text=refused", "text=nothing", "id=1", "backfill=1"),
        *("integration=FEED_0&status=interrupted", "integration=FEED_1&status=succeeded&run_as=ada"),
        *("run_as=ada&status=running", "run_as=leaver&status=succeeded", "trigger=backfill&status=succeeded"),
        *("label=payroll&status=failed", f"status=failed&{periods[-1]}"),
    ]
    items = [f"state={state}" for state in ("open", "unknown", "delivered")]
    items += [
        "integration=FEED_0",
        "integration=FEED_1",
        "runtime=branch",
        "group=1",
        "run=1",
        "q=number+21",
        "q=nothing",
    ]
    ahead = [*searches, f"day={day(1)}", f"day={day(45)}"]
    return {
        "": ["span=week", "span=month"],
        "dashboard": ["span=month"],
        "integrations": [*searches, "runtime=branch"],
        "runs": runs,
        "runs/causes": ["integration=FEED_0", "run_as=ada", *labels, periods[-1]],
        "future-runs": ahead,
        "future-runs/calendar": ahead,
        "today": [*searches, f"date={day(-1)}", f"date={day(1)}"],
        "failed-records": items,
        "failed-records/causes": items,
        "approvals": ["state=approved"],
        "changes": ["state=pending", "state=rejected"],
        "tables/products": ["q=number+21", "q=nothing"],
        "tables/products/changes": ["q=number+21", "q=nothing"],
        "manual": ["q=failed+records", "q=nothing"],
        "alerts": ["integration=FEED_1", "condition=late", "state=not_sent", "rule=1"],
        "audit": [*periods, "actor=user1", "actor=nobody", "action=user", "action=run.submit", "target=nothing"],
    }
