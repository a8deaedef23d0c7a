"""Gives an installation one of everything that is stored, as its users would, and saves what the tests read."""

import json
import re
from datetime import UTC, datetime, timedelta

from tests.support.clients import PASSWORD
from tests.support.factors import SECRET, code_now
from tests.support.feeds import Feed, ical
from tests.support.installation import LiveApi, http_client
from tests.support.oauth import Issuer
from tests.support.openid import CLIENT, StandInProvider
from tests.support.servers import eventually
from tests.support.web import HANG_UP, WebServer

SAMPLE = "/integrations/NEW_SUPPLIERS"
SCHEDULE = ical("FREQ=DAILY;BYHOUR=6", time_zone="Europe/Berlin", calendar="office") | {"from": "2150-01-02T00:00:00"}
SUPPLIERS = {"id": "rows", "type": "sql_query", "connection": "sample_suppliers", "sql": "select id from suppliers"}
RATES = {"name": "Rates", "columns": [{"name": "Code"}, {"name": "Rate", "type": "number"}], "key": ["Code"]}
# What these give depends neither on the day nor on a restore.
STEADY = [
    *["/users/auditor", "/users/approver", "/users/robot/tokens", "/preferences", "/preferences/second-factor"],
    *["/settings/second-factor", "/single-sign-on/identities", "/single-sign-on/applicants", "/labels", "/calendars"],
    *["/connections/shop", "/connections/shop?runtime=live", "/alert-rules", "/alerts", "/changes", "/changes/1"],
    *["/tables/rates", "/tables/rates?revision=1", "/tables/rates/revisions", "/tables/rates/changes"],
    *["/failed-records", "/backfills/1", "/runtimes/live/holds/1/skipped", "/integrations/CLOSE/schedule/history"],
    *["/integrations/RATED/versions", f"{SAMPLE}/parameters/lastRunTime/history", f"{SAMPLE}/memory"],
]


def fill(installation, folder):
    server = installation.serve()
    with http_client() as browser:
        link = re.search(r"http://\S+/\S+/\S+", installation.log.read_text())[0]
        submit(browser, link, username="ada", password=PASSWORD, again=PASSWORD, time_zone="UTC")
    token = installation.run("token", "ada").stdout
    api = LiveApi(installation.url, token.strip())
    with installation.signed_in() as browser, WebServer() as shop, StandInProvider() as provider:
        sample(api)
        export(api, browser, folder)
        secrets = people(api, installation)
        single_sign_on(installation, provider)
        addresses = [*STEADY, *uploads(api)]
        tables_and_failed_records(api)
        deliveries_and_alerts(api, shop)
        waiting(api)
        approvals(api, LiveApi(installation.url, secrets["approver_token"]))
    addresses += [f"/runs/{run['id']}" for run in api.get("/runs")["items"]]
    addresses += [f"/failed-records/{item['id']}" for item in api.get("/failed-records")["items"]]

    (folder / "token.txt").write_text(token)
    (folder / "secrets.json").write_text(json.dumps(secrets, indent=1) + "\n")
    replies = (f"{json.dumps([address, reply_to(api, address)])}\n" for address in addresses)
    (folder / "replies.jsonl").write_text("".join(replies))
    for path, text in api.get("/configuration")["files"].items():
        if str(installation.home) not in text:  # a restore moves the sample's connections
            (file := folder / "configuration" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
    server.terminate()
    server.wait()
    installation.run("verify_audit")
    installation.run("backup", folder / "backup.zip")


def sample(api):
    api.post("/sample")
    api.post("/sample/suppliers", {"name": "Müller & Søn"})
    ended(api, api.post(f"{SAMPLE}/runs")["id"])
    api.put("/calendars/office", {"name": "Office", "country": "DE", "closed": ["2027-12-24"]})
    api.put(f"{SAMPLE}/labels", {"labels": ["Purchasing"]})
    api.put(f"{SAMPLE}/schedule", SCHEDULE | {"deadline": {"at": "08:00"}})
    api.post(f"{SAMPLE}/schedule/start")
    api.post(f"{SAMPLE}/schedule/skip", {"due_at": "2150-01-05T05:00:00Z"})


def export(api, browser, folder):
    for name, address in {"integration": "export", "schedule": "schedule/export"}.items():
        (folder / f"{name}.yaml").write_bytes(browser.get(f"{SAMPLE}/{address}/").raise_for_status().content)


def people(api, installation):
    api.post("/users", {"username": "auditor", "roles": ["Auditor"], "password": PASSWORD})
    api.post("/users", {"username": "robot", "roles": ["ServiceUser"], "service": True})
    api.post("/users/robot/tokens", {"name": "Starts", "scope": "submit", "integrations": ["NEW_SUPPLIERS"]})
    api.post("/invitations", {"username": "invited", "roles": ["ServiceViewer"]})
    api.patch("/preferences", {"time_zone": "Asia/Tokyo"})
    api.put("/settings/second-factor", {"roles": ["ServiceMonitor"]})
    factor = api.post("/preferences/second-factor", {"secret": SECRET, "code": code_now(), "password": PASSWORD})
    return {"approver_token": outsider(installation, "approver", "Approver"), **factor}


def outsider(installation, name, role):
    """Returns the token of a new user. Nobody approves Ada's changes if she had a hand in how they sign in."""
    installation.run("adduser", name, "--role", role)
    return installation.run("token", name).stdout.strip()


def single_sign_on(installation, provider):
    """One person gets a role from a group, and the other waits to be linked."""
    api = LiveApi(url := installation.url, outsider(installation, "ian", "ServiceAdministrator"))
    roles = {"roles_claim": "groups", "role_map": {"ServiceUser": ["payroll"]}}
    api.patch("/single-sign-on", {"issuer": provider.url, "enabled": True, **CLIENT, **roles})
    for subject, name in enumerate(["grace", "auditor"]):
        claims = {"sub": f"100{subject}", "preferred_username": name, "groups": ["payroll"]}
        with http_client() as browser:
            browser.get(provider.authorize(browser.get(f"{url}/sign-in/sso/").headers["Location"], claims))


def uploads(api):
    """Returns the addresses of what the run keeps."""
    steps = [{"id": "rows", "type": "read_files", "content": "{{ params.orders }}"}]
    feed = Feed(api, steps, code="UPLOADED", parameters=[{"name": "orders", "type": "file"}], activate=False)
    feed.post("activate", {"tracing": "payloads"})
    file = {"orders": ("orders.csv", "id,name\n1,Müller\n".encode())}
    run = ended(api, api.client.post(f"/api/v1{feed.path}/runs", files=file).json()["id"])["id"]
    return [f"/runs/{run}/files/orders", f"/runs/{run}/steps/rows/sent"]


def tables_and_failed_records(api):
    """Of the suppliers that have no rate, one is dismissed, one is corrected but not retried, and the rest are open."""
    api.put("/tables/rates", RATES | {"rows": [{"Code": "1", "Rate": "1.50"}]})
    api.post("/tables/rates/rows", {"rows": [{"Code": "1", "Rate": "1.75"}, {"Code": "2", "Rate": "2"}]})
    rate = {"rate": '{{ row.id | lookup("rates", "Rate") }}', "twice": "{{= [id] * 2 }}"}
    steps = [SUPPLIERS, {"id": "rated", "name": "Find the rate", "type": "map", "from": "rows", "fields": rate}]
    feed = Feed(api, steps, code="RATED", on_error="set_aside")
    ended(api, feed.submit())
    api.post("/failed-records/dismiss", {"ids": [1], "reason": "No longer a supplier"})
    api.patch("/failed-records/2", {"record": {"id": 2}})


def deliveries_and_alerts(api, shop):
    """INSERTS fails after its insert, and the shop hangs up on CALLS. Nothing is left that would call the shop."""
    api.put("/connections/shop", {"type": "http", "base_url": shop.url, "auth": Issuer(shop).auth})
    shop.on("POST /orders", HANG_UP)
    database = {"id": "add", "connection": "sample_suppliers"}
    create = database | {"type": "sql_execute", "sql": "create table sent (id integer)"}
    insert = database | {"type": "sql_write", "from": "rows", "table": "sent"}
    ended(api, Feed(api, [create], code="INSERTS").submit())
    stop = {"id": "end", "type": "stop", "outcome": "failed", "text": "Not yet."}
    steps = [SUPPLIERS, insert, {"id": "check", "type": "if", "condition": "params.fails", "then": [stop]}]
    ended(
        api,
        Feed(api, steps, code="INSERTS", parameters=[{"name": "fails", "type": "boolean", "default": True}]).submit(),
    )

    call = {"id": "send", "type": "http", "connection": "shop", "method": "POST", "path": "/orders", "body": {"id": 1}}
    feed = Feed(api, [call], code="CALLS")
    api.post(
        "/alert-rules",
        {"name": "Calls", "integration": "CALLS", "conditions": ["failed", "recovered"], "connection": "shop"},
    )
    ended(api, feed.submit(mode="adhoc"))
    eventually(lambda: [alert["state"] for alert in api.get("/alerts")["items"]] == ["sent"])
    api.post("/dashboard/acknowledge", {"id": api.get("/dashboard")["attention"][0]["id"], "note": "In hand"})


def waiting(api):
    """CLOSE has a due time that waits for LOAD, which has had a backfill."""
    say = {"id": "say", "type": "message", "text": "For {{ run.business_date }}"}
    load, close = Feed(api, [say], code="LOAD"), Feed(api, code="CLOSE")
    load.schedule(ical("FREQ=DAILY;BYHOUR=6") | {"from": "2026-01-01"})
    load.post("backfills", {"since": "2026-12-01T00:00:00Z", "until": "2026-12-02T00:00:00Z"})
    ended(api, load.runs()[0]["id"])
    awaited = [{"integration": "LOAD"}, {"connection": "sample_outbox", "pattern": "statement.csv"}]
    soon = datetime.now(UTC) + timedelta(seconds=5)
    close.start(ical("FREQ=DAILY;COUNT=1", wait_for=awaited) | {"from": f"{soon:%Y-%m-%dT%H:%M:%S}"})
    eventually(lambda: [run["status"] for run in close.runs()] == ["waiting"])


def approvals(api, approver):
    """On the runtime `live`, the first change is approved and the second is pending."""
    api.put("/runtimes/live", {"name": "Live", "time_zone": "UTC"})
    own = {"type": "http", "base_url": "https://shop.example.com", "auth": {"kind": "bearer", "token": "not-a-token"}}
    api.put("/connections/shop?runtime=live", own)
    api.post("/runtimes/live/pause", {"reason": "Upgrade"})
    api.post("/runtimes/live/resume")
    api.put("/runtimes/live", {"needs_approval": True})
    api.post("/integrations/LOAD/deploy?reason=Go+live&ticket=CHG-1", {"runtimes": ["live"]}, status=202)
    approver.post("/changes/1/approve", {"comment": "Checked"})
    api.put("/integrations/LOAD/schedule?runtime=live&reason=Mornings", SCHEDULE, status=202)


def submit(browser, address, **fields):
    token = browser.get(address).cookies["tickwell_csrf"]
    browser.post(address, data={"csrfmiddlewaretoken": token, **fields})


def reply_to(api, address):
    reply = api.client.get(f"/api/v1{address}")
    assert reply.is_success, (address, reply.text)
    return reply.json() if reply.headers["Content-Type"].startswith("application/json") else reply.text


def ended(api, run):
    eventually(lambda: api.get(f"/runs/{run}")["status"] not in ("queued", "running", "waiting"))
    return api.get(f"/runs/{run}")
