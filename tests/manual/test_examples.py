"""The manual's examples, run as they are written."""

import json
import os
import shlex
import shutil
import subprocess

import openpyxl
import pytest

from console.common import yamlfiles
from console.flows.checks.survey import problems
from tests.manual.pages import blocks
from tests.support.databases import scratch_database
from tests.support.feeds import Feed
from tests.support.installation import MANAGE, Forked, migrated
from tests.support.servers import eventually
from tests.support.smtp import MailServer
from tests.support.web import WebServer


def example(page, language="yaml"):
    [text] = blocks(page, language)
    return json.loads(text) if language == "json" else yamlfiles.load(text.encode())


def steps(page):
    [text] = blocks(page, "yaml")
    return yamlfiles.load(f"steps:\n{text}".encode())["steps"]


def run(engine, feed):
    run_id = feed.submit()
    engine.work()
    assert (feed.run(run_id)["status"], feed.run(run_id)["reason"]) == ("succeeded", None)
    return run_id


@pytest.fixture
def folder(api, tmp_path):
    def folder(code):
        (tmp_path / code).mkdir()
        api.put(f"/connections/{code}", {"type": "folder", "path": str(tmp_path / code)})
        return tmp_path / code

    return folder


@pytest.fixture
def erp(api, tmp_path):
    with scratch_database("sqlite", tmp_path) as sql:
        sql("create table suppliers (id integer primary key, name text, updated_at datetime)")
        sql("insert into suppliers values (1, 'Alder', '2027-01-03 12:00:00')")
        api.put("/connections/erp", sql.document())
        yield


@pytest.fixture
def mail(api):
    with MailServer() as server:
        api.put("/connections/mail", server.connection)
        yield server


def test_the_integration_file_and_the_notification(engine, api, erp, folder, mail):
    outbox, flow = folder("outbox"), yamlfiles.load(blocks("steps.md", "yaml")[0].encode())
    run_id = run(engine, Feed(api, **flow | {"steps": flow["steps"] + steps("notifications.md")}))
    assert (outbox / f"suppliers-{run_id}.csv").read_text().split() == ["id,name", "1,ALDER"]
    [email] = mail.emails
    assert email["Subject"] == "1 new suppliers"
    assert [part.get_filename() for part in email.iter_attachments()] == ["suppliers.xlsx"]


def test_the_examples_of_joining_waiting_and_transactions_pass_the_checks():
    earlier = [
        {"id": id, "type": "sql_query", "connection": "hr", "sql": "select 1"}
        for id in ("statement", "ledger", "orders")
    ]
    earlier.append({"id": "submit", "type": "http", "connection": "web", "method": "POST"})
    examples = [yamlfiles.load(f"steps:\n{text}".encode())["steps"] for text in blocks("steps.md", "yaml")[1:]]
    assert [problems({"name": "Test", "steps": earlier + each}) for each in examples] == [[], [], []]


def test_the_files_example(engine, api, folder):
    outbox, orders = folder("outbox"), folder("partner") / "in" / "orders.csv"
    orders.parent.mkdir()
    orders.write_text("sku\nA1\n")
    os.utime(orders, (0, 0))
    run_id = run(engine, Feed(api, steps("files.md")))
    assert list(openpyxl.load_workbook(outbox / f"orders-{run_id}.xlsx").active.values) == [("sku",), ("A1",)]
    assert not orders.exists()


def test_the_http_example(engine, api):
    with WebServer() as server:
        pages = [{"data": [{"id": n, "total": 5}], "meta": {"next_cursor": c}} for n, c in ((1, "next"), (2, None))]
        server.on("GET /orders", *pages)
        server.on("*", {})
        for code in ("shop", "erp"):
            api.put(f"/connections/{code}", {"type": "http", "base_url": server.url})
        run(engine, Feed(api, steps("http.md")))
    sent = [(request.path, request.json) for request in server.requests if request.method == "PUT"]
    assert sent == [("/orders/1", {"total": 5}), ("/orders/2", {"total": 5})]


def test_the_schedule_and_its_calendar(engine, api):
    api.put("/calendars/office", example("calendars.md", "json"))
    (feed := Feed(api)).start(example("schedules.md"))
    times = [each["due_at"] for each in feed.get("future-runs?limit=2")["items"]]
    assert times == ["2027-01-05T11:00:00Z", "2027-01-07T11:00:00Z"]  # the 6th is a holiday in Bavaria


def test_the_bodies_are_accepted(engine, api, erp, folder, mail):
    folder("outbox")
    code = api.post("/templates/changed-rows-to-file/use", example("templates.md", "json"))["integration"]["code"]
    api.put(f"/integrations/{code}/labels", {"labels": ["Finance"]})
    assert api.post("/alert-rules", example("alerts.md", "json"))["label"] == "Finance"
    assert api.put("/connections/other", example("connections.md", "json"))["name"] == "ERP"


@pytest.mark.slow
def test_the_backup_commands(tmp_path):
    [script] = [text for text in blocks("running.md", "sh") if text.startswith("tickwell backup")]
    backup, restore = script.replace("/backups", str(tmp_path)).splitlines()
    start = f'tickwell() {{ {shlex.join(map(str, MANAGE))} "$@"; }}; date() {{ echo 2027-01-04; }}'
    with migrated(tmp_path / "home", embedded=True) as installation:
        installation.administrator()
        lines = [start, backup, f"export TICKWELL_HOME={tmp_path}/new", restore, "tickwell token ada"]
        subprocess.run(["bash", "-e", "-c", "\n".join(lines)], env=installation.environment, check=True)
    assert (tmp_path / "new" / "tickwell.sqlite3").exists()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed.")
def test_the_api_example_runs(tmp_path, either_database):
    [script] = blocks("api.md", "sh")
    with migrated(tmp_path / "home", Forked) as installation:
        api = installation.administrator()
        installation.serve()
        given = {"URL": installation.url, "TOKEN": installation.run("token", "ada").stdout.strip(), "no_proxy": "*"}
        subprocess.run(["bash", "-e", "-c", script], env=os.environ | given, check=True)
        [run] = eventually(lambda: api.get("/runs?status=succeeded&trigger=adhoc")["items"])
        assert run["steps"][0]["message"] == "Hello, auditors"
        assert api.get("/integrations/HELLO/schedule")["state"] == "started"
