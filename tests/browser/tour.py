"""Every page and dialog in the URL table, at addresses that the demo fills."""

import re

from django.urls import URLPattern, get_resolver

from tests.support.gnupg import key_ending_in
from tests.support.servers import eventually

LONG = "Lieferantenstammdatenübertragungsschnittstellenüberwachung" * 2 + " 仕入先マスタの同期 مزامنة الموردين"
LONG_CODE = "SUPPLIER_MASTER_DATA_SYNCHRONISATION_FOR_EUROPE"
LONG_USER = "accounts-payable-integration-service@subsidiary.example.com"
WITH_QUERIES = [
    "/integrations/<code>/design/?at=steps.0",
    "/integrations/PRICE_LISTS/design/?at=steps.1",
    "/integrations/PRICE_LISTS/design/pick/?step=steps.0",
    "/integrations/ORDERS/design/query/?step=steps.0&table=orders",
    "/integrations/ORDERS/design/remove/?step=steps.0",
    "/integrations/ORDERS/design/remove-parameter/?parameter=lastRunTime",
    "/runs/resubmit/?run=<run_id>",
    "/failed-records/retry/?item=<item_id>",
    "/failed-records/dismiss/?item=<item_id>",
    "/integrations/PRICE_LISTS/failed-records/",
    "/manual/?q=failed+records",
    "/dashboard/acknowledge/?kind=failing",
]
NOT_FILLED = {
    "/approvals/<int:change_id>/propose/",
    *(f"/single-sign-on/applicants/<int:applicant_id>/{action}/" for action in ("add", "link", "dismiss")),
    "/integrations/-/sample/files/<name>/",
    "/integrations/<code>/design/pick/",
    "/integrations/<code>/design/query/",
    "/integrations/<code>/design/columns/",
    "/integrations/-/from-file/<int:upload_id>/",
    "/manual/images/<name>",
    "/preferences/sign-ins/<int:sign_in_id>/end/",
    "/runs/<int:run_id>/files/<parameter>/",
    "/integrations/<code>/design/remove/",
    "/integrations/<code>/design/remove-parameter/",
    "/runtimes/<code>/holds/<int:hold_id>/",
    "/users/<username>/tokens/<int:token_id>/revoke/",
}


def add_awkward_things(api, mail):
    """What the demo lacks: names that strain a layout, a backfill, single sign-on and a key pair."""
    api.post("/sample")
    api.put("/connections/mail", mail.connection | {"name": LONG})
    api.put("/calendars/long", {"name": LONG, "country": "JP"})
    api.put("/tables/long", {"name": LONG, "columns": [{"name": LONG}, {"name": "Note"}], "rows": [{LONG: LONG}]})
    api.post("/tables/long/rows", {"rows": [{LONG: LONG, "Note": LONG}]})
    api.put("/runtimes/test", {"name": LONG, "own_settings_only": False})
    api.post("/users", {"username": LONG_USER, "name": LONG, "roles": ["ServiceAdministrator"], "service": True})
    api.post(f"/users/{LONG_USER}/tokens", {"name": LONG[:100]})
    api.patch("/single-sign-on", {"issuer": "http://127.0.0.1:9", "client_id": LONG, "client_secret": "unused"})
    api.patch("/single-sign-on", {"roles_claim": "groups", "role_map": {"ServiceAdministrator": [LONG]}})
    api.put("/connections/keys", {"type": "pgp", "private_key": str(key_ending_in(10))})
    api.post("/alert-rules", {"name": LONG, "conditions": ["failed"], "connection": "mail", "to": "ops@example.com"})
    path = f"/integrations/{LONG_CODE}"
    steps = [
        {"id": "say", "type": "message", "text": "{{ run.event_time }} {{ params.note }}"},
        {"id": "stop", "type": "stop", "outcome": "failed", "text": LONG},
    ]
    api.put(
        path, {"name": LONG, "description": LONG, "parameters": [{"name": "note", "default": LONG}], "steps": steps}
    )
    api.put(f"{path}/labels", {"labels": [LONG[:40], "仕入先"]})
    api.post(f"{path}/activate", {"notes": LONG})
    api.put(f"{path}/schedule", {"name": LONG, "rules": [{"kind": "cron", "expression": "@daily"}], "calendar": "long"})
    api.post(f"{path}/schedule/start", {"run_as": LONG_USER})
    api.post(f"{path}/runs")
    api.put("/runtimes/live", {"needs_approval": True})
    api.post(f"{path}/activate?runtime=live", {"notes": LONG}, status=202)
    days = [run["due_at"] for run in api.get("/runs?integration=ORDERS&trigger=schedule")["items"]]
    api.post(f"{path}/backfills", {"since": days[-1], "until": days[0]})
    eventually(lambda: LONG_CODE in str(api.get("/alerts")["items"]), 30)


def examples(api):
    """Values for the parts of an address, by the first of these words that the route holds."""
    prices, awkward = (api.get(f"/runs?integration={code}")["items"][0]["id"] for code in ("PRICE_LISTS", LONG_CODE))
    return {
        "<step>": [{"run_id": prices, "step": "prices", "kind": "set_aside"}],
        "<writer>": [{"run_id": prices, "writer": "load"}],
        "run_id": [{"run_id": prices}, {"run_id": awkward}],
        "item_id": [{"item_id": api.get("/failed-records?state=open")["items"][0]["id"]}],
        "type_name": [{"type_name": name} for name in ("database", "http", "sftp")],
        "chapter": [{"chapter": "reference/steps"}],
        "slug": [{"slug": "csv-to-database"}],
        "parameters/<name>": [{"code": "ORDERS", "name": "lastRunTime"}],
        "public-key": [{"code": "keys"}],
        "key-pair": [{"code": "keys"}],
        "connections/": [{"code": "erp"}, {"code": "mail"}, {"code": "keys"}],
        "tables/": [{"code": "long", "change_id": api.get("/tables/long/changes")["items"][0]["id"]}],
        "approvals/": [{"change_id": api.get("/changes")["items"][0]["id"]}],
        "calendars/": [{"code": "long"}],
        "runtimes/": [{"code": "test"}],
        "username": [{"username": LONG_USER}],
        "": [{"code": "ORDERS"}, {"code": LONG_CODE}],
    }


def routes(resolver=None, prefix="/"):
    for entry in (resolver or get_resolver()).url_patterns:
        if not isinstance(entry, URLPattern):
            yield from routes(entry, prefix + str(entry.pattern))
        elif hasattr(entry.callback, "ability"):
            yield prefix + str(entry.pattern)


def stops(page, api):
    """The addresses that give a page, and those that give a dialog, each by its route."""
    known, pages, dialogs, missed = examples(api), {}, {}, set()
    for route in [*routes(), *WITH_QUERIES]:
        for values in next(values for word, values in known.items() if word in route):
            address = re.sub(r"<(?:\w+:)?(\w+)>", lambda part, values=values: str(values.get(part[1], 1)), route)
            reply = page.request.get(address, max_redirects=0)
            assert reply.status < 500, address
            if reply.status == 404:
                missed.add(route)
            elif reply.status == 200 and "text/html" in reply.headers["content-type"]:
                if "<dialog" in reply.text():
                    dialogs[address] = route
                elif "<!doctype" in reply.text():
                    pages[address] = route
    assert missed - {*pages.values(), *dialogs.values()} <= NOT_FILLED, missed
    return pages, dialogs


def open_dialog(page, address):
    page.evaluate("address => htmx.ajax('GET', address, '#dialog')", address)
    page.locator("dialog[open]").wait_for()
