import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from console.common import exactjson, yamlfiles
from console.common.errors import Invalid
from console.common.validation import parse
from console.flows import reference
from console.flows.checks.survey import problems
from console.flows.definition import Flow
from console.flows.parameters import Parameter
from console.flows.program import compile_flow
from console.flows.registry import STEPS
from tests.support.flows import flow_of

ROOT = Path(__file__).parents[2]
SOURCE = {"id": "rows", "type": "summarize", "from": "missing", "by": "a"}
FILE = b"""
format: 1
code: DEMO
name: Demo
description:
parameters:
  - {name: rate, type: number, default: 1.10}
  - {name: since, type: datetime, default: 2027-01-31 18:00+01:00}
  - {name: live, type: boolean, default: yes}
  - {name: code, default: 0123}
steps:
  - id: check
    type: if
    condition: true
    else:
      - {id: sorted, type: sort, from: x, by: [b desc, {field: a, descending: false}]}
      - {id: mapped, type: map, from: sorted, fields: {z: "{{ 5 }}", a: no, m: }}
      - {id: end, type: stop, outcome: succeeded}
"""


def test_yaml_and_json_read_alike_and_round_trip():
    flow = parse(Flow, yamlfiles.load(FILE))
    document = flow.document()

    assert [each.default for each in flow.parameters] == [
        Decimal("1.10"),
        datetime(2027, 1, 31, 17, tzinfo=UTC),
        True,
        "0123",
    ]
    assert list(document) == ["format", "code", "name", "parameters", "steps"]
    inner = document["steps"][0]["else"]
    assert list(inner[1]["fields"].items()) == [("z", "{{ 5 }}"), ("a", "no"), ("m", "{{ none }}")]
    assert inner[2] == {"id": "end", "type": "stop"}
    for copy in yamlfiles.load(yamlfiles.dump(document).encode()), exactjson.decode(exactjson.encode(document)):
        assert parse(Flow, copy) == flow
        assert exactjson.encode(parse(Flow, copy).document()) == exactjson.encode(document)


def test_the_example_in_the_docs_compiles():
    example = (ROOT / "docs/reference/steps.md").read_text("utf-8").split("```")[1].removeprefix("yaml")
    program = compile_flow(parse(Flow, yamlfiles.load(example.encode())))
    assert program.connections == {"erp": {"database"}, "outbox": {"storage"}}
    assert program.keeps_memory


@pytest.mark.parametrize(
    ("type", "typed", "expected"),
    [
        ("text", 12, "12"),
        ("text", None, ""),
        ("number", " 1,5 ", Decimal("1.5")),
        ("number", "1.234,5", Decimal("1234.5")),
        ("number", 0.1, Decimal("0.1")),
        ("number", Decimal("1E+3"), 1000),
        ("number", 12345678901234567890123, 12345678901234567890123),
        ("boolean", "No", False),
        ("boolean", True, True),
        ("datetime", "31.01.2027 18:00", datetime(2027, 1, 31, 17, tzinfo=UTC)),
        ("datetime", "2027-01-31T18:00:00Z", datetime(2027, 1, 31, 18, tzinfo=UTC)),
    ],
)
def test_parameters_are_read_as_people_type_them(type, typed, expected):
    parameter = Parameter(name="p", type=type)
    value = parameter.read(typed, ZoneInfo("Europe/Berlin"))
    assert repr(value) == repr(expected)
    assert parameter.read(exactjson.decode(exactjson.encode(value))) == value


@pytest.mark.parametrize(
    ("type", "typed", "message"),
    [
        ("number", "1,234", "could be 1234 or 1.234"),
        ("number", True, "not a number"),
        ("number", "", "must be a number"),
        ("boolean", "maybe", "not true or false"),
        ("datetime", "01/02/2027", "could be"),
        ("datetime", None, "must be a date"),
        ("datetime", 5, "must be a date"),
        ("text", ["a"], "must be text"),
    ],
)
def test_a_bad_parameter_value_gets_a_sentence(type, typed, message):
    with pytest.raises(ValueError, match=message):
        Parameter(name="p", type=type).read(typed)


def test_compiling_names_every_fault_by_its_path():
    inner = [{"id": "inner", "type": "message", "text": "{{ row.a }} {{ loop.row.a }}"}]
    flow = flow_of(
        [
            SOURCE,
            {"id": "m", "type": "map", "from": "rows", "fields": {"a": "{{ name }}", "b": ["{{ 1 | nope }}"]}},
            {"id": "m", "type": "assign", "parameter": "sinse", "value": "{{ run.start }}"},
            {"id": "loop", "type": "for_each", "from": "m.rejected", "steps": inner},
            {"id": "say", "type": "message", "text": "{{ inner.count }} {{ row.a }} {{ rows }} {{ params.x }}"},
            {"id": "f", "type": "filter", "from": "say", "where": "{{ f.count }}"},
        ],
        [{"name": "since"}, {"name": "since"}],
    )
    with pytest.raises(Invalid) as raised:
        compile_flow(flow)

    expected = [
        ("parameters.1.name", "Another parameter"),
        ("steps.0.from", "no earlier step called “missing”"),
        ("steps.1.fields.a", "write row.name"),
        ("steps.1.fields.b", "no filter called “nope”"),
        ("steps.2.id", "Another step"),
        ("steps.2.parameter", "Did you mean “since”"),
        ("steps.2.value", "started_at"),
        ("steps.3.from", "no earlier step called “m.rejected”"),
        ("steps.4.text", "called “inner”"),
        ("steps.4.text", "no “row” here"),
        ("steps.4.text", "rows.count"),
        ("steps.4.text", "no parameter called “x”"),
        ("steps.5.from", "gives no records"),
        ("steps.5.where", "called “f”"),
    ]
    assert [field for field, _ in raised.value.problems] == [field for field, _ in expected]
    for problem, (_, words) in zip(raised.value.problems, expected, strict=True):
        assert words in problem.message


def test_a_half_finished_draft_shows_the_faults_of_all_its_steps():
    draft = {
        "parameters": [{"name": "n", "type": "number", "default": "x"}],
        "steps": [
            {"id": "a", "type": "map"},
            {"id": "b", "type": "mapp"},
            {
                "id": "c",
                "type": "for_each",
                "steps": [{"id": "d", "type": "message", "text": "{{ row.x }} {{ e.count }}"}],
            },
            {"id": "row", "type": "filter", "from": "a", "where": "true"},
            {"id": "f", "type": "message", "text": "{{ a.count }} {{ b.count }} {{ params.n }}"},
            "nonsense",
        ],
    }
    assert [field for field, _ in problems(draft)] == [
        "name",
        "parameters.0.default",
        "steps.0.from",
        "steps.0.fields",
        "steps.1.type",
        "steps.2.from",
        "steps.2.steps.0.text",
        "steps.3.id",
        "steps.5.type",
    ]


def test_a_program_says_what_it_depends_on():
    chain = {"id": "next", "type": "run_integration", "integration": "OTHER"}
    program = compile_flow(flow_of([{"id": "check", "type": "if", "condition": "true", "then": [chain]}]))
    assert (program.chains_to, program.keeps_memory, program.connections) == (("OTHER",), False, {})


def test_a_later_format_is_refused():
    with pytest.raises(Invalid, match="later version"):
        parse(Flow, {"format": 2, "name": "x"})


@pytest.mark.parametrize("type", STEPS)
def test_a_step_declares_all_that_its_form_needs(type):
    step = STEPS[type]
    assert step.title
    assert step.summary.endswith(".")
    assert f'id="{step.icon}"' in (ROOT / "static/icons.svg").read_text()
    of_any_step = {"id", "name", "type", "remembered_as"}
    assert {field.attribute for field in step.form()} == step.model_fields.keys() - of_any_step
    assert step.__name__ in Flow.model_json_schema()["$defs"]


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_in_the_docs_is_current(name):
    page = ROOT / "docs/reference" / name
    assert page.read_text("utf-8") == reference.rewritten(page), "Run: python -m console.flows.reference"


def test_importing_the_steps_loads_no_heavy_library():
    heavy = {"django", "sqlalchemy", "httpx2", "openpyxl", "paramiko", "botocore", "imapclient"}
    code = f"import sys, console.flows.program; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"


def test_only_a_call_can_be_named_to_be_sent_again():
    read = {"id": "read", "type": "sql_query", "connection": "erp", "sql": "select 1"}
    stop = {"id": "stop", "type": "stop", "outcome": "failed", "send_again": "read"}
    assert [problem.field for problem in problems({"name": "x", "steps": [read, stop]})] == ["steps.1.send_again"]
