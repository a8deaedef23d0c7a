"""Try shows what a run would give, or says that it can't."""

import pytest

from console.flows.dry_run import try_program
from console.flows.program import compile_flow
from tests.support.flows import FakeHost, _Given, flow_of

STEPS = [
    {"id": "codes", "type": "map", "from": "table", "fields": {"k": "{{ row.k }}", "n": "{{ 1 }}"}},
    {"id": "found", "type": "lookup", "from": "given", "in": "codes", "match": {"k": "k"}},
    {"id": "total", "type": "summarize", "from": "codes", "totals": {"n": "sum(n)"}},
]


def tried(key, **limit):
    sources = {"table": [{"k": n} for n in range(3000)], "given": [{"k": key}]}
    flow, given = flow_of(STEPS), [_Given(id=id, type="given", items=items) for id, items in sources.items()]
    return try_program(compile_flow(flow.model_copy(update={"steps": given + flow.steps})), FakeHost(), **limit)


def test_an_ordinary_table_is_read_whole():
    dry_run = tried(2999)
    assert dry_run.samples["found"].records == [{"k": 2999, "n": 1}]
    assert dry_run.samples["total"].records == [{"n": 3000}]
    assert not any(step.message for step in dry_run.outcome.steps)
    assert "No records in “codes” match" in tried(-1).outcome.failure.message


@pytest.mark.parametrize(("step", "said"), [(-2, "can't tell whether 1 record"), (-1, "only 100 records in “table”")])
def test_one_that_is_cut_short_gives_no_false_miss_and_no_total_as_if_whole(step, said):
    outcome = tried(2999, limit=100).outcome
    assert not outcome.failure
    assert said in outcome.steps[step].message
