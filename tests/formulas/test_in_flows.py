from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from console.flows.checks.survey import problems
from console.flows.records.batches import Objects
from console.flows.storage.paths import as_name
from console.flows.storage.pattern import as_literal
from console.flows.templates import Template
from console.flows.web import requests
from tests.support.flows import FakeHost, run

ORDERS = [{"Name": "Acme", "Qty": "2", "Unit price": "3.85"}, {"Name": "Bolt", "Qty": "1,500", "Unit price": "1"}]


def mapping(fields, source="orders", **more):
    return {"id": "shaped", "type": "map", "from": source, "fields": fields, **more}


def filter_of(template, context):
    return requests.query_values({"$filter": template}, context, "/")["$filter"]


def body_of(template, context):
    return requests.body_of(template, context, "", None)[0]


def test_a_formula_fits_wherever_an_expression_does():
    fields = {
        "total": "{{= ROUND([Qty] * [Unit price], 2) }}",
        "label": '{{ row.Name }}: {{= TEXT([Unit price] / SUM(orders[Unit price]), "0%") }} of {{= orders.count }}',
        "nested": {"twice": ["{{= [Qty] * params.factor }}"]},
        "text": "=[Qty] * 2",
    }
    steps = [
        {"id": "some", "type": "filter", "from": "orders", "where": '=[Name] = "ACME"'},
        mapping(fields, "some"),
    ]
    ran = run(steps, parameters=[{"name": "factor", "type": "number", "default": "2"}], orders=ORDERS)
    [record] = ran.records("shaped")
    assert str(record.pop("total")) == "7.70"
    assert record == {"label": "Acme: 79% of 2", "nested": {"twice": [4]}, "text": "=[Qty] * 2"}


def test_a_record_that_could_be_read_in_two_ways_is_set_aside():
    host = FakeHost()
    ran = run([mapping({"n": "{{= IFERROR([Qty] * 2, 0) }}"}, on_error="set_aside")], host, orders=ORDERS)
    assert ran.records("shaped") == [{"n": 4}]
    assert "could be 1500 or 1.500" in host.set_aside("shaped")[0]["cause"]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("[Qtty] * 2", "no field called “Qtty”. Did you mean “Qty”?"),
        ("SUM(known[Price])", "no field called “Price”"),
        ("known.first.Price", "no field called “Price”"),
        ("params.rate", "no parameter called “rate”"),
        ("later.count", "no earlier step"),
        ("ROUND(", "never closed"),
    ],
)
def test_the_checks_know_what_a_formula_reads(formula, cause):
    read = {"id": "orders", "type": "sql_query", "connection": "erp", "sql": "select 1"}
    steps = [read, mapping({"Qty": "1"}) | {"id": "known"}, mapping({"x": f"{{{{= {formula} }}}}"}, "known")]
    [problem] = problems({"name": "Test", "steps": steps})
    assert cause in problem.message


@pytest.mark.parametrize(
    ("time", "right"), [("run.event_time", None), ('INZONE(run.event_time, "UTC")', "2027-01-31 22:30")]
)
def test_a_time_of_day_that_is_handed_over_must_name_its_zone(time, right):
    host = FakeHost()
    host.run = replace(host.run, event_time=datetime(2027, 1, 31, 22, 30, tzinfo=UTC), time_zone="Australia/Sydney")
    value = f'{{{{= TEXT({time}, "yyyy-mm-dd hh:mm") }}}}'
    steps = [{"id": "keep", "type": "assign", "parameter": "since", "value": value}]
    ran = run(steps, host, parameters=[{"name": "since", "type": "text"}])
    assert ran.outcome.assigned.get("since") == right
    assert right or "INZONE" in ran.failure.message


@pytest.mark.parametrize(
    ("use", "formula", "right"),
    [
        (
            lambda *given: Template.text(*given, as_name),
            '"out/" & [Name] & [Price] * 1 & ".csv"',
            "out/O'Neil_Co2.5.csv",
        ),
        (lambda *given: Template.text(*given, as_literal), '"in/" & [Price] & "*.csv"', "in/2.50*.csv"),
        (requests.path_of, '"/orders/" & [Name] & "?paid=" & TRUE', "/orders/O%27Neil%2FCo?paid=TRUE"),
        (filter_of, '"Name eq \'" & [Name] & "\'"', "Name eq 'O''Neil/Co'"),
        (filter_of, '"Name eq \'" & SUBSTITUTE([Name], "\'", "\'\'") & "\'"', "Name eq 'O''Neil/Co'"),
        (body_of, '"{""n"": " & [Price] * 2 & ", ""q"": """ & CHAR(34) & """}"', r'{"n": 5, "q": "\""}'),
    ],
)
def test_what_a_formula_joins_in_quotation_marks_is_its_own_text_and_the_rest_is_escaped(use, formula, right):
    context = SimpleNamespace(names={}, row=Objects([{"Name": "O'Neil/Co", "Price": "2.50"}]))
    assert use(Template(f"{{{{= {formula} }}}}"), context) == right


def test_a_formula_in_sql_is_refused_before_any_run():
    read = {"id": "orders", "type": "sql_query", "connection": "erp", "sql": "select '{{= TODAY() }}'"}
    [problem] = problems({"name": "Test", "steps": [read]})
    assert "bind" in problem.message
