"""Activation refuses a flow that would add or post the same files' records on every run."""

import pytest

from console.flows.checks.survey import problems
from console.flows.program import compile_stored
from tests.support.flows import flow_of

READ = {"id": "files", "type": "read_files", "connection": "inbox", "pattern": "*.csv"}
QUERY = {"id": "rows", "type": "sql_query", "connection": "db", "sql": "select 1"}
SAY = {"id": "say", "type": "message", "text": "Hi"}


def step(type, source, **fields):
    return {"id": type, "type": type, "from": source} | fields


def insert(source, **fields):
    return step("sql_write", source, connection="db", table="t") | fields


def post(source=None, **fields):
    return step("http", source, connection="api", method="POST") | fields


def loop(source, *steps, **fields):
    return step("for_each", source, steps=list(steps)) | fields


def execute(sql):
    return {"id": "sql", "type": "sql_execute", "connection": "db", "sql": sql, "bind": {"id": "{{ row.id }}"}}


def found(*steps):
    return [at for at, _ in problems({"name": "Test", "steps": list(steps)})]


@pytest.mark.parametrize(
    "later",
    [
        [insert("files")],
        [post("files"), insert("http")],
        [post(body="{{ files.records }}")],
        [post(body={"id": "{{ files.first.id }}"})],
        [step("map", "files", fields={"a": "1"}, on_error="set_aside"), insert("map.rejected")],
        [step("sort", "files", by="id"), {"id": "if", "type": "if", "condition": "true", "else": [insert("sort")]}],
        [post("files", method="GET"), insert("http")],
        [loop("files", post(body="{{ row.id }}"))],
        [loop("files", insert("for_each"))],
        [loop("files", QUERY, loop("rows", insert("inner"), id="inner"))],
        [QUERY, loop("files", insert("rows"))],
        [QUERY, loop("rows", insert("files"))],
        [loop("files", execute("INSERT INTO t values (:id)"))],
        [loop("files", execute("insert t values (:id)"))],
    ],
)
def test_a_repeat_is_refused_until_the_author_chooses(later):
    assert found(READ, *later) == ["steps.0.only_new"]
    for choice in [{"only_new": True}, {"only_new": False}, {"after": "archive"}, {"after": "delete"}]:
        assert found(READ | choice, *later) == []


@pytest.mark.parametrize(
    "later",
    [
        [insert("files", key="id")],
        [post("files", method="PUT")],
        [post("files", safe_to_repeat=True)],
        [post(body={"read": "{{ files.count }}"})],
        [step("only_changed", "files", key="id"), insert("only_changed")],
        [loop("files", step("only_changed", "for_each", key="id"), post("only_changed"))],
        [loop("files", SAY), QUERY, insert("rows")],
        [QUERY, step("lookup", "rows", match={"id": "id"}) | {"in": "files"}, insert("lookup")],
        [QUERY, post("rows", body={"rate": "{{ files.first.rate }}"})],
        [loop("files", execute("insert into t values (:id) on conflict do nothing"))],
        [loop("files", execute("update t set seen = 1 where id = :id"))],
        [step("write_file", "files", connection="inbox", path="all.json")],
    ],
)
def test_a_flow_that_repeats_nothing_is_not_asked(later):
    assert found(READ, *later) == []


def test_a_stored_version_still_compiles():
    (problem,) = compile_stored(flow_of([READ, insert("files")])).problems
    assert "“sql_write” would add the same rows again" in problem.message
