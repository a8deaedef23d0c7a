import re

import pytest
from django.utils.html import strip_tags

from console.audit.models import Entry
from console.flows.fields import Kind
from console.flows.steps.filter import Filter
from console.integrations.designer import typed_formulas
from console.integrations.designer.naming import Renaming
from tests.designer.conftest import READ
from tests.support.clients import add_user, signed_in

SOURCE = "step.fields.0.item"


def mapping(value):
    return {"id": "shape", "type": "map", "from": "read", "fields": {"total": value}}


def notes(designer, text, at="steps.1", flags="record"):
    data = {"at": at, "box": "box", "text": text, "flags": flags}
    [html] = designer.client.post("/integrations/FEED/design/formulas/", data).json()["notes"].values()
    return " ".join(strip_tags(re.sub("</?mark>", "|", html)).split())


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("=round( [Qty]*2 ; 0 )", "{{= round( [Qty]*2 ; 0 ) }}"),
        ("= 1 ", "{{=  1  }}"),
        ('="}}" & [it\'s]', '{{= "}}" & [it\'s] }}'),
        ('=[a] & "unfinished', '{{= [a] & "unfinished }}'),
        ("'=A1", "=A1"),
        ("''=A1", "'=A1"),
        ("=== Report ===", "=== Report ==="),
        ("{{= 1 }} and {{= 2 }}", "{{= 1 }} and {{= 2 }}"),
    ],
)
def test_what_is_typed_reopens_as_it_was_typed(typed, stored):
    assert (typed_formulas.as_stored(typed), typed_formulas.as_typed(stored)) == (stored, typed)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ('{{ row.qty }} * {{ row["Unit price"] }}', "=[qty] * [Unit price]"),
        ("Qty x unit price", "=[Qty] * [unit price]"),
        ("{{ row.qty }} - {{ params.free }}", "=[qty] - params.free"),
        ("{{ row.qty }}/100", "=[qty]/100"),
        ("round([qty], 2)", "=round([qty], 2)"),
        ("2 * 10.5", "=2 * 10.5"),
        *((text, "") for text in ["{{ row.a }}-{{ row.b }}", "2027-01-31", "*.csv", "+49 30 1", "{{ row.qty }}%"]),
        *((text, "") for text in ["in/{{ row.a }}/{{ row.b }}", "Tom & Jerry", "{{ row.qty }}", "qty (net)"]),
    ],
)
def test_only_an_attempt_at_arithmetic_is_offered_a_formula(typed, offered):
    assert typed_formulas.offer(typed, ["qty", "Unit price"]) == offered


def test_a_picked_field_becomes_a_formula_that_reopens_as_it_was_typed(designer, erp):
    designer.load(READ, mapping("{{ row.amount }}"), at="steps.1")
    designer.change({SOURCE: "formula"})
    assert designer.steps[1]["fields"] == {"total": "{{= [amount] }}"}
    designer.change({f"{SOURCE}.typed": "round([amount]/3; 2)"})
    designer.open("steps.1")
    assert [designer.form.values[name] for name in (SOURCE, f"{SOURCE}.typed")] == [
        ["formula"],
        ["=round([amount]/3; 2)"],
    ]


@pytest.mark.parametrize(
    ("kind", "right"),
    [
        (Kind.SOURCE, '=SUM(new[sum]) + new.count + Params.sum & "sum.count" & [sum.x] & [a].sum & sum(1)'),
        (Kind.PARAMETER, '=SUM(sum[sum]) + sum.count + Params.new & "sum.count" & [sum.x] & [a].sum & sum(1)'),
    ],
)
def test_renaming_changes_only_what_refers_to_the_name(kind, right):
    formula = '=SUM(sum[sum]) + sum.count + Params.sum & "sum.count" & [sum.x] & [a].sum & sum(1)'
    for form in ("{}", "{{{{{} }}}}"):
        changes = Renaming(kind, "sum", "new").changes(Filter.form(), {"where": form.format(formula)})
        assert changes == {"where": form.format(right)}


def test_a_conditions_rows_become_a_formula(designer, erp):
    where = '{{ row.amount | number > 10 and row.name != "Bolt" }}'
    designer.load(READ, {"id": "keep", "type": "filter", "from": "read", "where": where}, at="steps.1")
    designer.change(do="formula", of="step.where")
    assert designer.steps[1]["where"] == '{{= AND([amount] > 10, [name] <> "Bolt") }}'
    assert notes(designer, "=[amount] > 10", flags="record condition") == "First results TRUE FALSE"


def test_a_formula_that_is_typed_as_a_rows_value_is_not_taken_for_text(designer, erp):
    designer.load(READ, {"id": "keep", "type": "filter", "from": "read", "where": '{{ row.name > "=" }}'}, at="steps.1")
    designer.change({"step.where.0.comparison": "lt"})
    assert designer.steps[1]["where"] == '{{ row.name < "=" }}'
    designer.change({"step.where.0.right.typed": "=TODAY() - 30"})
    assert designer.steps[1]["where"] == "{{= [name] < TODAY() - 30 }}"


def test_results_show_in_a_loop_and_past_a_broken_step(designer, erp):
    broken = {"id": "broken", "type": "sql_query", "connection": "erp", "sql": "select * from nowhere"}
    loop = {"id": "each", "type": "for_each", "from": "read", "steps": [{"id": "say", "type": "message", "text": "x"}]}
    designer.load(READ, loop, broken, mapping("x"))
    assert notes(designer, "=[amount] * 2", at="steps.1.steps.0", flags="") == "Result 24"
    assert notes(designer, "=[amount] * 2", at="steps.3") == "First results 24 14"
    assert notes(designer, "=broken.count", at="steps.3").startswith("Results show once the steps above work.")


def test_results_and_mistakes_show_after_one_read_of_the_source(designer, erp):
    designer.load(READ, mapping("{{= ROUND( }}"), at="steps.1")
    assert notes(designer, "=ROUND([Amount] * 1.1, 2)") == "First results 13.20 7.70"
    assert notes(designer, "=[name]") == "First results Acme &lt;b&gt;Bolt"
    assert notes(designer, "=SUM(read[amount])") == "Result 19"
    assert notes(designer, "=YEAR([updated_at])").startswith("First results 2020 error Record 2: A date is blank.")
    assert notes(designer, "=2 * [amont]").startswith("=2 * |[amont]| There is no field called “amont”. Did you mean")
    assert "write read.first.amount" in notes(designer, "=[amount]", flags="")
    assert notes(designer, "{{ row.amount }} * 2").endswith("Make it the formula =[amount] * 2")
    assert Entry.objects.filter(action="integration.try").count() == 1


def test_numbers_and_dates_are_written_as_the_example_that_is_chosen(designer, erp):
    fields = {"total": "{{ row.amount }}", "day": "{{ row.updated_at }}"}
    designer.load(READ, mapping("") | {"fields": fields}, at="steps.1")
    designer.change({f"{SOURCE}.as0": "grouped_comma", "step.fields.1.item.as0": "format"})
    assert '<option value="DD.MM.YYYY">31.01.2027</option>' in designer.html
    designer.change({"step.fields.1.item.as1.format": "DD.MM.YYYY"})
    tried = designer.api.post("/integrations/FEED/try", {})
    assert tried["steps"][1]["records"][0] == {"total": "12,00", "day": "01.01.2020"}
    designer.open("steps.1")
    assert designer.form.values[f"{SOURCE}.as1"] == ["grouped_comma"]
    designer.change({"step.fields.1.item.as1.format": "another"})
    assert "step.fields.1.item.as1.format" not in designer.form.options


def test_results_are_read_afresh_after_a_try_or_a_change_of_table(designer, erp, api):
    table = {"name": "Rates", "columns": [{"name": "name"}]}
    api.put("/tables/rates", table | {"rows": [{"name": "old"}]})
    designer.load({"id": "read", "type": "read_table", "table": "rates"}, mapping("x"))
    assert notes(designer, "=[name]").endswith(" old")
    api.put("/tables/rates", table | {"rows": [{"name": "new"}]})
    assert notes(designer, "=[name]").endswith(" new")

    designer.load(READ, mapping("x"), at="steps.1")
    assert "Acme" in notes(designer, "=[name]")
    erp("update suppliers set name = 'Apex'")
    designer.change(do="try", of="steps.1")
    assert "Apex" in notes(designer, "=[name]")


def test_results_go_with_the_grant(designer, erp, api):
    designer.client = signed_in(add_user("dev", "ServiceDeveloper"))
    api.put("/connections/erp", erp.document(granted_to={"users": ["dev"]}))
    designer.load(READ, mapping("x"))
    assert "Acme" in notes(designer, "=[name]")
    api.put("/connections/erp", erp.document(granted_to={}))
    assert "Acme" not in notes(designer, "=[name]")


def test_results_go_by_the_decimal_mark_that_all_the_records_show(designer, erp):
    amounts = {"id": "amounts", "type": "map", "from": "read", "fields": {"net": '{{= IF([id] = 1, "1.200", "0,5") }}'}}
    designer.load(READ, amounts, mapping("") | {"from": "amounts"})
    data = {"at": "steps.2", "box": "box", "text": "=[net] * 2", "flags": "record"}
    html = designer.client.post("/integrations/FEED/design/formulas/", data).json()["notes"]["box"]
    assert "<samp>2400</samp> <samp>1.0</samp>" in html
