"""An installation with one of everything, and sound values that name those things."""

import sqlite3
from contextlib import closing

from django.core.files.uploadedfile import SimpleUploadedFile

from console.accounts.models import User
from console.integrations.models import Integration, Version
from console.sso.models import Applicant
from runs.models import Payload
from schedules.gallery.templates.changed_rows import ChangedRows
from tests.support.clients import PASSWORD, signed_in
from tests.support.feeds import Feed

SOON, LATER = "2027-01-05T09:00:00", "2027-01-07T09:00:00"
STEPS = [
    {"id": "rows", "type": "sql_query", "connection": "erp", "sql": "select * from t where id > :n", "bind": {"n": 0}},
    {"id": "say", "type": "message", "text": "For {{ run.event_time }}"},
    {"id": "new", "type": "only_changed", "from": "rows", "key": ["id"]},
    {"id": "some", "type": "filter", "from": "new", "where": "{{ row.id > 0 }}"},
    {"id": "named", "type": "map", "from": "some", "fields": {"name": "{{ row.name | upper }}"}},
    {"id": "file", "type": "write_file", "from": "named", "connection": "out", "path": "{{ run.id }}.csv"},
    {
        "id": "check",
        "type": "if",
        "condition": "{{ params.broken }}",
        "then": [{"id": "end", "type": "stop", "outcome": "failed", "text": "No."}],
    },
]
NUMBERS = {"id": "numbers", "type": "map", "from": "rows", "fields": {"name": "{{ row.name | number }}"}}
PARAMETERS = [
    {"name": "since", "type": "datetime", "default": "2027-01-01T00:00:00Z"},
    {"name": "amount", "type": "number", "default": 5},
    {"name": "note", "type": "text", "default": "Hello"},
    {"name": "broken", "type": "boolean", "default": False},
]
VALUES = {"since": SOON, "amount": 6, "note": "Bye"}
FLOW = {"name": "Feed", "description": "Sends rows.", "parameters": PARAMETERS, "steps": STEPS}
SCHEDULE = {
    "time_zone": "Pacific/Auckland",
    "from": "2026-12-01T00:00:00",
    "until": "2028-01-01T00:00:00",
    "calendar": "office",
    "on_closed_day": "next",
    "rules": [{"kind": "ical", "expression": "FREQ=DAILY;INTERVAL=1;BYHOUR=22;BYMINUTE=0;BYSECOND=0;"}],
}
CALENDAR = {"name": "Office", "country": "DE", "closed": ["2027-03-01"], "open": ["2027-03-06"]}
TABLE = {"name": "Rates", "columns": [{"name": "Code"}, {"name": "Rate", "type": "number"}], "key": ["Code"]}
ROWS = [{"Code": "007", "Rate": 1}]
RULE = {"name": "Ops", "connection": "mail", "to": ["ops@example.com"], "conditions": ["failed"], "integration": "FEED"}


class World:
    def __init__(self, api, engine, folder):
        with closing(sqlite3.connect(folder / "erp.db")) as erp:
            erp.executescript(
                "create table t (id integer primary key, name text, at timestamp);insert into t values (1, 'Ada', null)"
            )
        self.connections = {
            "erp": {"type": "database", "url": f"sqlite:///{folder}/erp.db"},
            "out": {"type": "folder", "path": str(folder)},
            "mail": {"type": "smtp", "host": "127.0.0.1", "port": 9, "sender": "Tickwell <t@example.com>"},
            "web": {"type": "http", "base_url": "http://127.0.0.1:9/v1", "auth": {"kind": "bearer", "token": "t"}},
        }
        for code, connection in self.connections.items():
            api.put(f"/connections/{code}", connection | {"granted_to": {"roles": ["ServiceUser"], "users": ["ada"]}})
        api.post("/users", {"username": "ben", "roles": ["ServiceUser"], "service": True})
        api.patch("/single-sign-on", {"issuer": "http://127.0.0.1:9"})  # with no client, so it is never asked
        # Far from UTC, where the first and last days of the calendar overflow.
        api.patch("/preferences", {"time_zone": "Pacific/Auckland"})
        api.put("/calendars/office", CALENDAR)
        api.put("/tables/rates", TABLE | {"rows": ROWS})
        api.put("/runtimes/test", {"name": "Testing", "own_settings_only": False})
        api.post("/runtimes/test/pause", {"reason": "Upgrade"})
        api.post("/runtimes/test/resume")

        feed, idle, paused = (Feed(api, code=code, activate=False, **FLOW) for code in ("FEED", "IDLE", "PAUSED"))
        for each in (feed, idle, paused):
            each.post("activate", {"tracing": True})
            each.schedule(SCHEDULE)
        Feed(api, code="DRAFT", activate=False, **FLOW)
        feed.post("schedule/start", {"run_as": "ben"})
        paused.post("schedule/start")
        paused.post("schedule/pause")
        api.put("/integrations/FEED/labels", {"labels": ["Pay"]})
        rule = api.post("/alert-rules", RULE)
        Feed(api, [STEPS[0], NUMBERS], code="FAULTY", on_error="set_aside").submit()
        failed = feed.submit(mode="adhoc", parameters={"broken": True})
        engine.run_until("10:00")
        backfill = feed.post("backfills", {"since": "2026-12-21T00:00Z", "until": "2026-12-24T00:00Z"})
        queued = idle.submit()
        api.post("/users/ben/tokens", {"name": "Script"})

        api.put("/runtimes/live", {"needs_approval": True})
        self.change = api.put("/runtimes/live", {"time_zone": "Asia/Tokyo"})["change"]["id"]
        upload = api.post_form("/from-file", {"file": SimpleUploadedFile("t.csv", b"id,name\n2,Bo\n")})

        self.values = {
            "upload_id": upload["id"],
            "applicant_id": Applicant.objects.create(subject="1", username="dee", seen_at=f"{SOON}Z").pk,
            "subject": "2",
            "username": "ben",
            "run_as": "ben",
            "hand_over_to": "ada",
            "integration": "FEED",
            "label": "Pay",
            "run_id": failed,
            "run": failed,
            "runs": [failed, queued],
            "integrations": ["FEED", "IDLE", "PAUSED"],
            "item_id": (item := api.get("/failed-records")["items"][0]["id"]),
            "item": item,
            "ids": [item],
            "record": {"name": "7"},
            "rule_id": rule["id"],
            "backfill_id": backfill["id"],
            "number": 1,
            "change_id": api.get("/tables/rates/changes")["items"][0]["id"],
            "version": 1,
            "runtimes": ["test"],
            "token_id": api.get("/users/ben/tokens")["items"][0]["id"],
            "sign_in_id": signed_in(User.objects.get(username="ada")).session["sign-in"],
            "hold_id": api.get("/runtimes/test/holds")["items"][0]["id"],
            "version_id": Version.objects.earliest("id").pk,
            "step": "rows",
            "kind": Payload.objects.earliest("id").kind,
            "type_name": "sftp",
            "runtime": "default",
            "name": "since",
            "slug": ChangedRows.slug,
            "time_zone": "Europe/Berlin",
            "since": "2026-12-01T00:00:00",
            "until": LATER,
            "now": SOON,
            "day": SOON[:10],
            "month": SOON[:10],
            "due_at": feed.get("future-runs")["items"][0]["due_at"],
            "year": 2027,
            "password": PASSWORD,
            "parameters": VALUES,
            "schedule": SCHEDULE,
            "labels": ["Pay"],
            "roles": ["ServiceUser"],
            "code": "NEW",
            "to": "ops@example.com",
            "reason": "Month end",
        }

        self.unseen = {"edition": Integration.objects.get(code="FEED").edition, "due_at": self.values["due_at"]}

    def parts_of(self, route, names):
        """Sound values for the parts of an address."""
        section = route.removeprefix("/api/v1").split("/")[1]
        codes = {"connections": "erp", "calendars": "office", "runtimes": "test", "templates": self.values["slug"]}
        codes["tables"] = "rates"
        by_action = {"start": "IDLE", "resume": "PAUSED", "backfills": "IDLE", "backfill": "IDLE"}
        code = codes.get(section) or by_action.get(route.strip("/").rpartition("/")[2], "FEED")
        values = self.values | ({"change_id": self.change} if section in ("approvals", "changes") else {})
        return {name: code if name == "code" else values.get(name, "x") for name in names}
