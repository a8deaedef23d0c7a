"""A sound call of each operation in the OpenAPI document."""

import re
from functools import cache

from console.api.root import api
from console.common import yamlfiles
from tests.bad_input.trials import CONNECTS, Call
from tests.bad_input.world import CALENDAR, FLOW, ROWS, RULE, SCHEDULE, SOON, TABLE, VALUES

document = cache(api.get_openapi_schema)

OTHER_RULES = [
    {"kind": "simple", "repeat": {"hours": 2, "minutes": 5}, "between": ["09:00", "17:00"], "days": {"every": 2}},
    {"kind": "simple", "at": ["09:00"], "days": {"business": [-1]}, "months": {"every": 3}},
    {"kind": "interval", "every": 5, "unit": "hour"},
    {"kind": "calendar", "every": "year", "minute": 0, "hour": 6, "day": 29, "month": 2},
    {"kind": "advanced", "minutes": "0-59/30", "hours": "6", "years": "2027"},
    {"kind": "cron", "expression": "*/5 9-17 1,15 * 1"},
    {"kind": "ical", "expression": "FREQ=MONTHLY;BYMONTHDAY=-1;BYSETPOS=1;COUNT=3"},
]


def operations(world):
    for route, methods in document()["paths"].items():
        for method, operation in methods.items() if not CONNECTS.search(route) else []:
            parts = world.parts_of(route, re.findall(r"{(\w+)}", route))
            query = {
                parameter["name"]: [_example(parameter["schema"], parameter["name"], world)]
                for parameter in operation["parameters"]
                if parameter["in"] == "query"
            }
            query = {name: [] if value in ([None], ["x"]) else value for name, value in query.items()}
            for body in _bodies(route, operation, world):
                yield Call(method.upper(), route, parts, query, body=body)


def _bodies(route, operation, world):
    if "application/json" not in operation.get("requestBody", {}).get("content", {}):
        return [None]
    made = _example(operation["requestBody"]["content"]["application/json"]["schema"], "", world)
    # What a schema can't say.
    match route.removeprefix("/api/v1").strip("/").split("/"):
        case ["connections", _]:
            return list(world.connections.values())
        case ["integrations", _]:
            return [FLOW]
        case ["integrations", _, "parameters"]:
            return [VALUES]
        case ["integrations", _, "schedule"] | [*_, "changes"]:
            return [made | SCHEDULE, made | SCHEDULE | {"rules": OTHER_RULES}]
        case ["preview"]:
            return [made | {"schedule": SCHEDULE | {"rules": [rule]}} for rule in OTHER_RULES]
        case ["rules", "from-boomi"]:
            return [{"Schedule": [{"minutes": "0,30", "hours": 6, "daysOfWeek": "2-6"}]}]
        case ["templates", *_]:
            return [
                {"name": "Changes", "database": "erp", "table": "t", "changed_at": "at", "key": ["id"], "to": "out"}
            ]
        case ["configuration", "apply"]:
            files = {"integrations/NEW": FLOW | {"code": "NEW", "schedule": SCHEDULE}, "calendars/new": CALENDAR}
            return [made | {"files": {f"{name}.yaml": yamlfiles.dump(each) for name, each in files.items()}}]
        case ["calendars", _]:
            return [CALENDAR]
        case ["tables", _]:
            return [TABLE | {"rows": ROWS}]
        case ["tables", _, "rows"]:
            return [{"rows": ROWS, "delete": [{"Code": "8"}]}]
        case ["runtimes", _]:
            return [made | {"code": "test"}]
        case ["alert-rules", *_]:
            return [made | RULE | {"id": None, "label": None}]
        case ["users"] | ["invitations"]:
            return [made | {"username": "cy"}]
        case [*_, "backfills"]:
            return [made | {"since": "2026-12-14T00:00:00", "until": "2026-12-17T00:00:00"}]
    return [made]


def _example(schema, name, world):
    """A value that fits the schema, and that names a real thing if the field's name calls for one."""
    if name in world.values:
        return world.values[name]
    if schema.get("default") not in (None, {}) and name:
        return schema["default"]
    if "$ref" in schema:
        return _example(document()["components"]["schemas"][schema["$ref"].rpartition("/")[2]], name, world)
    if members := schema.get("allOf") or schema.get("anyOf") or schema.get("oneOf"):
        return _example(members[0], name, world)
    if "enum" in schema or "const" in schema:
        return schema.get("const") or schema["enum"][0]
    match schema.get("type"):
        case "object":
            return {name: _example(part, name, world) for name, part in schema.get("properties", {}).items()}
        case "array":
            return [_example(schema.get("items", {}), "", world)] if schema.get("minItems") else []
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "boolean":
            return False
    return SOON if schema.get("format") == "date-time" else "x"
