import re

import pytest

from console.flows.fields import Kind
from console.flows.registry import STEPS
from console.integrations.designer import arranging
from console.pages.designer.controls.fieldset import CONTROLS
from tests.designer.conftest import READ

ODD = 'a "b" <i>\\ &amp;\nc'
FILLED = {
    "pack": {"files": ["a", "b"], "path": "all.zip.pgp", "pgp": "bank"},
    "save_file": {"content": "{{ a.file }}", "connection": "out", "path": "a.pdf"},
    "sql_query": {"connection": "erp", "sql": "select *\r\nfrom t where a > :a", "bind": {"a": "{{params.p-days(1)}}"}},
    "sql_execute": {"connection": "gone", "sql": "call p(:a, :b)", "bind": {"a": 5, "b": ["x", {"y": "{{ run.id }}"}]}},
    "sql_write": {"connection": "erp", "from": "read", "table": "other", "key": ["id", ODD], "on_error": "set_aside"},
    "http": {
        "connection": "web",
        "method": "POST",
        "from": "read",
        "path": "/a/{{ row.id }}/{{ broken",
        "query": {"q": "", "r": "\n x {{ row.id + 1 }}"},
        "body": {"id": "{{ row.id }}", "lines": [1, None]},
        "paging": {"kind": "page", "start": 0, "size": 5},
        "timeout": 5,
    },
    "read_files": {"connection": "in", "pattern": "*.csv", "delimiter": "\t", "header_row": 2, "only_new": True},
    "read_table": {"table": "gone"},
    "write_file": {"connection": "out", "from": "read", "path": "a.csv", "header": False, "line_ending": "lf"},
    "copy_files": {"connection": "in", "pattern": "*", "to": "out", "after": "archive"},
    "map": {"from": "read", "fields": {ODD: "{{ row['a b']|trim|date('DD.MM.YY') }}", "n": "{{ -1.50 }}", "t": ODD}},
    "filter": {"from": "read", "where": "row.amount > 5 or row.code == '7' or row.name is not empty"},
    "sort": {"from": "read", "by": ["-name", "id"]},
    "expand": {"from": "read", "field": "lines", "if_empty": "keep"},
    "lookup": {"from": "read", "in": "read", "match": {"id": "name"}},
    "combine": {"from": ["read", "gone.unused"]},
    "repeat": {"until": "{{ inner.count > 0 }}", "steps": [{"id": "inner", "type": "combine", "from": ["read"]}]},
    "transaction": {"connection": "erp", "steps": [{"id": "inner", "type": "message", "text": "Hi"}]},
    "summarize": {"from": "read", "by": ["name"], "totals": {"n": "count", "total": "sum(amount)"}},
    "only_changed": {"from": "read", "key": ["id"]},
    "for_each": {"from": "read", "steps": [{"id": "inner", "type": "message", "text": "{{ row.id }}"}]},
    "if": {"condition": "{{ read.count % 2 == 0 }}", "else": [{"id": "end", "type": "stop"}]},
    "assign": {"parameter": "p", "value": "{{ run.started_at }}"},
    "message": {"text": f"\n{ODD}\r\n"},
    "notify": {"connection": "mail", "to": "a@example.com", "text": "Hi", "attach": {"from": "read", "name": "a.csv"}},
    "run_integration": {"integration": "OTHER", "parameters": {"p": "{{ params.p }}"}},
    "stop": {"outcome": "failed", "text": "No"},
}


def test_every_kind_of_field_has_a_control():
    assert set(CONTROLS) == set(Kind) - {Kind.STEPS}


@pytest.mark.parametrize("type", STEPS)
def test_a_filled_form_that_is_saved_unchanged_changes_nothing(designer, erp, type):
    designer.load(READ, {"id": "it", "type": type, **FILLED[type]}, parameters=[{"name": "p", "type": "datetime"}])
    edition = designer.stored.edition
    assert STEPS[type].title in designer.open("steps.1")
    designer.change()
    designer.change(do="try", of="steps.0")
    designer.change()
    assert designer.status == 200
    assert "fix the marked field" not in designer.html
    assert "<i>" not in designer.html
    assert designer.stored.edition == edition


def test_every_step_can_be_added_and_its_new_form_saved_unchanged(designer, erp):
    designer.load(READ)
    for new in arranging.new_steps():
        designer.act("add", {"step": new.key}, to="steps.1")
        edition = designer.stored.edition
        designer.change()
        assert (designer.status, designer.stored.edition) == (200, edition), new.key
        assert designer.steps[1]["type"] == new.type
        designer.act("remove", step="steps.1")


def test_the_parameters_and_the_name_saved_unchanged_change_nothing(designer):
    parameters = [
        {"name": "a", "type": "datetime", "default": "2020-01-01T00:00:00.5Z"},
        {"name": "b", "type": "boolean", "default": True, "description": ODD},
        {"name": "c", "default": ODD},
    ]
    designer.load(parameters=parameters, description=ODD)
    for at in ("", "parameters"):
        designer.open(at)
        designer.change()
    assert designer.stored.edition == 1


def test_a_field_that_cannot_be_saved_keeps_its_old_value_and_the_others_are_saved(designer, erp):
    step = {"id": "rows", "type": "map", "from": "read", "fields": {"a": "1", "b": "2"}}
    designer.load(READ, step, at="steps.1")
    html = designer.change({"step.fields.1.key": "a", "step.on_error": "set_aside", "name": "read"})
    assert "Two rows are both for “a”" in html
    assert "Another step is called “read”" in html
    assert "fix the marked field" in html
    assert designer.form.values["step.fields.1.key"] == ["a"]
    assert designer.steps[1] == step | {"on_error": "set_aside"}


def test_a_null_character_is_refused(designer):
    designer.load({"id": "say", "type": "message", "text": "Hi"}, at="steps.0")
    assert "null character" in designer.change({"step.text": "a\x00"})
    assert designer.stored.edition == 1


def test_a_row_without_a_value_blocks_activation(designer, erp):
    designer.load(READ, {"id": "rows", "type": "map", "from": "read", "fields": {"a": "1"}}, at="steps.1")
    designer.change(do="add", of="step.fields")
    assert designer.steps[1]["fields"] == {"a": "1"}
    assert "Fields: b: Choose a value." in designer.change({"step.fields.1.key": "b"})
    designer.api.post("/integrations/FEED/activate", status=422)
    designer.change({"step.fields.1.item": "field"})
    designer.change({"step.fields.1.item.field": "Unit price"})
    designer.change(do="raise", of="step.fields.1")
    assert list(designer.steps[1]["fields"].items()) == [("b", '{{ row["Unit price"] }}'), ("a", "1")]


def test_match_by_name_takes_its_targets_from_the_table_and_keeps_what_was_chosen(designer, erp):
    erp('create table vendors ("ID" integer, "Name" text, "UpdatedAt" text, city text)')
    designer.load(
        READ,
        {"id": "rows", "type": "map", "from": "read", "fields": {"Name": "fixed"}},
        {"id": "sorted", "type": "sort", "from": "rows", "by": "ID"},
        {"id": "write", "type": "sql_write", "from": "sorted", "connection": "erp", "table": "vendors"},
        at="steps.1",
    )
    designer.change(do="try", of="steps.0")
    assert "not filled: city." in designer.change(do="match", of="step.fields")
    assert set(re.findall(r' list="(.*?)"', designer.html)) == {"step.fields.targets"}
    assert designer.steps[1]["fields"] == {"Name": "fixed", "ID": "{{ row.id }}", "UpdatedAt": "{{ row.updated_at }}"}


@pytest.mark.parametrize(
    ("field", "comparison", "typed", "where", "kept"),
    [
        ("id", "eq", "2", "row.id == 2", [2]),
        ("amount", "eq", "7", 'row.amount == "7"', [2]),
        ("amount", "gt", "7,5", "row.amount | number > 7.5", [1]),
        ("updated_at", "lt", "31.01.2020", 'row.updated_at < "31.01.2020" | date', [1]),
        ("updated_at", "lteq", "2020-01-01", 'row.updated_at | date_only <= "2020-01-01" | date', [1]),
        ("name", "containing", "ACM", 'row.name is containing("ACM")', [1]),
        ("name", "ne", '" }} {{ run.id', 'row.name != "\\" }} {{ run.id"', [1, 2]),
        ("updated_at", "empty", "", "row.updated_at is empty", [2]),
    ],
)
def test_a_typed_value_is_compared_as_what_it_is(designer, erp, field, comparison, typed, where, kept):
    designer.load(READ)
    designer.act("add", {"step": "filter"}, to="steps.1")
    designer.change(do="try", of="steps.0")
    row = {"left": f"row.{field}", "comparison": comparison, "right.typed": typed}
    designer.change({f"step.where.0.{name}": value for name, value in row.items()})
    assert designer.steps[1]["where"] == f"{{{{ {where} }}}}"
    assert [record["id"] for record in designer.api.post("/integrations/FEED/try")["steps"][1]["records"]] == kept
    designer.open("steps.1")
    assert designer.form.values["step.where.0.comparison"] == [comparison]


def test_changing_one_row_leaves_the_meaning_of_the_others(designer, erp):
    fields = {"a": "x", "b": '{{ row.name | replace("\\r", "") }}', "c": '{{ row.name | default("another") }}'}
    where = '{{ row.name == "x" and row.updated_at <= "2020-01-01" | date }}'
    designer.load(
        READ,
        {"id": "shape", "type": "map", "from": "read", "fields": fields | {"d": "end\r\n"}},
        {"id": "some", "type": "filter", "from": "read", "where": where},
        at="steps.1",
    )
    designer.change({"step.fields.0.item.typed": "y"})
    designer.open("steps.2")
    designer.change({"step.where.0.right.typed": "y"})
    assert designer.steps[1]["fields"] == fields | {"a": "y", "d": 'end{{ "\\r" }}\n'}
    assert designer.steps[2]["where"] == where.replace('"x"', '"y"')


def test_a_condition_goes_from_rows_to_an_expression_and_back(designer, erp):
    designer.load(READ, {"id": "some", "type": "filter", "from": "read", "where": "row.id > 1"}, at="steps.1")
    designer.change(do="expression", of="step.where")
    designer.change({"step.where.expression": "row.id > 1 and row.id < 9"})
    designer.change(do="rows", of="step.where")
    assert designer.form.values["step.where.1.right.typed"] == ["9"]
    designer.change(do="remove", of="step.where.0")
    designer.change(do="remove", of="step.where.1")
    assert "where" not in designer.steps[1]


def test_groups_and_lists_of_fields_are_filled_in(designer, erp):
    designer.load(READ)
    designer.act("add", {"step": "summarize"}, to="steps.1")
    designer.change(do="add", of="step.totals")
    designer.change({"step.totals.0.item.yes.function": "sum", "step.totals.0.item.yes.field": "id"})
    assert designer.steps[1]["totals"] == {"sum_id": {"function": "sum", "field": "id"}}

    designer.act("add", {"step": "http"}, to="steps.2")
    designer.change({"step.paging": "offset", "step.body": "fields"})
    designer.change({"step.paging.offset.size": "1,000"}, do="add", of="step.body.fields")
    designer.change({"step.body.fields.0.key": "run", "step.body.fields.0.item": "run.id"})
    assert designer.steps[2]["paging"] == {"kind": "offset", "size": 1000}
    assert designer.steps[2]["body"] == {"run": "{{ run.id }}"}


def test_parameters_stay_valid_and_times_are_in_the_viewers_zone(designer, admin):
    designer.api.patch("/users/ada", {"time_zone": "Asia/Tokyo"})
    designer.load(at="parameters", parameters=[{"name": "since", "default": "soon"}, {"name": "other"}])
    designer.change({"parameter.0.type": "datetime"})
    assert "is not a date" in designer.change({"parameter.0.default": "whenever"})
    assert "Another parameter" in designer.change(
        {"parameter.0.default": "2020-05-01 09:00", "parameter.1.name": "since"}
    )
    assert designer.stored.draft["parameters"] == [
        {"name": "since", "type": "datetime", "default": "2020-05-01T00:00:00Z"},
        {"name": "other", "type": "text", "default": ""},
    ]


def test_match_by_name_sees_past_a_unit_and_says_why_it_did_nothing(designer, erp):
    sql = 'select 1 as "Amount (EUR)", 2 as "Name (first)", 3 as "Name (last)"'
    write = {"id": "write", "type": "sql_write", "connection": "erp", "from": "read", "table": "suppliers"}
    designer.load(READ | {"sql": sql}, write)
    designer.act("add", {"step": "map"}, to="steps.1")
    assert "no fields to match yet" in designer.change(do="match", of="step.fields")
    designer.change(do="try", of="steps.0")
    designer.open("steps.1")
    assert "No more names match" not in designer.change(do="match", of="step.fields")
    assert designer.steps[1]["fields"] == {"amount": '{{ row["Amount (EUR)"] }}'}
    assert "No more names match" in designer.change(do="match", of="step.fields")
