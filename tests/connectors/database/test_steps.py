from decimal import Decimal

import pytest

from console.flows.checks.survey import problems
from console.flows.dry_run import try_program
from console.flows.program import compile_flow
from tests.support.flows import FakeHost, flow_of, run

WRITE = {"id": "save", "type": "sql_write", "connection": "erp", "from": "given", "table": "t", "key": ["id"]}
QUERY = {"id": "found", "type": "sql_query", "connection": "erp"}


@pytest.fixture
def host(erp, sql):
    sql("create table t (id integer primary key, price decimal(6, 2) check (price > 0))")
    return FakeHost({"erp": erp.driver})


def prices(count, bad=()):
    return [{"id": n, "price": "-77" if n in bad else "1.50"} for n in range(1, count + 1)]


def test_records_are_written_changed_and_read(host):
    change = {"id": "raise", "type": "sql_execute", "connection": "erp", "sql": "update t set price = :p where id > 1"}
    query = QUERY | {"sql": "select * from t where id <= :most order by id", "bind": {"most": "{{ given.count - 1 }}"}}
    ran = run([WRITE, change | {"bind": {"p": "{{ 2.25 }}"}}, query], host, given=prices(3))
    assert ran.records("found") == [{"id": 1, "price": Decimal("1.5")}, {"id": 2, "price": Decimal("2.25")}]
    assert [step.records for step in ran.outcome.steps] == [3, 2, 2]


def test_text_is_read_by_the_decimal_mark_of_its_field(host, sql):
    def write(text):
        return run([{"id": "given", "type": "read_files", "content": text, "format": "csv"}, WRITE], host)

    assert "“price” could be read in two ways" in write("id;price\n1;1.200\n2;950").failure.message
    assert "has the same key" in write("id;price\n1.000;1,5\n1000,0;2,5").failure.message
    assert not write("id;price\n1;1.200\n2;12,50").failure
    assert sql("select price from t order by id") == [(1200,), (Decimal("12.5"),)]


def test_a_column_with_no_third_decimal_place_speaks_against_a_decimal_point(host, sql):
    def write(text, **settings):
        return run([{"id": "given", "type": "read_files", "content": text, "format": "csv", **settings}, WRITE], host)

    assert "“price” could be read in two ways" in write("id,price\n1,1.200\n2,950").failure.message
    assert "“id” could be read in two ways" in write("id,price\n2.000,5").failure.message
    assert not write("id,price\n1,1.200", decimal=",").failure
    assert not write("id,price\n2,1.200", decimal=".").failure
    assert not write("id,price\n3,1.200\n4,0.500").failure
    assert not run([WRITE], host, given=[{"id": 5, "price": "1.200"}]).failure
    assert [float(price) for (price,) in sql("select price from t order by id")] == [1200, 1.2, 1.2, 0.5, 1.2]


def test_a_files_only_line_is_its_header_if_it_names_a_column(host):
    def write(text):
        return run([{"id": "given", "type": "read_files", "content": text, "format": "csv"}, WRITE], host)

    assert not write("ID,Price").failure
    assert "names no column of “t”" in write("Ann,Smith").failure.message


def test_text_that_a_database_would_misread_is_not_bound(host):
    def query(value):
        read = {"id": "given", "type": "read_files", "content": "id;price\n1;1.200\n2;12,50", "format": "csv"}
        loop = {"id": "each", "type": "for_each", "from": "given"}
        return run([read, loop | {"steps": [QUERY | {"sql": "select :p as p", "bind": {"p": value}}]}], host)

    assert "could be read in two ways" in query("{{ row.price }}").failure.message
    assert query("{{ row.price | text }}").records("found") == [{"p": "1.200"}, {"p": "12,50"}]


def test_one_bad_record_is_named_and_nothing_is_written(host, sql):
    ran = run([WRITE], host, given=prices(2500, bad=[2100, 2200]))
    assert ran.failure.message == "Record 2100: It breaks one of the table's rules."
    assert not ran.report("save").wrote
    assert sql("select count(*) from t") == [(0,)]


def test_bad_records_are_set_aside(host, sql):
    ran = run([WRITE | {"on_error": "set_aside"}], host, given=prices(2500, bad=[1, 2100]))
    assert (ran.report("save").records, ran.report("save").set_aside) == (2498, 2)
    assert [record["id"] for record in host.set_aside("save")] == [1, 2100]
    assert sql("select count(*) from t") == [(2498,)]


def test_a_record_with_no_fields_is_never_passed_over(host):
    assert "no fields" in run([WRITE], host, given=[*prices(1), {}]).failure.message


def test_a_loop_binds_each_record(host, sql):
    add = {"id": "add", "type": "sql_execute", "connection": "erp", "sql": "insert into t (id) values (:id)"}
    loop = {"id": "each", "type": "for_each", "from": "given", "steps": [add | {"bind": {"id": "{{ row.id }}"}}]}
    assert run([loop], host, given=prices(3)).outcome.summary.startswith("Changed 3 rows")
    assert sql("select id from t order by id") == [(1,), (2,), (3,)]


def test_a_query_with_no_rows_gives_its_fields(host):
    assert run([QUERY | {"sql": "select * from t"}], host).fields["found"] == ["id", "price"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("select * from t where at > :since", ["steps.0.bind"]),
        ("select * from t where at > '{{ run.started_at }}'", ["steps.0.sql"]),
        ("delete from t\x00 where id = 1", ["steps.0.sql"]),
        ("select '10:30', x::text, '{{1,2}}', $$ :a $$ -- :b", []),
    ],
)
def test_faults_in_the_sql_show_before_it_runs(text, fields):
    assert [problem.field for problem in problems({"name": "Test", "steps": [QUERY | {"sql": text}]})] == fields


def test_try_finds_what_would_not_fit_and_writes_nothing(host, sql):
    def tried(fields, **changes):
        given = [QUERY | {"sql": "select 1 as n"}, {"id": "given", "type": "map", "from": "found", "fields": fields}]
        again = QUERY | {"id": "again", "sql": "select * from t"}
        return try_program(compile_flow(flow_of([*given, WRITE | changes, again])), host).outcome

    assert "1 record would fit" in tried({"id": "1", "price": "2.50"}).steps[2].message
    assert "“price” is not a number" in tried({"id": "1", "price": "n/a"}).failure.message
    assert tried({"id": "1", "price": "n/a"}, on_error="set_aside").steps[2].set_aside == 1
    assert "A Map step can rename" in tried({"id": "1", "Unit cost": "2"}).failure.message
    assert "no primary key or unique index" in tried({"price": "2"}, key="price").failure.message
    assert "found no table" in tried({"id": "1"}, table="made_later").steps[2].message
    assert sql("select count(*) from t") == [(0,)]
