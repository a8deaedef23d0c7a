"""Every page and API operation, used in earnest. Whatever changes something must leave an entry in the trail.

A new route that changes something fails here until `needs` gives it what it needs in order to succeed. One that only
seems to goes in `CHANGES_NOTHING`, where it is still watched for writes.
"""

import re
import sqlite3
from collections import defaultdict
from contextlib import closing, contextmanager
from copy import deepcopy

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.urls import URLPattern, get_resolver

from console.accounts import setup
from console.accounts.models import Token, User
from console.accounts.roles import Ability
from console.api.root import api as root
from console.audit import chain, wording
from console.audit.models import Entry
from console.common import exactjson
from console.common.times import EPOCH
from console.integrations.designer import undoing
from console.integrations.models import Deployment, Integration, Version
from console.runtimes import Runtime
from console.sso.models import Applicant
from console.tables.models import Row, Table
from runs.approvals.models import Change
from runs.failed_records.models import FailedRecord
from runs.operations.approvals import deciding
from runs.runtimes.models import ClockRecord, Hold
from tests.schedules.editor import Controls
from tests.support.clients import HTMX, PASSWORD, Api, add_user, signed_in
from tests.support.engine import at
from tests.support.factors import SECRET, code_now, with_factor
from tests.support.feeds import HELLO, Feed, ical
from tests.support.web import WebServer

pytestmark = pytest.mark.slow

LOOKING = {Ability.VIEW, Ability.SEE_VALUES, Ability.MONITOR, Ability.AUDIT}
CHANGES_NOTHING = """
    / /healthz /metrics /roles/ /users/ /users/*/reach/ /connections/ /connections/-/new/ /connections/*/test/
    /integrations/-/templates/ /integrations/-/sample/files/*/ /integrations/*/consequences/
    /integrations/*/backfill/preview/ /integrations/*/schedule/import/ /integrations/*/schedule/edit/
    /integrations/*/schedule/edit/preview/ /integrations/*/schedule/edit/validate/
    /integrations/*/schedule/edit/add-rule/ /integrations/*/schedule/edit/boomi/
    /integrations/*/schedule/edit/add-dependency/
    /integrations/*/design/ /integrations/*/design/activate/ /calendars/-/new/preview/ /calendars/*/edit/preview/
    /integrations/-/from-file/browse/ /api/v1/from-file/*/propose
    /integrations/-/templates/*/file/ /api/v1/templates/*/file /integrations/*/design/formulas/
    /manual/ /manual/*/ /manual/images/* /connections/*/public-key/ /runtimes/-/restore/ /api/v1/connections/*/test
    /sign-in/code/ /api/v1/preferences/second-factor/secret /runs/*/tables/*/
    /single-sign-on/ /single-sign-on/test/ /sign-in/sso/ /sign-in/sso/callback/ /preferences/single-sign-on/
""".split()  # noqa: SIM905
BOOKKEEPING = 'django_session|axes_|audit_|accounts_token" SET "last_used_at'
WRITE = re.compile(rf'^\s*(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "?(?!{BOOKKEEPING})(\w+)', re.I)

HOURLY = ical("FREQ=HOURLY;BYMINUTE=30")
NEW_PASSWORD = {"password": "another long one", "again": "another long one"}
PERIOD = {"since": "2027-01-01T00:00", "until": "2027-01-01T03:00"}
RULE = {"name": "Failures", "conditions": ["failed"], "connection": "chat"}
TABLE = {"name": "Spare", "columns": [{"name": "id"}, {"name": "name"}]}


class World:
    """One of everything. The integrations are named for their state."""

    def __init__(self, engine, api, url, database):
        self.api, self.engine = api, engine
        api.put("/connections/chat", {"type": "slack", "webhook_url": url})
        api.put("/connections/spare", {"type": "http", "base_url": url})
        api.put("/connections/erp", {"type": "database", "url": f"sqlite:///{database}"})
        api.put("/connections/bank", {"type": "pgp"})
        api.put("/calendars/spare", {"name": "Spare"})
        api.put("/runtimes/spare", {"name": "Spare"})
        api.put("/tables/spare", TABLE)
        api.post("/tables/spare/rows", {"rows": [{"id": "7"}]})
        api.post("/users", {"username": "ben", "roles": ["ServiceUser"]})
        api.post("/users", {"username": "cy", "locked": True})
        api.post("/users", {"username": "robot", "service": True})
        api.post("/users/robot/tokens", {"name": "Old"})
        api.post("/tokens", {"name": "Old"})
        self.sign_in = signed_in(User.objects.get(username="ada")).session["sign-in"]
        api.patch("/single-sign-on", {"issuer": url, "client_id": "tickwell", "client_secret": "secret"})
        api.post("/users/cy/identity", {"subject": "1"})
        applicant = Applicant.objects.create(issuer=url, subject="2", username="dee", seen_at=at("08:00"))
        self.link = api.post("/users/ben/link")["url"]
        steps = [{"id": "say", "type": "message", "text": "{{ run.event_time }}"}]
        feeds = {
            code: Feed(api, steps, code=code, parameters=[{"name": "p"}]) for code in ["STARTED", "PAUSED", "STOPPED"]
        }
        query = {"id": "read", "type": "sql_query", "connection": "erp", "sql": "select 1"}
        Feed(api, [query, *HELLO], code="DRAFT", activate=False, parameters=[{"name": "p"}])
        feeds["STOPPED"].schedule(HOURLY)
        feeds["STARTED"].start(HOURLY, run_as="ben")
        feeds["STARTED"].post("schedule/skip", {"due_at": "2027-01-04T12:30Z"})
        feeds["PAUSED"].start(HOURLY)
        feeds["PAUSED"].post("schedule/pause")
        finished = feeds["STARTED"].submit()
        Feed(api, [{"id": "fail", "type": "stop", "outcome": "failed"}], code="FAILING").submit()
        odd = {"id": "odd", "type": "map", "from": "read", "fields": {"n": "{{ row.n | number }}"}}
        Feed(api, [query | {"sql": "select 'a' as n union select 'b'"}, odd], code="ODD", on_error="set_aside").submit()
        engine.work()
        self.open_item, self.unknown_item = (item["id"] for item in api.get("/failed-records")["items"])
        FailedRecord.objects.filter(pk=self.unknown_item).update(state="unknown")
        waiting = Feed(api, code="WAITING")
        waiting.start(HOURLY | {"run_on_start": True, "wait_for": [{"integration": "ODD"}]})
        engine.look()
        self.waiting = waiting.runs()[0]["id"]
        api.post("/runtimes/default/pause", {"reason": "Upgrade"})
        engine.look("09:00")
        api.post("/runtimes/default/resume")
        api.post("/runtimes/spare/pause", {"reason": "Upgrade"})
        self.finished, self.live = finished, feeds["STARTED"].submit()
        self.concern = {"id": api.get("/dashboard")["attention"][0]["id"]}
        self.ids = dict(Deployment.objects.values_list("integration__code", "id"))
        Feed(api, code="UPLOAD", activate=False, parameters=[{"name": "p", "type": "file"}])
        self.change = propose(api)
        self.usual = {
            "approvals": self.change,
            "changes": self.change,
            "from-file": api.post_form("/from-file", a_file())["id"],
            "integrations": "STARTED",
            "users": "ben",
            "applicants": applicant.pk,
            "runs": finished,
            "failed-records": self.open_item,
            "rules": (rule := api.post("/alert-rules", RULE)["id"]),
            "alert-rules": rule,
            "backfills": feeds["STARTED"].post("backfills", PERIOD)["id"],
            "holds": Hold.objects.first().pk,
            "versions": Version.objects.first().pk,
            "tokens": Token.objects.last().pk,
            "templates": "message-and-stop",
            "new": "http",
        }


def propose(api):
    """By someone else, for a runtime of its own."""
    api.put("/runtimes/live", {"needs_approval": True})
    proposer = Api(add_user("pat", "ServiceAdministrator"))
    return proposer.put("/runtimes/live", {"time_zone": "Asia/Tokyo"})["change"]["id"]


def make_own(state):
    Change.objects.update(proposer=User.objects.get(username="ada"), state=state)


def apply_alone():
    deciding.apply_alone(
        Change.objects.get(), deciding.Justification(comment="Why"), by=User.objects.get(username="pat")
    )


def a_file():
    return {"file": SimpleUploadedFile("people.csv", b"id,name\n1,Ada\n")}


def record_tomorrow():
    Runtime.objects.update(needs_approval=False)
    tomorrow = at("09:00", 1)
    ClockRecord.objects.create(time=tomorrow, pruning_time=tomorrow, written_at=EPOCH)


def edit_draft(*, undone=False):
    ada, integration = User.objects.get(username="ada"), Integration.objects.get(code="DRAFT")
    undoing.save(integration, integration.draft | {"name": "Edited"}, by=ada, seen=None)
    if undone:
        undoing.step(integration, forward=False, by=ada, seen=None)


def needs(world):
    """By route: what is typed or sent, where the defaults won't do, and under `at`, what fills the address."""
    robots = {"at": ["robot", Token.objects.get(user__username="robot").pk]}
    stopped, paused, draft = ({"at": [code]} for code in ["STOPPED", "PAUSED", "DRAFT"])
    new, newcomer, flow = {"name": "New"}, {"username": "dee"}, {"name": "New", "steps": HELLO}
    web = {"base_url": "https://example.invalid"}
    enrolled = {"first": lambda: with_factor(User.objects.get(username="ada")), "code": code_now()}
    both = {
        "/preferences/second-factor/": {"code": code_now()},
        "POST:/preferences/second-factor": {"secret": SECRET, "code": code_now(), "password": PASSWORD},
        "/preferences/second-factor/recovery-codes/ /preferences/second-factor/recovery-codes": enrolled,
        "/preferences/second-factor/turn-off/ /preferences/second-factor/turn-off": enrolled,
        "/preferences/sign-ins/*/end/ /preferences/sign-ins/*": {"at": [world.sign_in]},
        "/users/second-factor/ /settings/second-factor": {"roles": ["Auditor"]},
        "/users/*/reset-second-factor/ /users/*/second-factor": {
            "at": ["cy"],
            "first": lambda: with_factor(User.objects.get(username="cy")),
        },
        "/users/*/tokens/new/ /users/*/tokens": new | {"at": ["robot"]},
        "/users/*/tokens/*/revoke/ /users/*/tokens/*": robots,
        "/users/new/ /users": newcomer | {"password": PASSWORD, "roles": ["Auditor"]},
        "/users/invite/ /users/new-service-account/ /invitations": newcomer | {"roles": ["Auditor"]},
        "/users/*/edit/ PATCH:/users/* /preferences/ /preferences /preferences/tokens/new/ /tokens": new,
        "/users/*/unlock/ /users/*/identity/unlink/ DELETE:/users/*/identity": {"at": ["cy"]},
        "/users/*/identity/link/ /users/*/identity": {"subject": "3"},
        "/single-sign-on/provider/ /single-sign-on": new,
        "/single-sign-on/roles/": {"roles_claim": "groups", "Auditor": "audit"},
        "/single-sign-on/access/": {"mode": "offered"},
        "/single-sign-on/applicants/*/add/": {"roles": ["Auditor"]},
        "/single-sign-on/applicants/*/link/": {"username": "ben"},
        "/users/*/lock/ /users/*/hand-over/ /users/*/delete/": {"hand_over_to": "ada"},
        "/preferences/password/": NEW_PASSWORD | {"current": PASSWORD},
        "/sign-in/": {"username": "ada", "password": PASSWORD},
        "/welcome/": NEW_PASSWORD | {"link": world.link},
        "/settings/ /settings": {"run_days": 500},
        "/connections/-/new/*/ /connections/*/": new | web,
        "/connections/*/key-pair/ POST:/connections/*/keys": {"at": ["bank"], "owner": "Acme"},
        "/connections/*/public-key/": {"at": ["bank"]},
        "PUT:/connections/*": web | {"type": "http"},
        "/calendars/-/new/ /calendars/*/edit/ PUT:/calendars/* /runtimes/-/add/ /runtimes/*/edit/ PUT:/runtimes/*": new,
        "/runtimes/*/pause/ /runtimes/*/pause": {"at": ["default"], "reason": "Why"},
        "/runtimes/*/holds/*/ /runtimes/*/holds/*/skipped": {"at": ["default"]},
        "/tables/-/new/ /tables/*/edit/ PUT:/tables/*": TABLE | new,
        "/tables/*/save/": {"table": Table.objects.get().pk, "edits": '[{"cells": {"1": "8"}}]'},
        "/tables/*/rows/new/": {"cell_1": "8"},
        "/tables/*/rows": {"rows": [{"id": "8"}]},
        "/tables/*/import/": a_file(),
        "/tables/*/import": {"query": "format=csv", "raw": b"id,name\n1,Ada\n"},
        "/tables/*/history/*/restore/ /tables/*/revisions/*/restore": {"at": ["spare", 1]},
        "/tables/*/changes/*/undo/ /tables/*/changes/*/undo": {"at": ["spare", Row.objects.get().pk]},
        "/alerts/rules/new/ /alerts/rules/*/ /alert-rules PUT:/alert-rules/*": RULE | new,
        "/integrations/-/create/ /integrations/*/clone/ /integrations/*/clone /integrations/-/templates/*/": new,
        "/integrations/-/sample/ /sample/suppliers": new | {"first": lambda: world.api.post("/sample")},
        "/integrations/-/import/": {"file": SimpleUploadedFile("new.yaml", exactjson.encode(flow | {"code": "NEW"}))},
        "/integrations/*/design/yaml/": {"text": exactjson.encode(flow).decode()},
        "PUT:/integrations/*": flow,
        "/integrations/-/from-file/": a_file(),
        "/from-file": a_file(),
        "/integrations/-/from-file/*/": {"later": "upload", "do": "create"},
        "/from-file/*/create": {"later": "upload"},
        "/integrations/*/design/sample/": a_file() | {"at": ["UPLOAD"], "query": "parameter=p"},
        "/integrations/*/labels/ /integrations/*/labels": {"labels": ["new"]},
        "/integrations/*/activate/ /integrations/*/activate /integrations/*/delete/ DELETE:/integrations/*": draft,
        "/integrations/*/versions/*/restore/ /integrations/*/versions/*/restore": {
            "at": ["STARTED", 1],
            "first": lambda: world.api.put("/integrations/STARTED", flow),
        },
        "/integrations/-/import": {"integration": flow},
        "/configuration/apply": {"files": {"integrations/NEW.yaml": exactjson.encode(flow).decode()}},
        "/integrations/*/deploy/ /integrations/*/deploy": {"runtimes": ["spare"]},
        "/integrations/*/parameters/": {"parameters.p": "new"},
        "/integrations/*/parameters": {"p": "new"},
        "/integrations/*/backfill/ /integrations/*/backfills": PERIOD | stopped,
        "PUT:/integrations/*/schedule": HOURLY | {"retries": 1},
        "/integrations/*/schedule/edit/save/": {"form": "/integrations/STARTED/schedule/edit/", "confirmed": "yes"},
        "/integrations/*/schedule/start/ /integrations/*/schedule/start": stopped,
        "/integrations/*/schedule/delete/ DELETE:/integrations/*/schedule": stopped,
        "/integrations/*/schedule/pause/": {"reason": "Why"},
        "/integrations/*/schedule/resume/ /integrations/*/schedule/resume": paused,
        "/integrations/*/schedule/skip/ /integrations/*/schedule/skip": {"due_at": "2027-01-04T13:30Z"},
        "/integrations/*/schedule/unskip/ /integrations/*/schedule/unskip": {"due_at": "2027-01-04T12:30Z"},
        "/integrations/*/schedule/run-as/ /integrations/*/schedule/run-as": {"run_as": "ada"},
        "/dashboard/acknowledge/ /dashboard/acknowledge": world.concern | {"note": "Known"},
        "/runtimes/-/rewind/ /clock/rewind": {"first": record_tomorrow},
        "/failed-records/*/correct/": {"field-0": "7"},
        "PATCH:/failed-records/*": {"record": {"n": "7"}},
        "/failed-records/retry/": {"query": f"item={world.open_item}"},
        "/failed-records/retry": {"ids": [world.open_item]},
        "/failed-records/confirm/ /failed-records/dismiss/": {"query": f"item={world.unknown_item}", "reason": "Why"},
        "/failed-records/confirm /failed-records/dismiss": {"ids": [world.unknown_item], "reason": "Why"},
        "/approvals/*/propose/": {"reason": "Why", "first": lambda: make_own("unsent")},
        "/approvals/*/withdraw/ /changes/*/withdraw": {"first": lambda: make_own("pending")},
        "/approvals/*/emergency/ /changes/*/emergency": {"comment": "Why"},
        "/approvals/*/review/ /changes/*/review": {"first": apply_alone},
        "/runs/abort/": {"query": f"run={world.live}"},
        "/runs/resubmit/": {"query": f"run={world.finished}"},
        "/runs/*/abort": {"at": [world.live]},
        "/runs/*/release/ /runs/*/release": {"at": [world.waiting], "reason": "Why"},
        "/runs/abort": {"runs": [world.live]},
        "/runs/resubmit": {"runs": [world.finished]},
        "/setup/*/": NEW_PASSWORD | newcomer | {"at": [setup._key()], "first": lambda: User.objects.all().delete()},
    }
    for action, code in {"start": "STOPPED", "stop": "STARTED", "pause": "STARTED", "resume": "PAUSED"}.items():
        both[f"/schedules/{action}/"] = {"query": f"schedule={world.ids[code]}", "reason": "Why"}
        both[f"/schedules/{action}"] = {"integrations": [code]}
    designing = {"name": "New", "step": "message", "table": "people", "columns": ["id"]}
    for action in ["save", "add", "move", "duplicate", "remove", "remove-parameter", "query"]:
        query = "edition=1&step=steps.0&to=steps.2&parameter=p"
        both[f"/integrations/*/design/{action}/"] = draft | designing | {"query": query}
    call = {"name": "Call", "steps": [{"id": "call", "type": "http", "connection": "spare"}]}
    both["/integrations/*/design/pick/"] = draft | {
        "query": "edition=2&step=steps.0&do=try",
        "first": lambda: world.api.put("/integrations/DRAFT", call),
    }
    added = [{"name": "bonus", "type": "text"}]
    both["/connections/*/columns"] = {"at": ["erp"], "table": "people", "columns": added}
    rows = {"id": "rows", "type": "map", "from": "read", "fields": {"pay": "1"}}
    read = {"id": "read", "type": "sql_query", "connection": "erp", "sql": "select 1"}
    write = {"id": "write", "type": "sql_write", "from": "rows", "connection": "erp", "table": "people"}
    both["/integrations/*/design/columns/"] = draft | {
        "query": "edition=2&step=steps.2",
        "first": lambda: world.api.put("/integrations/DRAFT", {"name": "Pay", "steps": [read, rows, write]}),
    }
    both["/integrations/-/templates/*/pick/"] = {"at": ["api-to-database"], "query": "service=spare&do=try"}
    both["/integrations/*/design/preview/"] = draft | {"query": "step=read"}
    both["/integrations/*/design/undo/"] = draft | {"query": "edition=2", "first": edit_draft}
    both["/integrations/*/design/redo/"] = draft | {"query": "edition=3", "first": lambda: edit_draft(undone=True)}
    return {route: need for routes, need in both.items() for route in routes.split()}


def pages(resolver=None, prefix="/"):
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + re.sub(r"<[^>]+>", "*", str(entry.pattern))
        if isinstance(entry, URLPattern):
            yield "GET", route, True
            yield "POST", route, getattr(entry.callback, "ability", None) in LOOKING
        elif entry.namespace != "api":
            yield from pages(entry, route)


def operations():
    for router in root._get_bound_routers():
        for route, view in router.path_operations.items():
            for operation in view.operations:
                [method], [auth] = operation.methods, operation.auth_callbacks
                yield method, "/api/v1" + re.sub(r"{[^}]+}", "*", route), method == "GET" or auth.ability in LOOKING


def use(world, client, method, route, need):
    """Returns the reply's status and text. A page is opened first, and its form is posted as a browser would."""
    body = dict(need)
    given, query, form, raw, _ = (body.pop(name, "") for name in ["at", "query", "form", "raw", "first"])
    given = list(given)
    path = re.sub(
        r"([\w-]+)/\*", lambda m: f"{m[1]}/{given.pop(0) if given else world.usual.get(m[1], 'spare')}", route
    )
    path = f"{path}?{query}"
    if route.startswith("/api/") and isinstance(body.get("file"), SimpleUploadedFile):
        reply = world.api.client.post(path, body)
        return reply.status_code, reply.getvalue()
    if route.startswith("/api/"):
        return world.api.send(method, path, b"" if method == "GET" else raw or exactjson.encode(body))
    if method == "GET":
        reply = client.get(path)
    else:
        opened = client.get(form or path, headers=HTMX).getvalue().decode(errors="replace")
        values = {name: value for name, value in Controls(opened).values.items() if name}
        reply = client.post(path, values | body, headers=HTMX)
    return reply.status_code, reply.getvalue()


@contextmanager
def tables_written():
    written = set()

    def watch(execute, sql, *rest):
        written.update(WRITE.findall(sql[:100]))
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        yield written


@pytest.fixture
def world(engine, api, tmp_path, monkeypatch):
    monkeypatch.setattr("console.factors.codes.secret_from", lambda seed: SECRET)
    with closing(sqlite3.connect(tmp_path / "erp.db")) as database:
        database.execute("create table people (id integer)")
    with WebServer() as server:
        server.on("*", "ok")
        yield World(engine, api, server.url, tmp_path / "erp.db")


def test_every_change_leaves_an_entry_in_plain_words(world, admin, client):
    faults, table, browser = defaultdict(list), needs(world), signed_in(admin)
    cookies = deepcopy(browser.cookies)

    for method, route, only_looks in [*pages(), *operations()]:
        short = route.removeprefix("/api/v1")
        need = table.get(f"{method}:{short}") or table.get(short, {})
        with transaction.atomic():
            browser.cookies = deepcopy(cookies)  # as the rollback has left its session
            tab = client if route in ("/sign-in/", "/welcome/", "/setup/*/") else browser
            need.get("first", str)()
            last = chain.head().number
            with tables_written() as written:
                status, text = use(world, tab, method, route, need)
            actions = set(Entry.objects.filter(id__gt=last).values_list("action", flat=True)) - {"access.refused"}
            if not actions and written:
                faults["wrote without an entry"].append((method, route, sorted(written)))
            elif not actions and not only_looks and route not in CHANGES_NOTHING:
                said = re.findall(rb'(?:error[^>]*>|"detail":)([^<]{3,200})', text) or text[:100]
                faults["left no entry"].append((method, route, status, said))
            if unworded := actions - wording.WORDS.keys():
                faults["has no words in console/audit/wording.py"].append((method, route, unworded))
            transaction.set_rollback(True)
    assert not faults, "\n".join(f"{kind}: {fault}" for kind, some in faults.items() for fault in some)


def test_an_auditor_can_change_nothing_but_their_own_account(world):
    auditor = User.objects.create(username="ida", roles=["Auditor"])
    client, table = signed_in(auditor), needs(world)
    world.api = Api(auditor)

    with tables_written() as written:
        for method, route, _ in [*pages(), *operations()]:
            short = route.removeprefix("/api/v1")
            if not short.startswith(("/preferences", "/tokens", "/sign-", "/welcome")):
                use(world, client, method, route, table.get(f"{method}:{short}") or table.get(short, {}))
    assert written == set()
