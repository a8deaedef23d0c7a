"""A step's output shows unasked, where that only reads."""

import html
import os
import re

import pytest

from console.accounts.roles import Role
from tests.designer.conftest import READ, Designer
from tests.support.clients import add_user, signed_in
from tests.support.web import Answer, WebServer

CALL = {"id": "call", "type": "http", "connection": "web", "path": "/orders"}
ROWS = {"id": "rows", "type": "map", "from": "call", "fields": {"a": "{{ row.name }}"}}


@pytest.fixture
def server(api):
    with WebServer() as server:
        server.on("*", Answer([{"id": 1, "name": "Acme"}]))
        api.put("/connections/web", {"type": "http", "base_url": server.url})
        yield server


def wanted(designer):
    return next(iter(re.findall(r'data-wanted="(\w+)"', designer.html)), None)


def output(designer, step):
    return designer.client.post(f"/integrations/FEED/design/preview/?step={step}").text


def tries(designer):
    return len(designer.api.get("/audit?action=integration.try")["items"])


def test_changing_later_steps_asks_the_source_nothing_more(designer, server):
    designer.load(CALL, ROWS, at="steps.1")
    first = wanted(designer)
    assert all(text in output(designer, "rows") for text in ("<td>Acme</td>", f'data-version="{first}"'))
    assert "row.id" in (designer.open("steps.1") and designer.form.options["step.fields.0.item"])
    assert wanted(designer) == first
    designer.change({"step.fields.0.item": "row.id"})
    assert wanted(designer) != first
    assert '<td class="number">1</td>' in output(designer, "rows")
    assert (len(server.requests), tries(designer)) == (1, 1)

    designer.load(CALL | {"path": "/other"}, ROWS | {"fields": {"a": "{{ row.id }}"}}, at="steps.1")
    output(designer, "rows")
    designer.change(do="try", of="steps.1")
    output(designer, "rows")
    assert [request.path for request in server.requests] == ["/orders", *["/other"] * 3]


def test_an_unfinished_step_shows_the_records_that_it_is_given(designer, server):
    designer.load(CALL)
    assert "Find its fields" not in designer.act("add", {"step": "filter"}, to="steps.1")
    assert "1 record from call" in output(designer, "filter")


def test_a_refusal_is_not_met_again_at_each_change(designer, server):
    server.on("*", Answer({}, status=401))
    designer.load(CALL, ROWS)
    assert all("401" in output(designer, step) for step in ("call", "rows"))
    assert len(server.requests) == 1


def test_nothing_is_written_or_posted(designer, server, erp):
    post = CALL | {"method": "POST", "from": "read"}
    change = {"id": "change", "type": "sql_execute", "connection": "erp", "sql": "delete from suppliers"}
    designer.load(READ, post, change)
    assert "2 records going into call" in output(designer, "call")
    assert "writes and sends nothing" in output(designer, "change")
    assert (server.requests, erp("select count(*) from suppliers")) == ([], [(2,)])


@pytest.mark.parametrize(
    "step",
    [
        CALL | {"path": ""},
        CALL | {"download": True},
        {"id": "again", "type": "repeat", "until": "call.count > 0", "steps": [CALL]},
        {"id": "files", "type": "read_files", "connection": "mailbox", "pattern": "*.csv"},
    ],
)
def test_what_may_do_more_than_read_waits_for_try(designer, server, step):
    designer.api.put("/connections/mailbox", {"type": "sftp", "host": "127.0.0.1", "username": "u", "password": "p"})
    assert "Ready to activate" in designer.load(step, at="steps.0")
    assert (wanted(designer), output(designer, step["id"]), server.requests) == (None, "", [])


def test_a_call_for_each_record_waits_for_try(designer, server, erp):
    designer.load(READ, CALL | {"from": "read", "path": "/orders/{{ row.id }}"})
    assert ("2 records from read" in output(designer, "call"), server.requests) == (True, [])


def test_what_one_person_read_is_not_shown_to_one_without_the_grant(designer, server):
    designer.load(CALL)
    assert "Acme" in output(designer, "call")
    assert output(Designer(signed_in(add_user("bob", Role.DEVELOPER)), designer.api), "call") == ""


def test_a_kept_file_still_names_the_line_of_a_bad_value(designer, tmp_path):
    (tmp_path / "in").mkdir()
    (file := tmp_path / "in/a.csv").write_text("name\n1\nAcme\n")
    os.utime(file, (0, 0))
    designer.api.put("/connections/in", {"type": "folder", "path": str(file.parent)})
    files = {"id": "call", "type": "read_files", "connection": "in", "pattern": "*.csv"}
    designer.load(files, ROWS | {"fields": {"a": "{{ row.name | number }}"}})
    fresh = output(designer, "rows")
    file.unlink()
    assert "line 3" in fresh
    assert output(designer, "rows") == fresh


@pytest.mark.parametrize(
    ("text", "answer", "settings"),
    [
        ("name,pay\nAnn,1.200", "1200, with a decimal comma", {"decimal": ","}),
        ("Ann,Absent\nBob,100", "No, it is a record", {"header_row": 0, "columns": ["Column A", "Column B"]}),
    ],
)
def test_what_only_a_person_can_know_of_a_file_is_asked_once(designer, server, text, answer, settings):
    server.on("*", Answer(text))
    designer.load(call := CALL | {"format": "csv"}, at="steps.0")
    output(designer, "call")
    [value] = re.findall(f'name="answer" value="([^"]*)"[^>]*>{answer}<', output(designer, "call"))
    designer.change({"answer": html.unescape(value)}, do="answer", of="call")
    assert designer.steps == [call | {"reading": settings}]
    assert 'name="answer"' not in (after := output(designer, "call"))
    assert "<td>Ann</td>" in after
