"""An order's header and its lines are saved together, or not at all."""

from contextlib import contextmanager

import pytest

from console.common.errors import Invalid
from tests.connectors.database.conftest import only, opened
from tests.support.flows import FakeHost, run

GOOD, BAD = ({"id": id, "lines": [{"qty": 1}, {"qty": qty}]} for id, qty in [(1, 2), (2, -1)])
LAST = GOOD | {"id": 3}


def writes(source, **settings):
    write = {"type": "sql_write", "connection": "erp"}
    return [
        {"id": "heads", "type": "map", "from": source, "fields": {"id": "{{ row.id }}"}},
        write | {"id": "put_heads", "from": "heads", "table": "heads"},
        {"id": "items", "type": "expand", "from": source, "field": "lines"},
        write | {"id": "put_lines", "from": "items", "table": "items", **settings},
    ]


def together(steps, **settings):
    return {"id": "all", "type": "transaction", "connection": "erp", "steps": steps, **settings}


def each(*steps):
    return {"id": "order", "type": "for_each", "from": "given", "steps": list(steps)}


def execute(sql, **bind):
    return {"id": "run_sql", "type": "sql_execute", "connection": "erp", "sql": sql, "bind": bind}


@pytest.fixture
def host(sql):
    for table, columns in [("heads", "id integer primary key"), ("items", "id integer, qty integer check (qty > 0)")]:
        sql(f"drop table if exists {table}")
        sql(f"create table {table} ({columns})")

    @contextmanager
    def connect():
        with opened(sql.url) as session:
            yield session.driver

    return FakeHost(connections={"erp": connect})


def saved(sql):
    return [[id for (id,) in sql(f"select id from {table} order by id")] for table in ("heads", "items")]


def test_steps_see_each_others_writes_and_later_steps_see_theirs(sql, host):
    count = {"id": "seen", "type": "sql_query", "connection": "erp", "sql": "select count(*) as n from items"}
    steps = [execute("delete from items"), *writes("given")[:2], count | {"id": "before"}, *writes("given")[2:], count]
    note = {"id": "note", "type": "message", "text": "{{ before.first.n }} {{ seen.first.n }} {{ put_heads.count }}"}
    assert run([together(steps), note], host, given=[GOOD, LAST]).report("note").detail == "0 4 2"
    assert saved(sql) == [[1, 3], [1, 1, 3, 3]]


@pytest.mark.parametrize("on_error", [None, "set_aside"])
def test_a_bad_line_undoes_everything(sql, host, on_error):
    sql("insert into items values (9, 9)")
    count = {"id": "seen", "type": "sql_query", "connection": "erp", "sql": "select * from heads where id > :id"}
    steps = [execute("delete from items"), *writes("given", on_error=on_error)]
    steps[3:3] = [count | {"bind": {"id": "{{ 0 }}"}}, execute("update heads set id = id") | {"id": "touch"}]
    ran = run([together(steps)], host, given=[GOOD, BAD])
    assert (ran.failure.step, saved(sql), host.failed_records.rejections) == ("put_lines", [[], [9]], [])
    assert not ran.report("put_heads").records
    assert ran.report("put_heads").message == "2 records were undone, with the transaction."


@pytest.mark.parametrize("lines", [writes("order")[2:], [execute("insert into items values (:id, :qty)")]])
def test_in_a_loop_a_bad_order_is_set_aside_whole(sql, host, lines):
    bind = {"bind": {"id": "{{ row.id }}", "qty": "{{ row.lines[1].qty }}"}}
    lines = [step | bind if "sql" in step else step for step in lines]
    ran = run([each(together([*writes("order")[:2], *lines], on_error="set_aside"))], host, given=[GOOD, BAD, LAST])
    assert (ran.failure, *map(set, saved(sql))) == (None, {1, 3}, {1, 3})
    assert [record["lines"] for record in host.set_aside("all")] == [BAD["lines"]]
    assert ({report.status for report in ran.outcome.steps}, ran.report("put_heads").records) == ({"succeeded"}, 2)


def test_looking_for_a_table_that_is_none_undoes_nothing(sql, host):
    query = {"id": "seen", "type": "sql_query", "connection": "erp", "bind": {"id": "{{ 0 }}"}}
    query["sql"] = "with mine as (select id from heads) select id from mine where id > :id"
    steps = [*writes("given")[:2], query, *writes("given")[2:]]
    assert run([together(steps)], host, given=[GOOD]).records("seen") == [{"id": 1}]
    assert saved(sql) == [[1], [1, 1]]


def test_an_abort_at_any_moment_leaves_all_or_nothing(sql, host):
    for checks in range(0, 100, 2):
        host.control.checks, host.control.halt_after = 0, checks
        if not run([together(writes("given"))], host, given=[GOOD]).outcome.halted:
            break
        assert saved(sql) == [[], []]
    assert saved(sql) == [[1], [1, 1]]


@only("sqlite")
@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([together([execute("truncate table items")])], "may commit this by itself"),
        ([together([execute("delete from items; commit")])], "may commit this by itself"),
        ([together([execute("delete from items") | {"connection": "hr"}])], "can only undo “erp”"),
        ([together([{"id": "mail", "type": "notify", "connection": "mail", "text": "Hi"}])], "can't undo this"),
        ([together([together([]) | {"id": "inner"}])], "can't be inside a transaction"),
        (
            [writes("given")[0] | {"on_error": "set_aside"}, together(writes("given")[1:])],
            "would be missing from “all”",
        ),
    ],
)
def test_what_could_not_be_undone_is_refused(host, steps, said):
    with pytest.raises(Invalid) as refusal:
        run(steps, host, given=[GOOD])
    assert said in refusal.value.detail
