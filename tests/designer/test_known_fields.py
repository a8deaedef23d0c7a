"""Fields that follow from the steps' definitions are offered, and checked, with no Try."""

import re

import pytest

from console.flows.checks.survey import problems
from console.flows.fields import Kind, form_of
from console.flows.registry import STEPS
from tests.designer.conftest import READ

ORDERS = {"id": "orders", "type": "map", "from": "read", "fields": {"id": "1", "name": "x", "amount": "{{ 2 }}"}}
PEOPLE = {"id": "people", "type": "map", "from": "read", "fields": {"id": "1", "name": "y", "city": "z"}}
TOTALS = {"id": "totals", "type": "summarize", "from": "orders", "by": ["name"], "totals": {"total": "sum(amount)"}}
JOINED = {"id": "joined", "type": "lookup", "from": "orders", "in": "people", "match": {"id": "id"}}
ABOVE = [READ, ORDERS, PEOPLE, TOTALS, JOINED | {"on_error": "set_aside"}]
MAIL = {"type": "smtp", "host": "127.0.0.1", "port": 9, "sender": "t@example.com"}


def keep(source, where="{{ true }}"):
    return {"id": "last", "type": "filter", "from": source, "where": where}


def say(text):
    return {"id": "last", "type": "message", "text": text}


def offered(designer):
    return [value[4:] for value in designer.form.options["step.where.0.left"] if value.startswith("row.")]


def test_the_pickers_offer_the_fields_that_a_run_gives(designer, erp):
    for source, fields in {
        "totals": ["name", "total"],
        "joined": ["id", "name", "amount", "people_name", "city"],
        "joined.rejected": ["id", "name", "amount", "cause"],
    }.items():
        html = designer.load(*ABOVE, {"id": "last", "type": "sort", "from": source, "by": "name"}, at="steps.5")
        assert "not known yet" not in html
        assert designer.form.options["step.by.0.item.yes.field"][1:-1] == fields
    tried = {step["id"]: step["fields"] for step in designer.api.post("/integrations/FEED/try")["steps"]}
    assert (tried["totals"], tried["joined"]) == (["name", "total"], ["id", "name", "amount", "people_name", "city"])


def test_a_lookups_fields_follow_what_try_found_and_later_edits(designer, erp):
    steps = [READ, PEOPLE, JOINED | {"from": "read", "if_missing": "keep"}, keep("joined", "{{ row.id == 1 }}")]
    assert "data-wanted" in designer.load(*steps, at="steps.3")
    designer.change(do="try", of="steps.2")
    assert offered(designer) == ["id", "name", "amount", "updated_at", "people_name", "city"]
    steps[1] = PEOPLE | {"fields": {"id": "1", "country": "z"}}
    designer.load(*steps, at="steps.3")
    assert offered(designer) == ["id", "name", "amount", "updated_at", "country"]


@pytest.mark.parametrize(
    ("step", "missing"),
    [
        (keep("totals", "{{ row.amount > 1 }}"), "amount"),
        (keep("totals", "{{ row.TOTAL > 1 and row['name.first'] }}"), None),
        (keep("totals", "{{ row.amount is defined and row.amount > 1 }}"), None),
        (keep("read", "{{ row.anything }}"), None),
        (keep("joined", "{{ row.people_id }}"), "people_id"),
        (keep("joined.rejected", "{{ row.cause and row.city }}"), "city"),
        (say("{{ totals.first.amount }}"), "amount"),
        (say("{{ totals.records | sum(attribute='amount') }}"), "amount"),
        (say("{{ totals.records[0].total }} {{ totals.first.gone | default(0) }}"), None),
        (say("{{ totals.records | with_field('x', 1) | map('x') }}"), None),
        ({"id": "each", "type": "for_each", "from": "totals", "steps": [say("{{ row.id }}")]}, "id"),
        ({"id": "each", "type": "for_each", "from": "totals", "steps": [keep("people", "{{ row.city }}")]}, None),
        ({"id": "last", "type": "sort", "from": "totals", "by": "amount"}, "amount"),
        ({"id": "last", "type": "only_changed", "from": "totals", "key": "id"}, "id"),
        (TOTALS | {"id": "last", "from": "totals"}, "amount"),
        (JOINED | {"id": "last", "match": {"amount": "zip"}}, "zip"),
        (
            {"id": "last", "type": "http", "connection": "web", "from": "totals", "succeeded_if": "row.ok"}
            | {"reading": {"columns": ["a"]}},
            None,
        ),
    ],
)
def test_only_a_field_that_cannot_exist_is_a_problem(step, missing):
    found = [problem.message for problem in problems({"name": "Feed", "steps": [*ABOVE, step]})]
    assert [re.match("There is no field called “(.*?)”", message)[1] for message in found] == [missing] * bool(missing)


def test_such_a_draft_is_not_ready_and_is_not_activated(designer, erp):
    assert "Ready to activate" in designer.load(*ABOVE, keep("totals", "{{ row.total > 1 }}"))
    assert "Ready to activate" not in designer.load(*ABOVE, keep("totals", "{{ row.amount > 1 }}"))
    assert "The choices are: name, total." in designer.api.post("/integrations/FEED/activate", status=422)["detail"]


def test_a_bad_address_shows_before_the_run(designer, api):
    api.put("/connections/mail", MAIL)
    send = {"id": "send", "type": "notify", "connection": "mail", "text": "Hi"}
    for to, fault in {"ann@example.com; bob.example.com": "“bob.example.com” is not an email", "": "To”"}.items():
        assert fault in designer.load(send | {"to": to})
        assert api.post("/integrations/FEED/activate", status=422)["detail"].startswith("steps.0.to: ")
    to = '"Lee, Ann" <ann@example.com>, {{ params.who }}@example.com'
    assert "Ready to activate" in designer.load(send | {"to": to}, parameters=[{"name": "who", "default": "b b"}])
    assert "It reads: b b@example.com" in api.post("/integrations/FEED/try")["reason"]


def test_every_choice_is_listed_once_and_stays_as_it_was_made(designer):
    for type, model in STEPS.items():
        designer.load()
        designer.act("add", {"step": type}, to="steps.0")
        for field in form_of(model):
            if field.kind in (Kind.CHOICE, Kind.GROUP) or (field.kind is Kind.BOOLEAN and field.default is None):
                name = f"step.{field.name}"
                select = re.search(rf'(?s)<select id="{name}".*?</select>', designer.html)[0]
                labels = re.findall(r">([^<]*)</option>", select)
                assert labels == [label for label in dict.fromkeys(labels) if label and "_" not in label], type
                for choice in designer.form.options[name][:2][::-1]:
                    designer.change({name: choice})
                    designer.open("steps.0")
                    assert designer.form.values[name] == [choice], (type, name)


def test_cards_name_integrations(designer, api):
    api.put("/integrations/PAY", {"name": "Monthly payroll"})
    assert "Runs Monthly payroll afterwards" in designer.load(
        {"id": "a", "type": "run_integration", "integration": "PAY"}
    )
